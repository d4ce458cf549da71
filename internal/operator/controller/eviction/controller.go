// Package eviction replaces the pods that the attacher has found unable to run as they were injected. The attacher may not evict, so
// that one pod of a workload goes at a time, over all agents.
package eviction

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/restart"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

const (
	// turnPeriod is the least time between two evictions in a workload, and how often a pod asks whether its turn has come.
	turnPeriod = 2 * time.Second
	// retryPeriod is for what takes a person or a disruption budget to change.
	retryPeriod = 30 * time.Second
)

type reconciler struct {
	client client.Client
	live   client.Reader
	events *events.Recorder
}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, recorder *events.Recorder) error {
	asks := predicate.NewPredicateFuncs(func(pod client.Object) bool { return asked(pod) })
	return builder.ControllerManagedBy(mgr).Named("eviction").WithOptions(kube.Workers(4)).
		Watches(kube.Metadata(request.KindPod), &handler.EnqueueRequestForObject{}, builder.WithPredicates(asks)).
		Complete(&reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), events: recorder})
}

func asked(pod metav1.Object) bool {
	for _, status := range podstatus.All(pod.GetAnnotations()) {
		if status.Evict {
			return pod.GetDeletionTimestamp() == nil
		}
	}
	return false
}

// Reconcile evicts one pod if it is its turn. A tenant can write the request, so the pod must show by itself that it is down.
func (r *reconciler) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	seen, err := kube.Lookup(r.client)(ctx, request.KindPod, key.Namespace, key.Name)
	if err != nil || seen == nil || !asked(seen) || !podstatus.Replaceable(seen) {
		return reconcile.Result{}, err
	}
	chain, err := request.ChainOf(ctx, kube.Lookup(r.client), key.Namespace, seen)
	if err != nil {
		return reconcile.Result{}, err
	}
	report, err := kube.Report(ctx, r.client, key.Namespace, chain.Workload())
	if err != nil || report == nil {
		return reconcile.Result{RequeueAfter: turnPeriod}, err
	}
	if waits, err := r.waits(ctx, seen, report.Status.Eviction); waits || err != nil {
		return reconcile.Result{RequeueAfter: turnPeriod}, err
	}
	pod := &corev1.Pod{}
	if err := r.live.Get(ctx, key.NamespacedName, pod); err != nil || !asked(pod) || !patch.Injected(pod) || podstatus.Ready(pod) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if last := report.Status.Eviction; last == nil || last.UID != pod.UID {
		report = report.DeepCopy()
		report.Status.Eviction = &v1alpha1.Eviction{Pod: pod.Name, UID: pod.UID, Time: metav1.NewTime(clock.Now())}
		if err := r.client.Update(ctx, report); apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: turnPeriod}, nil
		} else if err != nil {
			return reconcile.Result{}, fmt.Errorf("record an eviction: %w", err)
		}
	}
	return r.evict(ctx, pod, chain.Workload())
}

// waits reports whether the workload's last eviction is another pod's, and is not over.
func (r *reconciler) waits(ctx context.Context, pod metav1.Object, last *v1alpha1.Eviction) (bool, error) {
	if last == nil || last.UID == pod.GetUID() {
		return false, nil
	}
	other, err := kube.Lookup(r.client)(ctx, request.KindPod, pod.GetNamespace(), last.Pod)
	going := other != nil && other.GetUID() == last.UID && (other.GetDeletionTimestamp() != nil || asked(other))
	return going || clock.Since(last.Time.Time).Abs() < turnPeriod, err
}

func (r *reconciler) evict(ctx context.Context, pod *corev1.Pod, workload request.Source) (reconcile.Result, error) {
	about := workload.Reference(pod.Namespace)
	err := restart.Evict(ctx, r.client, client.ObjectKeyFromObject(pod), pod.UID)
	switch {
	case err == nil:
		r.events.Refuse(ctx, about, reason.InjectedPodEvicted.With("pod %s could not run as it was injected, so it was evicted", pod.Name))
		return reconcile.Result{}, nil
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return reconcile.Result{}, nil
	}
	problem := reason.EvictionRefused.With("pod %s cannot run as it was injected, and cannot be evicted: %v", pod.Name, err)
	r.events.Refuse(ctx, about, problem)
	return reconcile.Result{RequeueAfter: retryPeriod}, nil
}
