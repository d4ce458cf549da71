package attacher

import (
	"context"
	"strings"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
)

// The reasons for which an agent is off in a pod.
const (
	offRemoved   = "Removed"
	offHalted    = "Halted"
	offPaused    = "Paused"
	offSuspected = "Suspected"
)

// switchLag is how long the kubelet may take to put a changed annotation into the pod's volume.
const switchLag = 3 * time.Second

// offSwitch is a pod's off annotation, which reads "REASON TIME". With no reason, the agent is on.
type offSwitch struct {
	reason string
	since  time.Time
}

func (v *view) off() offSwitch {
	reason, text, _ := strings.Cut(v.pod.Annotations[v1alpha1.OffAnnotationPrefix+v.name()], " ")
	since, _ := time.Parse(time.RFC3339, text) // With no time, it has always been off.
	return offSwitch{reason: reason, since: since}
}

// covers reports whether a run that began at a time found the agent off.
func (s offSwitch) covers(start time.Time) bool {
	return s.reason != "" && start.Sub(s.since) >= switchLag
}

func (v *view) startedOff(name string) bool {
	running := deliver.StatusOf(v.pod, name).State.Running
	return running != nil && v.off().covers(running.StartedAt.Time)
}

// offReason says why the agent should be off in the pod's next JVMs, or is empty.
func (v *view) offReason() string {
	switch trial := v.plan.Trial(v.name()); {
	case !patch.HasSwitch(v.pod, v.name()):
		return ""
	case v.off().reason == offHalted && v.outdated():
		// A new revision lifts the halt, but this pod still starts with the one that was halted.
		return offHalted
	case !v.asks():
		return offRemoved
	case v.startsHalted() || (v.plan.Halt(v.carrier) != nil && (v.carrier.Spec.Previous == nil || !v.outdated())):
		return offHalted
	case v.carrier.IsPaused():
		return offPaused
	case trial.Phase == v1alpha1.TrialOff && trial.Pod == v.pod.Name:
		return offSuspected
	}
	return ""
}

func (a *attacher) setSwitch(ctx context.Context, v *view) error {
	return a.switchTo(ctx, v, v.offReason())
}

func (a *attacher) switchTo(ctx context.Context, v *view, reason string) error {
	was := v.off()
	if was.reason == reason || podstatus.Finished(v.pod) {
		return nil
	}
	if was.reason == "" {
		was.since = v.now
	}
	var value *string
	if reason != "" {
		value = new(reason + " " + was.since.UTC().Format(time.RFC3339))
	}
	return a.patchPod(ctx, v, podPatch{Annotations: map[string]*string{v1alpha1.OffAnnotationPrefix + a.Agent: value}})
}
