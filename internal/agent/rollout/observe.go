package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// Observer turns the pods of one namespace into Workloads. It is not safe for concurrent use.
type Observer struct {
	// Agent is the one that counts. Empty means all.
	Agent    string
	Carriers []v1alpha1.AgentCarrier
	// Certificates maps each pod that has to read its certificates again, as NAMESPACE/NAME, to a digest of the new ones.
	Certificates map[string]string

	offers    plan.Offers
	workloads map[string]*Workload
}

// Workloads lists those of the pods so far.
func (o *Observer) Workloads() (all []Workload) {
	for _, key := range slices.Sorted(maps.Keys(o.workloads)) {
		w := o.workloads[key]
		slices.SortFunc(w.Pods, func(a, b Pod) int { return strings.Compare(a.Name, b.Name) })
		all = append(all, *w)
	}
	return all
}

// Add takes in a pod that has not ended. A *corev1.Pod gives what an inspection knows, and of any other only the metadata is read.
func (o *Observer) Add(object metav1.Object, chain request.Chain, report *v1alpha1.JVMReport) {
	if o.workloads == nil {
		o.offers, o.workloads = plan.Offers{}, map[string]*Workload{}
	}
	key := string(chain.Workload().UID) + chain.Workload().String()
	if o.workloads[key] == nil {
		o.workloads[key] = &Workload{Namespace: object.GetNamespace(), Source: chain.Workload()}
	}
	w, p := o.workloads[key], plan.Choose(object, chain, o.Carriers, report)
	whole, isWhole := object.(*corev1.Pod)
	if isWhole {
		p = plan.Make(whole, look.FactsOf(whole), chain, o.Carriers, report)
	}
	pod := Pod{Settled: true}
	for _, agent := range o.agents(object, &p) {
		if pod = o.judge(object, &p, agent); isWhole && pod.Need != "" {
			pod.Futile = futile(whole, &p, agent, pod.Need, request.ReadRestart(chain))
		}
		if w.note(&p, agent); pod.Need != "" || pod.Failure != "" || !pod.Settled {
			break
		}
	}
	if goal := o.Certificates[w.Namespace+"/"+object.GetName()]; goal != "" && pod.Need == "" && pod.Settled && pod.Failure == "" {
		pod.Need, pod.Goal = NeedsCertificate, names.Hash(goal, p.Request.Resume)
	}
	pod.Name, pod.UID, pod.Created = object.GetName(), object.GetUID(), object.GetCreationTimestamp().Time
	if pod.Terminating = object.GetDeletionTimestamp() != nil; isWhole {
		pod.ReadySince = podstatus.ReadySince(whole)
	}
	w.Pods, w.Exempt = append(w.Pods, pod), cmp.Or(w.Exempt, w.exemption(chain))
}

func (o *Observer) agents(pod metav1.Object, p *plan.Plan) []string {
	if o.Agent != "" {
		return []string{o.Agent}
	}
	all := slices.Collect(maps.Keys(podstatus.All(pod.GetAnnotations())))
	for _, choice := range p.Choices {
		all = append(all, choice.Carrier.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func (w *Workload) note(p *plan.Plan, agent string) {
	choice := p.Choice(agent)
	if choice == nil {
		return
	}
	if w.Canary = w.Canary || choice.Request.Canary; w.Trial.Phase == "" || w.Trial.Phase == v1alpha1.TrialOver {
		w.Trial = p.Trial(agent)
	}
	for _, halt := range p.Report.Halts {
		ours := halt.Agent == agent && (halt.AgentUID == "" || halt.AgentUID == choice.Carrier.Labels[v1alpha1.LabelAgentUID])
		if ours && halt.Resume == choice.Request.Resume && !slices.Contains(w.Halted, halt.Revision) {
			w.Halted = append(w.Halted, halt.Revision)
		}
	}
}

func (w *Workload) exemption(chain request.Chain) string {
	consent := request.ReadRestart(chain)
	ordinary := []string{request.KindDeployment, request.KindRollout, request.KindDeploymentConfig, request.KindReplicaSet, request.KindReplicationController}
	switch {
	case w.finite() || slices.ContainsFunc(chain, func(s request.Source) bool { return s.Kind == request.KindJob }):
		return "no one would replace its pods"
	case consent == request.ConsentNever:
		return "it has " + v1alpha1.AnnotationRestart + ": never"
	case consent != request.ConsentAllow && (!request.Known(w.APIVersion, w.Kind) || !slices.Contains(ordinary, w.Kind)):
		return "a " + w.Kind + needsConsent
	}
	return ""
}

const needsConsent = " needs " + v1alpha1.AnnotationRestart + ": allow"

// notTheAgents are failures that the guard mends by itself.
var notTheAgents = []string{reason.VariableHidden.Code, reason.StartIncompatible.Code}

func (o *Observer) judge(object metav1.Object, p *plan.Plan, agent string) Pod {
	status, _ := podstatus.Get(object.GetAnnotations(), agent)
	offered := slices.ContainsFunc(o.Carriers, func(c v1alpha1.AgentCarrier) bool { return c.Name == agent })
	if !offered {
		status = status.Orphaned(agent)
	}
	if whole, isWhole := object.(*corev1.Pod); isWhole && status.Outlived(whole, agent) {
		status = podstatus.Status{}
	}
	choice := p.Choice(agent)
	pod := Pod{Has: status.Revision, Asks: choice != nil, Settled: true, Injected: status.AtStart || status.State == podstatus.Injected}
	if choice == nil {
		// A mistyped annotation is no wish to be rid of an agent.
		if holds := []podstatus.State{podstatus.Retained, podstatus.Loaded, podstatus.Injected, podstatus.Mounted}; slices.Contains(holds, status.State) && (!offered || len(p.Refusals) == 0) {
			pod.Need, pod.Goal, pod.Runs = NeedsRemoval, names.Hash(agent), true
		}
		return pod
	}
	carrier := choice.Carrier
	pod.Runs = plan.Loaded(status, carrier)
	pod.Settled = status.State != podstatus.Waiting && status.State != podstatus.Retained && !status.Evict &&
		(carrier.Status.StartOnly || (status.State != "" && status.State != podstatus.Injected))
	if status.State == podstatus.Failed && !slices.Contains(notTheAgents, status.Reason) {
		pod.Failure = status.Reason
	}
	if carrier.Status.Checked == nil {
		return pod
	}
	switch pod.Wants = carrier.Status.Checked.Revision.Name; {
	case (!pod.Settled && status.State != podstatus.Injected) || p.Halt(carrier) != nil:
		return pod
	case status.State == podstatus.NeedsRestart || status.State == "":
		pod.Need = NeedsAgent
	case status.State != podstatus.Skipped && o.offers.Superseded(status, choice):
		pod.Need = NeedsRevision
	default:
		return pod
	}
	// The guard's second try is worth another eviction.
	retrial := ""
	if trial := p.Trial(agent); trial.Phase == v1alpha1.TrialRetrying {
		retrial = trial.Since.UTC().String()
	}
	pod.Goal = names.Hash(agent, pod.Wants, choice.Request.Resume, retrial)
	return pod
}

// futile says why a pod's replacement would be no better, or is not worth the eviction.
func futile(pod *corev1.Pod, p *plan.Plan, name string, need Need, consent request.Consent) string {
	i := slices.IndexFunc(p.Agents, func(agent plan.Agent) bool { return agent.Carrier.Name == name })
	if need == NeedsRemoval {
		return ""
	} else if i < 0 {
		refusal := p.Refusals[slices.IndexFunc(p.Refusals, func(r plan.Refusal) bool { return r.Agent == name })]
		return "a new pod would not get the agent: " + refusal.Code
	}
	agent := p.Agents[i]
	obstacle := cmp.Or(agent.NotAtStart, agent.Unfit)
	if obstacle == nil && agent.Request.Mode == request.ModeLive {
		obstacle = reason.NeedsRestart.With("attach-mode is live")
	}
	if obstacle != nil && (agent.NotLive != nil || agent.Carrier.Status.StartOnly || agent.NotAtStart != nil) {
		return "a new pod would not get the agent: " + obstacle.Clipped().Detail
	}
	if patch.AlwaysWithheld(pod) && agent.NotLive != nil {
		return "a new pod would not get the agent: " + reason.ImageNotInspected.Code
	}
	if need != NeedsAgent || patch.Injected(pod) || agent.Request.Mode == request.ModeMount {
		return ""
	}
	claimed := !agent.Request.Blanket() || consent == request.ConsentAllow
	var containers []string
	for _, target := range agent.Targets {
		known := target.Known
		looked := known.JVM != "" || agent.Carrier.Status.StartOnly
		if known.JVM == v1alpha1.JVMPresent || len(known.JVMs) > 0 || (looked && known.JVM != v1alpha1.JVMNone && (claimed || look.MentionsJava(look.Container(pod, target.Container)))) {
			return ""
		}
		containers = append(containers, target.Container)
	}
	return "no JVM has been seen in container " + strings.Join(containers, " or ") + "; where Remora cannot look, it" + needsConsent
}
