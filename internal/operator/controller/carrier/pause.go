package carrier

import (
	"context"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/operator/pause"
)

// pause is the hook of the Paused condition. It also moves a requested pause to the spec.
func (h *hooks) pause(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if !carrier.IsPaused() {
		return v1alpha1.ErrNotApplicable
	}
	if carrier.Status.PauseRequested {
		if err := pause.Grant(ctx, h.client, carrier.DeepCopy()); err != nil {
			return err
		}
	}
	return pause.Pending(ctx, h.client, carrier)
}
