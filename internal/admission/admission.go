// Package admission says what happens to a new pod. The webhook and `remora inject` share it.
package admission

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/patch"
	"remora.dev/remora/internal/pki"
	"remora.dev/remora/internal/plan"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/request"
)

// Input is a new pod and what its namespace holds.
type Input struct {
	Pod      *corev1.Pod
	Chain    request.Chain
	Carriers []v1alpha1.AgentCarrier
	// Agents returns the JavaAgents of the pod's namespace. It is called only for trust-agents.
	Agents  func(ctx context.Context) ([]v1alpha1.JavaAgent, error)
	Options patch.Options
}

// AgentsIn returns an Input's Agents for a cluster.
func AgentsIn(reader client.Reader, namespace string) func(context.Context) ([]v1alpha1.JavaAgent, error) {
	return func(ctx context.Context) ([]v1alpha1.JavaAgent, error) {
		var list v1alpha1.JavaAgentList
		err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
		return list.Items, err
	}
}

// Outcome is the change to a pod, and what it asked for in vain.
type Outcome struct {
	Operations []patch.Operation
	Problems   []*reason.Problem
	Plan       plan.Plan
}

// Asks reports whether a pod needs a look at its spec.
func Asks(chain request.Chain) bool {
	asked, problem := request.Read(chain)
	return asked.Wanted() || problem != nil || len(trusted(chain)) > 0
}

// Admit works out the change to a pod.
func Admit(ctx context.Context, in Input) Outcome {
	out := Outcome{Plan: plan.Make(in.Pod, in.Chain, in.Carriers)}
	for _, refusal := range out.Plan.Refusals {
		out.refuse(refusal.Problem)
	}
	if IsSystem(in.Pod.Namespace) {
		if len(out.Plan.Agents) > 0 && out.Plan.Request.Mode != request.ModeLive {
			out.refuse(reason.SystemNamespace.With("namespace %s belongs to the platform", in.Pod.Namespace))
		}
		return out
	}
	change := patch.New(in.Pod)
	out.refuse(change.Inject(out.Plan, in.Options))
	out.trust(ctx, in, change)
	out.Operations = change.Operations
	return out
}

func (o *Outcome) refuse(problem *reason.Problem) {
	if problem != nil && !slices.ContainsFunc(o.Problems, func(p *reason.Problem) bool { return *p == *problem }) {
		o.Problems = append(o.Problems, problem)
	}
}

// IsSystem reports whether a namespace is the platform's. OLM sets the webhook's selector itself, and does not
// leave these out.
func IsSystem(namespace string) bool {
	return slices.Contains([]string{"kube-system", "kube-public", "kube-node-lease"}, namespace) || strings.HasPrefix(namespace, "openshift-")
}

func trusted(chain request.Chain) []string {
	value, _, _ := chain.Nearest(v1alpha1.AnnotationTrustAgents)
	if strings.EqualFold(strings.TrimSpace(value), "false") {
		return nil
	}
	return request.List(value)
}

func (o *Outcome) trust(ctx context.Context, in Input, change *patch.Patch) {
	wanted := trusted(in.Chain)
	if _, ours := in.Pod.Labels[v1alpha1.LabelComponent]; ours || len(wanted) == 0 {
		return
	}
	agents, err := in.Agents(ctx)
	if err != nil {
		o.refuse(reason.Of(err))
		return
	}
	for _, name := range wanted {
		agent := findAgent(agents, name)
		if agent == nil {
			o.refuse(reason.UnknownTrust.With("%s is %q, and namespace %s has no such JavaAgent", v1alpha1.AnnotationTrustAgents, name, in.Pod.Namespace))
			continue
		}
		containers, problem := plan.Containers(in.Pod, serverContainers(in, agent))
		if problem == nil {
			volume, mount := pki.ServerMounts(agent)
			problem = change.Trust(agent.Name, containers, volume, mount)
		}
		o.refuse(problem)
	}
}

// findAgent takes true for the oldest, as inject-agent does.
func findAgent(agents []v1alpha1.JavaAgent, name string) *v1alpha1.JavaAgent {
	var found *v1alpha1.JavaAgent
	for i := range agents {
		agent := &agents[i]
		older := found == nil || plan.ByAge(agent, found) < 0
		if agent.Name == name || (strings.EqualFold(name, "true") && older) {
			found = agent
		}
	}
	return found
}

// serverContainers falls back on the container that the JavaAgent names, or one named after its preset.
func serverContainers(in Input, agent *v1alpha1.JavaAgent) []string {
	if value, _, found := in.Chain.Nearest(v1alpha1.AnnotationContainers); found {
		return request.List(value)
	}
	name := agent.Spec.Preset
	if ref := agent.Spec.Server.WorkloadRef; ref != nil && ref.Container != "" {
		name = ref.Container
	}
	if slices.ContainsFunc(in.Pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		return []string{name}
	}
	return nil
}
