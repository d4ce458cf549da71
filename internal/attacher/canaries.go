package attacher

import (
	"context"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
)

// canaryState reads a pod's part in its workload's canary from a status.
func (v *view) canaryState(status podstatus.Status) canary.State {
	state := canary.State{Workload: v.workload.String()}
	for name, record := range status.Containers {
		if isSoaking(record) && !v.ended(name) {
			state.Until = record.AttachTime.Add(canary.Timeout)
		}
		state.Survived = state.Survived || (record.Survived && v.carrier.Status.Checked.Is(record.SHA256, record.Revision))
	}
	return state
}

// restoreCanaries reads every pod's status, before any attach starts.
func (a *attacher) restoreCanaries(ctx context.Context) {
	for _, pod := range a.pods.list() {
		if !pod.attached {
			continue
		}
		if v, err := a.observe(ctx, pod.Name); err == nil && v != nil {
			a.canaries.Update(pod.Name, v.canaryState(v.status))
		}
	}
}
