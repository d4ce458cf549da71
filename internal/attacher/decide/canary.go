package decide

import (
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/view"
)

// CanaryState reads a pod's part in its workload's canary from a status.
func (v Decider) CanaryState(status podstatus.Status) canary.State {
	state := canary.State{Workload: v.Workload.String()}
	for name, record := range status.Containers {
		if view.IsSoaking(record) && !v.Ended(name) {
			state.Until = record.AttachTime.Add(canary.Timeout)
		}
		state.Survived = state.Survived || (record.Survived && v.Carrier.Status.Checked.Is(record.SHA256, record.Revision))
	}
	return state
}
