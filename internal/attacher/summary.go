package attacher

import (
	"cmp"
	"slices"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// severity orders the states of a pod's containers, the worst last.
var severity = []podstatus.State{
	podstatus.Skipped, podstatus.Loaded, podstatus.Injected, podstatus.Waiting, podstatus.NeedsRestart, podstatus.Failed,
}

// summarize makes a pod's status of its containers' records. A status with no State is to be removed.
// The callbackProblem, which may be nil, is added to a pod that has the agent and no worse problem.
func (v *view) summarize(steps []step, callbackProblem *reason.Problem) podstatus.Status {
	old := v.status
	old.Finished, old.Evict = podstatus.Finished(v.pod), v.evictable()
	if old.State == podstatus.Mounted && v.asks() && !old.CausedHalt && (v.agent == nil || v.agent.NotLive != nil) {
		return old
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.record.State == "" || (!v.asks() && !mayHaveAgent(s.record)) })
	worst := v.worst(steps, callbackProblem)
	if worst.State == "" {
		return podstatus.Status{}
	}

	status := podstatus.Status{
		State: worst.State, Way: worst.Way, Reason: worst.Reason, Message: worst.Message,
		TraceID: old.TraceID, SpanID: old.SpanID, Finished: old.Finished, Evict: old.Evict, CausedHalt: old.CausedHalt, EarlyExits: v.earlyExits(), TLS: v.podTLS(steps),
		// Injected says as much, and so the webhook's own status needs no rewrite.
		AtStart: v.atStart() && worst.State != podstatus.Injected,
	}
	status.Verified = slices.ContainsFunc(steps, func(s step) bool { return s.record.Verified }) &&
		!slices.ContainsFunc(steps, func(s step) bool { return !s.record.Verified && s.record.State != podstatus.Skipped })
	start := old.Started()
	if v.atStart() {
		status.Way, status.Image, status.SHA256, status.Got, status.Only = cmp.Or(status.Way, wire.Startup), start.Image, start.SHA256, start.Got, old.Only
	}
	for _, s := range steps {
		if s.record.Ran && s.record.SHA256 != "" {
			status.Image, status.SHA256, status.Got = v.imageOf(s.record.SHA256), s.record.SHA256, s.record.Got
		}
		if s.record.State != podstatus.Injected || s.record.Reason != "" {
			if status.Containers == nil {
				status.Containers = map[string]podstatus.Container{}
			}
			status.Containers[s.container] = s.record
		}
	}
	if v.atStart() && start.SHA256 != "" && (status.SHA256 != start.SHA256 || status.Got != start.Got) {
		status.Start = &start
	}
	return status
}

func (v *view) imageOf(sha256 string) string {
	switch {
	case sha256 == v.status.SHA256 && v.status.Image != "":
		return v.status.Image
	case sha256 == v.carrier.Status.Checked.SHA256:
		return v.carrier.Status.Checked.Image
	}
	return ""
}

// mayHaveAgent reports whether a JVM holds an agent that works, or may yet prove to.
func mayHaveAgent(record podstatus.Container) bool {
	failed := isOneOf(record.Reason, reason.AgentThrew, reason.AgentExited, reason.JVMDied)
	return record.State == podstatus.Injected || (!failed && (record.Ran || !record.AttachTime.IsZero()))
}

func (v *view) worst(steps []step, callbackProblem *reason.Problem) podstatus.Container {
	var worst podstatus.Container
	for _, s := range steps {
		record := s.record
		if record.State == podstatus.Loaded && v.request.TLS && record.TLS == nil {
			record = with(record, podstatus.NeedsRestart, reason.LoadedWithoutTLS.With("agent %s runs in container %s without a certificate", v.name(), s.container))
		}
		if slices.Index(severity, record.State) > slices.Index(severity, worst.State) {
			worst = record
		}
	}
	held := v.refusal != nil && isOneOf(v.refusal.Code, reason.Paused, reason.StrayCarrier, reason.Halted, reason.AgentSuspected)
	down := v.cannotRun()
	switch {
	case !v.asks() && len(steps) > 0:
		return with(worst, podstatus.Retained, reason.AgentRetained.With("the pod no longer asks for agent %s, but a JVM cannot unload an agent", v.name()))
	case v.refusal != nil && (len(steps) == 0 || (worst.State == podstatus.Injected && (v.status.CausedHalt || v.failsUnderHalt()))):
		return with(worst, v.refusedState(), v.refusal)
	case worst.State == podstatus.Injected && down != nil:
		return with(worst, podstatus.Failed, down)
	case worst.State == podstatus.Injected && v.off().reason == offSuspected:
		return with(worst, podstatus.Waiting, v.suspected())
	case worst.State == podstatus.Loaded && v.refusal != nil && !held:
		return with(worst, podstatus.Loaded, v.refusal)
	case worst.State == podstatus.Loaded && callbackProblem != nil:
		return with(worst, podstatus.Loaded, callbackProblem)
	}
	return worst
}
