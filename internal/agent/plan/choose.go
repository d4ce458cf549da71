package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// Choice is one agent that a pod asks for.
type Choice struct {
	// Carrier has the workload's revision as its Status.Checked, and no other.
	Carrier *v1alpha1.AgentCarrier
	// Request is the pod's, over the settings of the agent's rule.
	Request request.Request
	// Rule names the rule that gave the agent or its settings.
	Rule    string
	problem *reason.Problem
}

// Choose starts a plan from a pod's metadata: its Choices, and the Refusals of what names no agent.
func Choose(pod metav1.Object, chain request.Chain, carriers []v1alpha1.AgentCarrier, report *v1alpha1.JVMReport) Plan {
	asked, problem := request.Read(chain)
	p := Plan{Request: asked, Workload: chain.Workload(), Report: look.Read(pod, chain.Workload(), report)}
	chosen, unknown := Named(asked, pod.GetNamespace(), carriers)
	for _, carrier := range chosen {
		p.Choices = append(p.Choices, Choice{Carrier: carrier, Request: asked})
	}
	p.Refusals = unknown
	p.addRules(pod.GetNamespace(), chain, carriers)
	if problem != nil && len(p.Choices) == 0 {
		p.Refusals = append(p.Refusals, Refusal{Problem: problem})
	}
	for i := range p.Choices {
		choice := &p.Choices[i]
		if choice.problem = cmp.Or(problem, choice.problem); i >= request.MaxAgents {
			choice.problem = reason.BadSetting.With("with rule %s of agent %s, the pod is over the limit of %d agents", choice.Rule, choice.Carrier.Name, request.MaxAgents)
		}
		choice.Carrier = p.revisionOf(choice.Carrier, choice.Request.Canary)
	}
	return p
}

func (p *Plan) addRules(namespace string, chain request.Chain, carriers []v1alpha1.AgentCarrier) {
	if _, out := request.OptedOut(chain); out || IsSystemNamespace(namespace) || !slices.ContainsFunc(carriers, HasRules) {
		return
	}
	for _, carrier := range present(carriers) {
		rule := request.Match(carrier.Spec.Rules, chain)
		if rule == nil || !rule.Injects() {
			continue
		}
		choice := Choice{Carrier: carrier, Rule: rule.Name}
		choice.Request, choice.problem = request.ReadUnder(rule, carrier.Name, chain)
		if annotated := p.Choice(carrier.Name); annotated != nil {
			choice.Request.From = annotated.Request.From
			*annotated = choice
		} else {
			p.Choices = append(p.Choices, choice)
		}
		if !p.Request.Wanted() {
			p.Request = choice.Request
		}
	}
}

// DescribeRules says in sentences what each carrier's rules make of a pod.
func DescribeRules(namespace string, chain request.Chain, carriers []v1alpha1.AgentCarrier) (lines []string) {
	by, out := request.OptedOut(chain)
	for _, carrier := range present(carriers) {
		switch rule := request.Match(carrier.Spec.Rules, chain); {
		case len(carrier.Spec.Rules) == 0:
		case rule == nil:
			lines = append(lines, fmt.Sprintf("No rule of agent %s matches the pod's labels.", carrier.Name))
		case IsSystemNamespace(namespace):
			lines = append(lines, fmt.Sprintf("Rule %s of agent %s does not count in a namespace of the platform.", rule.Name, carrier.Name))
		case !rule.Injects():
			lines = append(lines, fmt.Sprintf("Rule %s of agent %s matches, and has inject: false.", rule.Name, carrier.Name))
		case out:
			lines = append(lines, fmt.Sprintf("Rule %s of agent %s matches, but %s is false on %s.", rule.Name, carrier.Name, v1alpha1.AnnotationInjectAgent, by))
		default:
			lines = append(lines, fmt.Sprintf("Rule %s of agent %s matches, and gives the agent.", rule.Name, carrier.Name))
		}
	}
	return lines
}

// HasRules reports whether a carrier may give its agent to a pod that no annotation asks it for.
func HasRules(carrier v1alpha1.AgentCarrier) bool {
	return slices.ContainsFunc(carrier.Spec.Rules, v1alpha1.Rule.Injects) && !IsSystemNamespace(carrier.Namespace)
}

// Choice returns the choice of an agent, or nil if the pod does not ask for it.
func (p *Plan) Choice(agent string) *Choice {
	if i := slices.IndexFunc(p.Choices, func(c Choice) bool { return c.Carrier.Name == agent }); i >= 0 {
		return &p.Choices[i]
	}
	return nil
}

// For returns the request that counts for one agent.
func (p *Plan) For(agent string) request.Request {
	if choice := p.Choice(agent); choice != nil {
		return choice.Request
	}
	return p.Request
}

// LastPlace comes after every other Place.
const LastPlace = "ffffffffffffffff"

// Place is where a workload stands in the order of every rollout. A bare pod may have no name yet at admission, and comes last.
func Place(namespace string, workload request.Source) string {
	if workload.Bare {
		return LastPlace
	}
	return names.LongHash(namespace, workload.Kind, workload.Name)[:len(LastPlace)]
}

// revisionOf gives a workload the newest revision once its step has come, unless that one is halted there or has not passed its check.
func (p *Plan) revisionOf(carrier *v1alpha1.AgentCarrier, canary bool) *v1alpha1.AgentCarrier {
	if carrier.Spec.Previous == nil {
		return carrier
	}
	newest := carrier.Offering(carrier.CheckedAs(carrier.Spec.Revision.Name))
	previous := carrier.Offering(carrier.CheckedAs(carrier.Spec.Previous.Revision.Name))
	reached := canary || carrier.Spec.Reach.Has(Place(carrier.Namespace, p.Workload))
	if reached && newest.Status.Checked != nil && (p.Halt(newest) == nil || previous.Status.Checked == nil) {
		return newest
	}
	return previous
}

// present lists the carriers that are not being deleted, oldest first.
func present(carriers []v1alpha1.AgentCarrier) (list []*v1alpha1.AgentCarrier) {
	for i := range carriers {
		if carriers[i].DeletionTimestamp == nil {
			list = append(list, &carriers[i])
		}
	}
	slices.SortFunc(list, byAge)
	return list
}

// Named finds the carriers that annotations ask for.
func Named(asked request.Request, namespace string, carriers []v1alpha1.AgentCarrier) ([]*v1alpha1.AgentCarrier, []Refusal) {
	if !asked.Wanted() {
		return nil, nil
	}
	present := present(carriers)
	if asked.Default {
		preferred := DefaultOf(carriers)
		switch i := slices.IndexFunc(present, preferred.Is); {
		case len(present) == 0:
			return nil, []Refusal{{Problem: reason.UnknownAgent.With("%s asks for an agent, and namespace %s has none", asked.From, namespace)}}
		case i < 0:
			return nil, []Refusal{{Problem: reason.DefaultAgentGone.With("%s asks for the default agent, which was %s, and namespace %s has %s",
				asked.From, preferred.Name, namespace, listCarriers(present))}}
		default:
			return present[i : i+1], nil
		}
	}

	var chosen []*v1alpha1.AgentCarrier
	var unknown []Refusal
	for _, name := range asked.Agents {
		if i := slices.IndexFunc(present, func(c *v1alpha1.AgentCarrier) bool { return c.Name == name }); i >= 0 {
			chosen = append(chosen, present[i])
			continue
		}
		unknown = append(unknown, Refusal{Agent: name, Problem: reason.UnknownAgent.With(
			"%s asks for agent %.80q, and namespace %s has %s", asked.From, name, namespace, listCarriers(present))})
	}
	return chosen, unknown
}

func byAge[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
}

func listCarriers(carriers []*v1alpha1.AgentCarrier) string {
	if len(carriers) == 0 {
		return "none"
	}
	names := make([]string, len(carriers))
	for i, carrier := range carriers {
		names[i] = carrier.Name
	}
	return "only " + strings.Join(names, ", ")
}
