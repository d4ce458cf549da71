package carrier

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/conditions"
	"remora.dev/remora/internal/pause"
	"remora.dev/remora/internal/plan"
)

// pause is the hook of the Paused condition. It also moves a requested pause to the spec.
func (h *hooks) pause(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if !carrier.IsPaused() {
		return conditions.ErrNotApplicable
	}
	if carrier.Status.PauseRequested {
		if err := pause.Grant(ctx, h.client, carrier.DeepCopy()); err != nil {
			return err
		}
	}
	var attachers corev1.PodList
	if err := h.client.List(ctx, &attachers, client.InNamespace(carrier.Namespace), client.MatchingLabels(plan.AttacherLabels(carrier))); err != nil {
		return err
	}
	if pending := plan.PausePending(carrier, attachers.Items); pending != nil {
		return pending
	}
	return nil
}
