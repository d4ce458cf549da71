package attacher

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
)

// beginAttach counts an attach before it looks for a pause, while checkStop does the reverse. So no attach
// starts after a pause was confirmed. Call endAttach whatever it returns.
func (a *attacher) beginAttach() (allowed bool) {
	a.attaching.Add(1)
	carrier := a.carriers.get(a.Agent)
	return carrier != nil && !carrier.IsPaused()
}

func (a *attacher) endAttach() {
	a.attaching.Add(-1)
	a.queue.Add(stopKey)
}

// checkStop confirms a pause once no attach is under way, and has every pod looked at when the heartbeat runs out or returns.
func (a *attacher) checkStop(ctx context.Context) (again time.Duration, err error) {
	carrier := a.carriers.get(a.Agent)
	if carrier == nil {
		return 0, nil
	}
	now := time.Now()
	stray := plan.Stray(carrier, now)
	if a.wasStray != (stray != nil) {
		a.wasStray = stray != nil
		if a.wasStray {
			logr.FromContextOrDiscard(ctx).Error(stray, "Attaching nothing new")
		}
		a.enqueueAll()
	}
	var confirmed int64
	if carrier.IsPaused() && a.attaching.Load() == 0 {
		confirmed = carrier.Generation
	}
	if confirmed != carrier.Status.PausedGeneration {
		err = a.confirmPause(ctx, carrier, confirmed)
	}
	return carrier.LastConfirmed().Add(v1alpha1.HeartbeatTimeout).Sub(now), err
}

func (a *attacher) confirmPause(ctx context.Context, carrier *v1alpha1.AgentCarrier, generation int64) error {
	status := struct {
		PausedGeneration int64 `json:"pausedGeneration"`
	}{generation}
	if _, err := a.patchCarrierStatus(ctx, metav1.ObjectMeta{UID: carrier.UID}, status); err != nil {
		return fmt.Errorf("confirm the pause of AgentCarrier %s: %w", a.Agent, err)
	}
	return nil
}
