package guard

import (
	"strings"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/deliver"
)

// The reasons for which an agent is off in a pod.
const (
	OffRemoved   = "Removed"
	OffHalted    = "Halted"
	OffPaused    = "Paused"
	OffSuspected = "Suspected"
)

// switchLag is how long the kubelet may take to put a changed annotation into the pod's volume.
const switchLag = 3 * time.Second

// Switch is a pod's off annotation, which reads "REASON TIME". With no reason, the agent is on.
type Switch struct {
	Reason string
	Since  time.Time
}

// Off reads the pod's off switch for this agent.
func (v Guard) Off() Switch {
	reason, text, _ := strings.Cut(v.Pod.Annotations[v1alpha1.OffAnnotationPrefix+v.Name()], " ")
	since, _ := time.Parse(time.RFC3339, text) // With no time, it has always been off.
	return Switch{Reason: reason, Since: since}
}

// covers reports whether a run that began at a time found the agent off.
func (s Switch) covers(start time.Time) bool {
	return s.Reason != "" && start.Sub(s.Since) >= switchLag
}

// StartedOff reports whether a container's present run began with the agent off.
func (v Guard) StartedOff(name string) bool {
	running := deliver.StatusOf(v.Pod, name).State.Running
	return running != nil && v.Off().covers(running.StartedAt.Time)
}

// OffReason says why the agent should be off in the pod's next JVMs, or is empty.
func (v Guard) OffReason() string {
	switch trial := v.Plan.Trial(v.Name()); {
	case !patch.HasSwitch(v.Pod, v.Name()):
		return ""
	case v.Off().Reason == OffHalted && v.outdated():
		// A new revision lifts the halt, but this pod still starts with the one that was halted.
		return OffHalted
	case !v.Asks():
		return OffRemoved
	case v.startsHalted() || (v.Plan.Halt(v.Carrier) != nil && (v.Carrier.Spec.Previous == nil || !v.outdated())):
		return OffHalted
	case v.Carrier.IsPaused():
		return OffPaused
	case trial.Phase == v1alpha1.TrialOff && trial.Pod == v.Pod.Name:
		return OffSuspected
	}
	return ""
}
