package guard

import (
	"maps"
	"slices"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
)

// Apply puts a verdict into a report. Unless it halts, it gives way if another pod has moved the trial on meanwhile.
func (v Guard) Apply(report *v1alpha1.JVMReportStatus, verdict Verdict) bool {
	stored := (&plan.Plan{Report: *report, Request: v.Request}).Trial(v.Name())
	if seen := v.Plan.Trial(v.Name()); verdict.Halt == nil && (stored.Phase != seen.Phase || !stored.Since.Equal(&seen.Since)) {
		return false
	}
	report.Trials = append(slices.DeleteFunc(report.Trials, func(t v1alpha1.Trial) bool { return t.Agent == v.Name() }), verdict.Trial)
	switch container := verdict.Trial.Container; {
	case verdict.Halt != nil:
		v.AddHalt(report, v.haltFor(verdict.Halt))
	case verdict.liveOnly != nil:
		entry := v.Entry(container, container)
		entry.NotAtStart, entry.StartFailed, entry.Resume = look.ObstacleOf(verdict.liveOnly), true, v.Request.Resume
		look.Put(report, entry)
	case verdict.acquit && stored.Phase == v1alpha1.TrialHalted:
		report.Halts = slices.DeleteFunc(report.Halts, func(h v1alpha1.Halt) bool { return h.Agent == v.Name() })
	case verdict.acquit:
		if entry := look.Find(report, v.Entry(container, container)); entry != nil {
			entry.NotAtStart, entry.StartFailed, entry.Resume = nil, false, ""
		}
	}
	return true
}

// AddHalt adds a halt of this agent to a report, unless it is there.
func (v Guard) AddHalt(report *v1alpha1.JVMReportStatus, halt v1alpha1.Halt) {
	halt.Agent, halt.AgentUID = v.Name(), v.Carrier.Labels[v1alpha1.LabelAgentUID]
	if !slices.ContainsFunc(report.Halts, func(h v1alpha1.Halt) bool {
		return plan.SameHalt(h, halt) && h.Agent == halt.Agent && h.AgentUID == halt.AgentUID
	}) {
		report.Halts = append(report.Halts, halt)
	}
}

// AfterHalt is the pod's status without the failures that caused the halt, so that they do not halt the workload again after a resume.
func (v Guard) AfterHalt(harm *failure) podstatus.Status {
	status := v.Status
	status.AtStart, status.EarlyExits = v.AtStart(), 0
	status.CausedHalt = status.CausedHalt || harm.container == "" || reason.AgentHoldsJVM.Is(harm.Problem)
	status.Containers = maps.Clone(status.Containers)
	maps.DeleteFunc(status.Containers, func(name string, _ podstatus.Container) bool { return v.diedOfAttach(name) != nil })
	if status.State != podstatus.Mounted {
		status.State, status.Reason, status.Message = podstatus.Failed, harm.Code, harm.Clipped().Error()
	}
	return status
}
