package decide

import (
	"cmp"
	"slices"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// severity orders the states of a pod's containers, the worst last.
var severity = []podstatus.State{
	podstatus.Skipped, podstatus.Loaded, podstatus.Injected, podstatus.Waiting, podstatus.NeedsRestart, podstatus.Failed,
}

// Summarize makes a pod's status of its containers' records. A status with no State is to be removed.
// The callbackProblem, which may be nil, is added to a pod that has the agent and no worse problem.
func (v Decider) Summarize(steps []Step, callbackProblem *reason.Problem) podstatus.Status {
	old := v.Status
	old.Finished, old.Evict = podstatus.Finished(v.Pod), v.Evictable()
	if old.State == podstatus.Mounted && v.Asks() && !old.CausedHalt && (v.Agent == nil || v.Agent.NotLive != nil) {
		return old
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Record.State == "" || (!v.Asks() && !mayHaveAgent(s.Record)) })
	worst := v.worst(steps, callbackProblem)
	if worst.State == "" {
		return podstatus.Status{}
	}

	status := podstatus.Status{
		State: worst.State, Way: worst.Way, Reason: worst.Reason, Message: worst.Message,
		TraceID: old.TraceID, SpanID: old.SpanID, Finished: old.Finished, Evict: old.Evict, CausedHalt: old.CausedHalt, EarlyExits: v.EarlyExits(), TLS: v.podTLS(steps),
		// Injected says as much, and so the webhook's own status needs no rewrite.
		AtStart: v.AtStart() && worst.State != podstatus.Injected,
	}
	status.Verified = slices.ContainsFunc(steps, func(s Step) bool { return s.Record.Verified }) &&
		!slices.ContainsFunc(steps, func(s Step) bool { return !s.Record.Verified && s.Record.State != podstatus.Skipped })
	start := old.Started()
	if v.AtStart() {
		status.Way, status.Image, status.SHA256, status.Got, status.Only = cmp.Or(status.Way, wire.Startup), start.Image, start.SHA256, start.Got, old.Only
	}
	for _, s := range steps {
		if s.Record.Ran && s.Record.SHA256 != "" {
			status.Image, status.SHA256, status.Got = v.imageOf(s.Record.SHA256), s.Record.SHA256, s.Record.Got
		}
		if s.Record.State != podstatus.Injected || s.Record.Reason != "" {
			if status.Containers == nil {
				status.Containers = map[string]podstatus.Container{}
			}
			status.Containers[s.Container] = s.Record
		}
	}
	if v.AtStart() && start.SHA256 != "" && (status.SHA256 != start.SHA256 || status.Got != start.Got) {
		status.Start = &start
	}
	return status
}

func (v Decider) imageOf(sha256 string) string {
	switch {
	case sha256 == v.Status.SHA256 && v.Status.Image != "":
		return v.Status.Image
	case sha256 == v.Carrier.Status.Checked.SHA256:
		return v.Carrier.Status.Checked.Image
	}
	return ""
}

// mayHaveAgent reports whether a JVM holds an agent that works, or may yet prove to.
func mayHaveAgent(record podstatus.Container) bool {
	failed := view.IsOneOf(record.Reason, reason.AgentThrew, reason.AgentExited, reason.JVMDied)
	return record.State == podstatus.Injected || (!failed && (record.Ran || !record.AttachTime.IsZero()))
}

func (v Decider) worst(steps []Step, callbackProblem *reason.Problem) podstatus.Container {
	var worst podstatus.Container
	for _, s := range steps {
		record := s.Record
		if record.State == podstatus.Loaded && v.Request.TLS && record.TLS == nil {
			record = With(record, podstatus.NeedsRestart, reason.LoadedWithoutTLS.With("agent %s runs in container %s without a certificate", v.Name(), s.Container))
		}
		if slices.Index(severity, record.State) > slices.Index(severity, worst.State) {
			worst = record
		}
	}
	held := v.Refusal != nil && view.IsOneOf(v.Refusal.Code, reason.Paused, reason.Halted, reason.AgentSuspected)
	down := v.CannotRun()
	switch {
	case !v.Asks() && len(steps) > 0:
		return With(worst, podstatus.Retained, reason.AgentRetained.With("the pod no longer asks for agent %s, but a JVM cannot unload an agent", v.Name()))
	case v.Refusal != nil && (len(steps) == 0 || (worst.State == podstatus.Injected && (v.Status.CausedHalt || v.FailsUnderHalt()))):
		return With(worst, v.refusedState(), v.Refusal)
	case worst.State == podstatus.Injected && down != nil:
		return With(worst, podstatus.Failed, down)
	case worst.State == podstatus.Injected && v.Off().Reason == guard.OffSuspected:
		return With(worst, podstatus.Waiting, v.Suspected())
	case worst.State == podstatus.Loaded && v.Refusal != nil && !held:
		return With(worst, podstatus.Loaded, v.Refusal)
	case worst.State == podstatus.Loaded && callbackProblem != nil:
		return With(worst, podstatus.Loaded, callbackProblem)
	}
	return worst
}
