package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
)

const (
	defaultSoak = 10 * time.Minute
	// maxFailed and maxAlso bound those lists of the status.
	maxFailed = 100
	maxAlso   = 10
)

// Pass is one look at a JavaAgent's fleet, after Begin.
type Pass struct {
	Agent   *v1alpha1.JavaAgent
	Newest  v1alpha1.RevisionSpec
	Cluster Cluster
	// Workloads are those with a pod that has the agent or asks for it.
	Workloads []Workload
	// Unseen lists the targets whose workloads are not known yet. Checked says that the newest revision has passed in one.
	Unseen       []string
	Checked      bool
	Now, Started time.Time

	status  *v1alpha1.RolloutStatus
	outcome Outcome
	// fleet holds the workloads that count for the steps, in their order.
	fleet []Workload
}

// Run restarts what is due, takes the next step if it can, and writes all that into the agent's status.
func (p *Pass) Run() {
	p.status = p.Agent.Status.Rollout
	p.sort()
	p.resume()
	for _, w := range p.Workloads {
		if slices.Contains(w.Halted, p.status.Revision) || (p.reached(w) && w.has(func(pod Pod) bool { return pod.Failure != "" && pod.Has == p.status.Revision })) {
			p.fail(w.Key())
		}
	}
	restarts := Restarts{
		Cluster: p.Cluster, Now: p.Now, Started: p.Started, Records: p.status.Workloads, Allowed: p.allowed, Waits: p.waits,
		Excused: p.status.Excused, Withdrawn: p.status.Withdrawn, Since: p.status.Since.Time,
	}
	if spec := p.Agent.Spec.Rollout; spec.Evicts() {
		restarts.Slots = cmp.Or(int(spec.MaxConcurrent), DefaultConcurrency)
	}
	p.outcome = restarts.Run(p.Workloads)
	for _, record := range p.outcome.Records {
		if record.State == v1alpha1.RestartFailed {
			p.fail(record.Workload)
		}
	}
	switch {
	case !p.underWay():
		p.status.Message = p.busyText()
	case p.held() != "" || len(p.status.Failed) > 0:
		p.status.Phase, p.status.SoakSince = v1alpha1.RolloutPaused, metav1.Time{}
		p.status.Message = cmp.Or(p.held(), fmt.Sprintf("revision %s has failed in %s", p.status.Revision, some(p.status.Failed)))
	default:
		p.status.Phase = v1alpha1.RolloutProgressing
		p.status.Message = p.step()
	}
	p.report()
}

func (p *Pass) sort() {
	for i := range p.Workloads {
		p.Workloads[i].place = p.Workloads[i].Place()
	}
	slices.SortFunc(p.Workloads, func(a, b Workload) int { return strings.Compare(a.place, b.place) })
	p.fleet = slices.DeleteFunc(slices.Clone(p.Workloads), func(w Workload) bool {
		return !w.has(func(pod Pod) bool { return pod.Asks && (pod.Runs || pod.Need != "" || !pod.Settled || pod.Has != "") })
	})
}

func (p *Pass) underWay() bool {
	return p.status.Phase == v1alpha1.RolloutProgressing || p.status.Phase == v1alpha1.RolloutPaused
}

// held says why a person has stopped the steps and the evictions.
func (p *Pass) held() string {
	switch {
	case p.Agent.IsPaused():
		return "the agent is paused"
	case p.Agent.Annotations[v1alpha1.AnnotationRolloutPaused] == "true":
		return "the rollout was paused by hand"
	}
	return ""
}

func (p *Pass) resume() {
	s, token := p.status, p.Agent.Annotations[v1alpha1.AnnotationRolloutResumed]
	if token == s.Resumed {
		return
	}
	for _, record := range s.Workloads {
		if record.State == v1alpha1.RestartFailed {
			s.Failed = append(s.Failed, record.Workload)
		}
	}
	s.Excused, s.Failed, s.Resumed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Excused, s.Failed)))), nil, token
}

// fail pauses the rollout until a resume, whatever becomes of the workload.
func (p *Pass) fail(key string) {
	if s := p.status; p.underWay() && !p.excused(key) && !slices.Contains(s.Failed, key) && len(s.Failed) < maxFailed {
		s.Failed = append(s.Failed, key)
	}
}

func (p *Pass) excused(key string) bool { return slices.Contains(p.status.Excused, key) }

func (p *Pass) reached(w Workload) bool { return w.Canary || p.status.Reach.Has(w.Place()) }

// allowed lets a pod return to the previous revision at any time, and go to the newest only in its step.
func (p *Pass) allowed(w Workload, pod Pod) bool {
	switch {
	case p.held() != "" || (!p.underWay() && !p.Agent.Spec.Rollout.Evicts()):
		return false
	case !p.underWay() || pod.Wants != p.status.Revision:
		return true
	}
	return len(p.status.Failed) == 0 && (p.reached(w) || pod.Need == NeedsCertificate)
}

// waits says what a step waits for in a workload that has no pod to evict.
func (p *Pass) waits(w Workload) string {
	switch {
	case p.status.Phase != v1alpha1.RolloutProgressing || !p.reached(w) || w.finite() || p.excused(w.Key()) || len(p.status.Failed) > 0:
		return ""
	case w.has(func(pod Pod) bool { return pod.Asks && pod.Wants != p.status.Revision }):
		return "its namespace does not offer it the revision yet"
	case w.onTrial(p.Now):
		return trialText
	case !w.has(func(pod Pod) bool { return pod.Settled }):
		return "none of its pods has the agent yet"
	}
	return ""
}

func (p *Pass) steps() []intstr.IntOrString {
	steps, all := p.Agent.Spec.Rollout.Steps, intstr.FromString("100%")
	if i := slices.Index(steps, all); i >= 0 {
		return steps[:i+1]
	}
	return append(slices.Clip(steps), all)
}

// through is the last place of a step. Canaries and excused workloads take up none of it.
func (p *Pass) through(step int) string {
	steps := p.steps()
	counted := slices.DeleteFunc(slices.Clone(p.fleet), func(w Workload) bool { return w.Canary || w.Bare || p.excused(w.Key()) })
	if step == 0 {
		return ""
	} else if step >= len(steps) {
		return plan.LastPlace
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(&steps[step-1], len(counted), true) // The spec is valid.
	if n = min(n, len(counted)); n < 1 {
		return ""
	}
	return counted[n-1].Place()
}

// widen reports whether a step has taken in more workloads.
func (p *Pass) widen() bool {
	before := p.status.Reach
	p.status.Reach.Through = max(before.Through, p.through(int(p.status.Step)))
	return slices.ContainsFunc(p.fleet, func(w Workload) bool { return !w.Canary && p.reached(w) && !before.Has(w.Place()) })
}

// step takes the rollout as far as it can go, and says what it then waits for.
func (p *Pass) step() string {
	s := p.status
	switch {
	case !p.Checked:
		return "revision " + s.Revision + " has not passed its image check in any target"
	case len(p.Unseen) > 0 && p.Now.Sub(s.Since.Time) < Patience:
		return "it waits for the AgentCarrier of namespace " + some(p.Unseen)
	case s.Previous == nil && p.updated() == len(p.fleet):
		return p.complete()
	}
	if s.SoakSince.IsZero() {
		if waits := p.busyText(); waits != "" {
			return waits
		}
		// The fleet is counted again only now, since a workload is missing from it while its only pod is replaced.
		if p.widen() {
			return "the step has taken in more workloads"
		}
		if waits := p.unproven(); waits != "" {
			return waits
		}
		s.SoakSince = metav1.NewTime(p.Now)
	}
	if ends := s.SoakSince.Add(p.soak()); p.Now.Before(ends) {
		return "the step soaks until " + ends.UTC().Format(time.RFC3339)
	}
	for _, record := range p.outcome.Records {
		if record.Message == trialText && record.State != v1alpha1.RestartPassedOver {
			return record.Workload + ": " + trialText
		}
	}
	for int(s.Step) < len(p.steps()) {
		if s.Step, s.Since, s.SoakSince = s.Step+1, metav1.NewTime(p.Now), (metav1.Time{}); p.widen() {
			return "the step has begun"
		}
	}
	return p.complete()
}

// soak is nothing after a step that had no workload, or before one that would have none.
func (p *Pass) soak() time.Duration {
	switch soak := p.Agent.Spec.Rollout.Soak; {
	case !slices.ContainsFunc(p.fleet, p.reached) || !slices.ContainsFunc(p.fleet, func(w Workload) bool { return !p.reached(w) }):
		return 0
	case soak != nil:
		return soak.Duration
	}
	return defaultSoak
}

func (p *Pass) complete() string {
	s := p.status
	s.Phase, s.Step, s.Reach, s.SoakSince = v1alpha1.RolloutComplete, int32(len(p.steps())), v1alpha1.Reach{Through: plan.LastPlace}, metav1.Time{} //nolint:gosec // at most 21
	return ""
}

// busyText names the workloads that are neither done nor passed over.
func (p *Pass) busyText() string {
	var busy []string
	for _, record := range p.outcome.Records {
		if record.State != v1alpha1.RestartPassedOver && !p.excused(record.Workload) {
			busy = append(busy, record.Workload+" ("+record.Message+")")
		}
	}
	if busy = append(busy, p.outcome.Queued...); len(busy) == 0 {
		return ""
	}
	return "it waits for " + some(busy)
}

func (p *Pass) proves(w Workload) bool {
	return w.has(func(pod Pod) bool { return pod.Runs && pod.Need == "" && pod.Wants == p.status.Revision })
}

// unproven holds a step whose workloads were all passed over, since no JVM has tried the revision. It takes in one that can.
func (p *Pass) unproven() string {
	s := p.status
	tried := slices.DeleteFunc(slices.Clone(p.fleet), func(w Workload) bool { return !p.reached(w) || p.excused(w.Key()) })
	if len(tried) == 0 || slices.ContainsFunc(p.fleet, p.proves) {
		return ""
	}
	for _, w := range p.fleet {
		if s.Step == 0 || !p.Agent.Spec.Rollout.Evicts() || len(s.Reach.Also) >= maxAlso {
			break
		}
		if p.reached(w) || w.Exempt != "" {
			continue
		}
		if seen, err := p.Cluster.Inspect(w, false); err == nil && seen.Exempt == "" {
			s.Reach.Also = append(s.Reach.Also, w.Place())
			return "the step has taken in " + w.Key() + ", since it passed over its own workloads"
		}
	}
	return "no JVM has tried revision " + s.Revision + " yet: restart a pod of " + tried[0].Key()
}

// updated counts the workloads that run nothing but the revision that they should end on.
func (p *Pass) updated() (n int) {
	goal := p.status.Revision
	if p.status.Phase == v1alpha1.RolloutUndone {
		goal = p.status.Previous.Revision.Name
	}
	for _, w := range p.fleet {
		behind := func(pod Pod) bool {
			return pod.Asks && (pod.Wants != goal || pod.Need == NeedsAgent || pod.Need == NeedsRevision)
		}
		if !w.has(behind) && w.has(func(pod Pod) bool { return pod.Runs }) {
			n++
		}
	}
	return n
}

func (p *Pass) report() {
	s, records := p.status, p.outcome.Records
	first := s.Previous == nil && s.Phase == v1alpha1.RolloutProgressing && slices.ContainsFunc(p.fleet, p.proves)
	if p.Checked && (s.Phase == v1alpha1.RolloutComplete || first) {
		p.Agent.Status.LastGood = p.Newest.DeepCopy()
	}
	s.Workloads, s.Total, s.Updated, s.PassedOver = records[:min(len(records), maxRecords)], int32(len(p.fleet)), int32(p.updated()), 0 //nolint:gosec // counts of workloads
	for _, record := range records {
		if record.State == v1alpha1.RestartPassedOver {
			s.PassedOver++
		}
	}
	switch s.Progress = fmt.Sprintf("%d/%d", s.Step, len(p.steps())); s.Phase {
	case v1alpha1.RolloutPaused:
		s.Progress += ",Paused"
	case v1alpha1.RolloutComplete, v1alpha1.RolloutUndone:
		s.Progress = string(s.Phase)
	case v1alpha1.RolloutProgressing:
	}
}

// some names the first of a list.
func some(all []string) string {
	const named = 3
	if len(all) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:named], ", "), len(all)-named)
	}
	return strings.Join(all, ", ")
}
