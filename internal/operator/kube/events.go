package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/clock"
)

// BatchPeriod gathers events for a reconcile that visits many objects. One for each of their events would be quadratic.
const BatchPeriod = 500 * time.Millisecond

// Queue is a controller's queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// OnEvent calls enqueue with the object of each event, and for an update with both versions.
func OnEvent(enqueue func(context.Context, Queue, client.Object)) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q Queue) { enqueue(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q Queue) {
			enqueue(ctx, q, e.ObjectOld)
			enqueue(ctx, q, e.ObjectNew)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q Queue) { enqueue(ctx, q, e.Object) },
	}
}

// BeyondCounts drops the updates of an AgentCarrier that change only its counts of pods.
var BeyondCounts = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := *e.ObjectOld.(*v1alpha1.AgentCarrier), e.ObjectNew.(*v1alpha1.AgentCarrier)
	before.ResourceVersion = after.ResourceVersion
	before.Status.Pods = after.Status.Pods
	return !equality.Semantic.DeepEqual(&before, after)
}}

// Workers are the options of a controller that reconciles so many objects at a time, and whose delays go by package clock.
func Workers(n int) controller.Options {
	options := controller.Options{MaxConcurrentReconciles: n}
	// controller-runtime's own queue takes no clock.
	if !clock.IsReal() {
		options.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue {
			return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name, Clock: clock.Source})
		}
	}
	return options
}
