// Package admission says what happens to a new pod. The webhook and `remora inject` share it.
package admission

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// Input is a new pod and what its namespace holds.
type Input struct {
	Pod      *corev1.Pod
	Chain    request.Chain
	Carriers []v1alpha1.AgentCarrier
	// Report is that of the pod's workload, or nil.
	Report *v1alpha1.JVMReport
	// Agents returns the JavaAgents of the pod's namespace. It is called only for trust-agents.
	Agents      func(ctx context.Context) ([]v1alpha1.JavaAgent, error)
	LimitRanges []corev1.LimitRange
	Options     patch.Options
}

// Outcome is the change to a pod, and what it asked for in vain.
type Outcome struct {
	Operations []patch.Operation
	Problems   []*reason.Problem
	// Warnings are about what the pod did get.
	Warnings []*reason.Problem
	Plan     plan.Plan
	// Injects says that some of the Operations are for the agents.
	Injects bool
	// ImageVolumes says that the Operations add those, and VariableFile that they add variables from a file.
	ImageVolumes, VariableFile bool
	// Withheld says that the Operations only have the pod's images inspected.
	Withheld bool
}

// Asks reports whether a pod needs a look at its spec.
func Asks(pod metav1.Object, chain request.Chain, carriers []v1alpha1.AgentCarrier) bool {
	chosen := plan.Choose(pod, chain, carriers, nil)
	trust, trustProblem := request.ReadTrust(chain)
	return len(chosen.Choices)+len(chosen.Refusals)+len(trust.Agents) > 0 || trustProblem != nil || asksForCrashFiles(chain)
}

func asksForCrashFiles(chain request.Chain) bool {
	wanted, problem := request.ReadCrashFiles(chain)
	return wanted.Bytes > 0 || problem != nil
}

// Served reports whether a stored pod's annotations show that it got all that it asks for.
func Served(pod metav1.Object, chain request.Chain, carriers []v1alpha1.AgentCarrier) bool {
	if asksForCrashFiles(chain) {
		return false
	}
	chosen := plan.Choose(pod, chain, carriers, nil)
	_, problem := request.Read(chain)
	trust, trustProblem := request.ReadTrust(chain)
	lacks := func(key string) bool { return pod.GetAnnotations()[key] == "" }
	return problem == nil && trustProblem == nil && len(chosen.Refusals) == 0 &&
		!slices.ContainsFunc(chosen.Choices, func(choice plan.Choice) bool { return lacks(podstatus.Key(choice.Carrier.Name)) }) &&
		!slices.ContainsFunc(trust.Agents, func(name string) bool { return lacks(v1alpha1.TrustedAnnotationPrefix + name) })
}

// Admit works out the change to a pod.
func Admit(ctx context.Context, in Input) Outcome {
	var out Outcome
	if !plan.IsSystemNamespace(in.Pod.Namespace) {
		in.Pod, out.Operations = patch.Undo(in.Pod)
		in.Pod = out.crashFiles(in.Pod, in.Chain)
	}
	out.Plan = plan.Make(in.Pod, look.FactsOf(in.Pod), in.Chain, in.Carriers, in.Report)
	for _, refusal := range out.Plan.Refusals {
		// A namespace's annotation and a rule also reach pods that were never meant.
		if !out.Plan.For(refusal.Agent).Blanket() || !reason.NoJVM.Is(refusal.Problem) {
			out.refuse(refusal.Problem)
		}
	}
	// OLM sets the webhook's selector itself, and does not leave these out.
	if plan.IsSystemNamespace(in.Pod.Namespace) {
		if len(out.Plan.Agents) > 0 && out.Plan.Request.Mode != request.ModeLive {
			out.refuse(reason.SystemNamespace.With("namespace %s belongs to the platform", in.Pod.Namespace))
		}
		return out
	}
	change := patch.New(in.Pod)
	out.refuse(change.Inject(out.atStart(), in.LimitRanges, in.Options))
	injects := len(change.Operations) > 0
	out.refuse(change.Withheld)
	out.trust(ctx, in, change)
	if problem := change.Fits(); problem != nil {
		out.refuse(problem)
		return out
	}
	out.Operations, out.Warnings = append(out.Operations, change.Operations...), change.Warnings
	out.Injects = injects
	out.ImageVolumes, out.VariableFile, out.Withheld = change.ImageVolumes, change.VariableFile, change.Withheld != nil
	return out
}

// atStart is the plan without the agents that would keep the pod from starting.
func (o *Outcome) atStart() plan.Plan {
	planned := o.Plan
	planned.Agents = nil
	for _, agent := range o.Plan.Agents {
		if obstacle := cmp.Or(agent.NotAtStart, agent.Unfit); obstacle == nil {
			planned.Agents = append(planned.Agents, agent)
		} else if agent.Request.Mode != request.ModeLive {
			o.refuse(obstacle)
		}
	}
	return planned
}

func (o *Outcome) refuse(problem *reason.Problem) {
	if problem != nil && !slices.ContainsFunc(o.Problems, func(p *reason.Problem) bool { return *p == *problem }) {
		o.Problems = append(o.Problems, problem)
	}
}

func (o *Outcome) trust(ctx context.Context, in Input, change *patch.Patch) {
	if _, ours := in.Pod.Labels[v1alpha1.LabelComponent]; ours {
		return
	}
	wanted, problem := request.ReadTrust(in.Chain)
	if o.refuse(problem); len(wanted.Agents) == 0 {
		return
	}
	agents, err := in.Agents(ctx)
	if err != nil {
		o.refuse(reason.Of(err))
		return
	}
	for _, name := range wanted.Agents {
		i := slices.IndexFunc(agents, func(agent v1alpha1.JavaAgent) bool { return agent.Name == name })
		if i < 0 {
			o.refuse(reason.UnknownTrust.With("%s is %.80q, and namespace %s has no such JavaAgent", v1alpha1.AnnotationTrustAgents, name, in.Pod.Namespace))
			continue
		}
		containers, problem := plan.Containers(in.Pod, serverContainers(in.Pod, wanted, &agents[i]))
		if problem == nil {
			problem = change.Trust(&agents[i], containers)
		}
		o.refuse(problem)
	}
}

// serverContainers falls back on the container that the JavaAgent names, or one named after its preset.
func serverContainers(pod *corev1.Pod, wanted request.Trust, agent *v1alpha1.JavaAgent) []string {
	if len(wanted.Containers) > 0 {
		return wanted.Containers
	}
	name := agent.Spec.Preset
	if ref := agent.Spec.Server.WorkloadRef; ref != nil && ref.Container != "" {
		name = ref.Container
	}
	if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		return []string{name}
	}
	return nil
}
