package attacher

import (
	"context"

	corev1 "k8s.io/api/core/v1"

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

func wasAttached(pod *corev1.Pod) bool {
	for _, status := range podstatus.All(pod.Annotations) {
		for _, record := range status.Containers {
			if !record.AttachTime.IsZero() {
				return true
			}
		}
	}
	return false
}

// restoreCanaries reads every pod's status, before any attach starts.
func (a *attacher) restoreCanaries(ctx context.Context) {
	for pod := range a.eachPod() {
		if !wasAttached(pod) {
			continue
		}
		if v, err := a.observe(ctx, pod.Name); err == nil && v != nil {
			a.canaries.Update(pod.Name, v.canaryState(v.status))
		}
	}
}
