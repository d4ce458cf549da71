package carrier

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pause"
	"remora.dev/remora/internal/reason"
)

// findJavaAgent is the hook of the JavaAgentFound condition. The JavaAgent's controller deletes the carrier of one
// that is known to be gone. One that cannot be read may still be there, so its carrier only stops.
func (h *hooks) findJavaAgent(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	key, owned := carrier.JavaAgent()
	switch {
	case !owned:
		return v1alpha1.ErrNotApplicable
	case h.stateOf(ctx, carrier) != v1alpha1.AgentGone:
		return nil
	case !h.Watched.Has(key.Namespace) && key.Namespace != h.Namespace:
		return reason.JavaAgentNotFound.With("JavaAgent %s is in a namespace that the operator does not watch", key)
	}
	return reason.JavaAgentNotFound.With("JavaAgent %s is gone, or the operator may not read it", key)
}

// stateOf leaves the carrier as it is, since any change to it would be taken for a change of its status.
func (h *hooks) stateOf(ctx context.Context, carrier *v1alpha1.AgentCarrier) v1alpha1.AgentState {
	following := *carrier
	kube.AgentStates{}.Follow(ctx, h.client, &following)
	return following.AgentState
}

// pause is the hook of the Paused condition. It also moves a requested pause to the spec.
func (h *hooks) pause(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if !carrier.IsPaused() && h.stateOf(ctx, carrier) != v1alpha1.AgentPaused {
		return v1alpha1.ErrNotApplicable
	}
	if carrier.Status.PauseRequested {
		if err := pause.Grant(ctx, h.client, carrier.DeepCopy()); err != nil {
			return err
		}
	}
	// No attach begins during a pause, so a namespace that has stopped stays so.
	if meta.IsStatusConditionTrue(carrier.Status.Conditions, v1alpha1.ConditionPaused) {
		return nil
	}
	return pause.Pending(ctx, h.live, carrier)
}
