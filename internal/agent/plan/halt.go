package plan

import (
	"slices"

	"remora.dev/remora/api/v1alpha1"
)

// Halt returns the halt that keeps a checked carrier's agent from the plan's workload, or nil.
func (p *Plan) Halt(carrier *v1alpha1.AgentCarrier) *v1alpha1.Halt {
	stops := func(halt v1alpha1.Halt) bool {
		return halt.Workload == p.Workload.String() && halt.Resume == p.Request.Resume && InForce(halt, carrier)
	}
	if i := slices.IndexFunc(p.Report.Halts, func(halt v1alpha1.Halt) bool { return halt.Agent != "" && stops(halt) }); i >= 0 {
		return &p.Report.Halts[i]
	}
	if i := slices.IndexFunc(carrier.Status.Halts, func(halt v1alpha1.Halt) bool { return halt.Agent == "" && stops(halt) }); i >= 0 {
		return &carrier.Status.Halts[i]
	}
	return nil
}

// InForce reports whether a halt is about a revision that a carrier offers today.
func InForce(halt v1alpha1.Halt, carrier *v1alpha1.AgentCarrier) bool {
	uid := carrier.Labels[v1alpha1.LabelAgentUID]
	return (halt.Agent == "" || halt.Agent == carrier.Name) && (halt.AgentUID == "" || uid == "" || halt.AgentUID == uid) &&
		slices.ContainsFunc(carrier.AllChecked(), func(checked *v1alpha1.CheckedCarrier) bool { return checked.Is(halt.SHA256, halt.Revision) })
}

// Resumed reports whether a halt has been lifted in each of its workload's pods. Resumes has their values of remora.dev/resume.
func Resumed(halt v1alpha1.Halt, resumes []string) bool {
	return len(resumes) > 0 && !slices.Contains(resumes, halt.Resume)
}

// Trial returns the guard's experiment with an agent in the plan's workload. With none, its Phase is empty.
func (p *Plan) Trial(agent string) v1alpha1.Trial {
	i := slices.IndexFunc(p.Report.Trials, func(trial v1alpha1.Trial) bool { return trial.Agent == agent })
	if i < 0 {
		return v1alpha1.Trial{}
	}
	trial := p.Report.Trials[i]
	if trial.Resume != p.Request.Resume {
		trial.Phase = v1alpha1.TrialOver
	}
	return trial
}

// SameHalt reports whether two halts of one agent stop the same thing.
func SameHalt(a, b v1alpha1.Halt) bool {
	return a.Workload == b.Workload && a.SHA256 == b.SHA256 && a.Revision == b.Revision && a.Resume == b.Resume
}
