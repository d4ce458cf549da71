package carrier

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

const (
	// heartbeatPeriod leaves the operator most of v1alpha1.HeartbeatTimeout to be down in.
	heartbeatPeriod = 3 * time.Minute
	heartbeatRetry  = 10 * time.Second
)

// setUpHeartbeat adds a controller of its own, so that a heartbeat waits for no Helm call and makes no trace.
func (h *hooks) setUpHeartbeat(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("heartbeat").For(&v1alpha1.AgentCarrier{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).Complete(reconcile.Func(h.heartbeat))
}

// heartbeat confirms a carrier whose JavaAgent, if it has one, is still there.
func (h *hooks) heartbeat(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	carrier := &v1alpha1.AgentCarrier{}
	if err := h.client.Get(ctx, req.NamespacedName, carrier); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// A time far ahead would keep an attacher going after an uninstall.
	if age := time.Since(carrier.LastConfirmed()); age.Abs() < heartbeatPeriod {
		return reconcile.Result{RequeueAfter: wait.Jitter(heartbeatPeriod-age, 0.1)}, nil
	}
	if err := h.findJavaAgent(ctx, carrier); err == nil || errors.Is(err, v1alpha1.ErrNotApplicable) {
		patch := client.MergeFrom(carrier.DeepCopy())
		carrier.Status.Heartbeat = metav1.Now()
		// The queue's own backoff would outgrow the timeout.
		if err := h.client.Status().Patch(ctx, carrier, patch, client.FieldOwner(names.HeartbeatManager)); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot write the heartbeat")
		}
	}
	return reconcile.Result{RequeueAfter: heartbeatRetry}, nil
}

// findJavaAgent is the hook of the JavaAgentFound condition. The JavaAgent's controller deletes the carrier of one
// that is known to be gone. One that cannot be read may still be there, so its carrier only stops.
func (h *hooks) findJavaAgent(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	key, owned := carrier.JavaAgent()
	if !owned {
		return v1alpha1.ErrNotApplicable
	}
	cause := "is in a namespace that the operator does not watch"
	if h.Watched.Has(key.Namespace) || key.Namespace == h.Namespace {
		agent := &v1alpha1.JavaAgent{}
		err := h.client.Get(ctx, key, agent, client.UnsafeDisableDeepCopy)
		if !apierrors.IsNotFound(err) && (err != nil || carrier.MadeBy(agent)) {
			return err
		}
		cause = "is gone, or the operator may not read it"
	}
	if stray := plan.Stray(carrier, time.Now()); stray != nil {
		return reason.StrayCarrier.With("%s, because JavaAgent %s %s", stray.Detail, key, cause)
	}
	return reason.JavaAgentNotFound.With("JavaAgent %s %s", key, cause)
}
