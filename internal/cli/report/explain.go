package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// Explanation says why a pod or a workload has or lacks an agent.
type Explanation struct {
	Target    string `json:"target"`
	Namespace string `json:"namespace"`
	// Request says which annotation counts, or how to add one.
	Request string `json:"request"`
	// Rules says what each agent's rules make of the target.
	Rules []string `json:"rules,omitempty"`
	// NewPods says what a workload's next pod gets.
	NewPods []string `json:"newPods,omitempty"`
	// Problems are those of the annotations, of the next pod and of the agents asked for.
	Problems []Finding `json:"problems,omitempty"`
	Pods     []Row     `json:"pods"`
}

// Finding is a problem with its fix.
type Finding struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (r *Reader) get(ctx context.Context, target Target) (*unstructured.Unstructured, error) {
	if !slices.Contains(request.SourceKinds(), target.Kind) {
		return nil, fmt.Errorf("no running pod of namespace %s is owned by %s/%s", r.namespace, target.Kind, target.Name)
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kube.Metadata(target.Kind).GroupVersionKind())
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: target.Name}, object); err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", r.namespace, err)
	}
	return object, nil
}

// podOf returns the next pod that a workload would create. For a pod, and an owner with no template that Remora can read, it returns
// one that exists, which has a UID.
func (r *Reader) podOf(ctx context.Context, target Target) (pod *corev1.Pod, chain request.Chain, err error) {
	object, unread := r.get(ctx, target)
	fields, found := map[string]any(nil), false
	if unread == nil {
		if fields, found = object.Object, true; target.Kind != request.KindPod {
			fields, found, _ = unstructured.NestedMap(fields, request.TemplatePath(target.Kind)...)
		}
	}
	if !found {
		err = r.eachPod(ctx, target, func(one *corev1.Pod, its request.Chain) { pod, chain = one, its })
		if err == nil && pod == nil {
			err = fmt.Errorf("%s/%s has no pod template, and no running pod", target.Kind, target.Name)
		}
		return pod, chain, err
	}
	pod = &corev1.Pod{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, pod); err != nil {
		return nil, nil, err
	}
	pod.Namespace = r.namespace
	if target.Kind == request.KindPod {
		chain, err = request.ChainOf(ctx, r.lookup, r.namespace, pod)
		return pod, chain, err
	}
	pod.OwnerReferences = request.TemplateOwner(target.Kind)
	job, _, _ := unstructured.NestedStringMap(object.Object, "spec", "jobTemplate", "metadata", "annotations")
	chain, err = request.TemplateChain(ctx, r.lookup, target.Kind, object, pod, job)
	return pod, chain, err
}

// Explain reasons about a target as the webhook and the attacher do.
func (r *Reader) Explain(ctx context.Context, target Target) (*Explanation, error) {
	if target.is(v1alpha1.KindJavaAgent, target.Name) {
		return r.explainAgent(ctx, target.Name)
	}
	pod, chain, err := r.podOf(ctx, target)
	if err != nil {
		return nil, err
	}
	carriers := r.carriers[r.namespace]
	out := admission.Admit(ctx, admission.Input{
		Pod: pod, Chain: chain, Carriers: carriers, Report: r.report(r.namespace, chain), Agents: kube.AgentsIn(r.client, r.namespace),
		Options: patch.Options{Running: true, Images: kube.Images(ctx, r.client, r.client, chain, carriers)},
	})
	e := &Explanation{Target: strings.ToLower(target.Kind) + "/" + target.Name, Namespace: r.namespace}
	e.Request, e.Rules = e.describe(out.Plan, chain, pod.UID == "", carriers), plan.DescribeRules(pod.Namespace, chain, carriers)
	for _, source := range chain {
		e.add(append(request.Misplaced(source), request.Misspelt(source))...)
	}
	if problem := r.unwatched(ctx, carriers); problem != nil {
		e.add(problem)
		out = admission.Outcome{}
	}
	if pod.UID == "" {
		e.add(slices.Concat(out.Problems, out.Warnings)...)
		e.NewPods = newPods(out)
	}
	for _, choice := range out.Plan.Choices {
		carrier := choice.Carrier
		for _, condition := range carrier.Status.Conditions {
			if condition.Status == metav1.ConditionFalse && condition.Type != v1alpha1.ConditionReady {
				e.Problems = append(e.Problems, Finding{condition.Reason, "AgentCarrier " + carrier.Name + ": " + condition.Message})
			}
		}
	}
	e.Pods, err = r.Status(ctx, target)
	return e, err
}

func (e *Explanation) add(problems ...*reason.Problem) {
	for _, problem := range problems {
		if problem != nil {
			e.Problems = append(e.Problems, Finding{problem.Code, problem.Error()})
		}
	}
}

func (e *Explanation) describe(planned plan.Plan, chain request.Chain, template bool, carriers []v1alpha1.AgentCarrier) string {
	value, from, found := chain.Nearest(v1alpha1.AnnotationInjectAgent)
	if found {
		where := from.String()
		if from.Kind == request.KindPod && template {
			where = "the pod template"
		}
		text := fmt.Sprintf("%s=%s on %s is the nearest annotation.", v1alpha1.AnnotationInjectAgent, strings.TrimSpace(value), where)
		if !planned.Request.Wanted() && len(planned.Refusals) == 0 {
			text += " It turns the agent off: change or remove it to get one."
		}
		return text
	}
	if len(planned.Choices) > 0 {
		return "No annotation asks for an agent."
	}
	on := chain.Workload()
	if _, known := request.Workloads[on.Kind]; !known {
		on = chain[0]
	}
	text := fmt.Sprintf("Nothing asks for an agent. To get one: kubectl annotate -n %s %s/%s %s=true --field-manager=remora",
		e.Namespace, strings.ToLower(on.Kind), on.Name, v1alpha1.AnnotationInjectAgent)
	if len(carriers) == 0 {
		e.add(reason.UnknownAgent.With("namespace %s has no agent", e.Namespace))
	}
	return text
}

func newPods(out admission.Outcome) []string {
	var lines []string
	for _, agent := range out.Plan.Agents {
		untouched := !out.Injects || (out.Withheld && agent.Request.Mode != request.ModeMount)
		how := "at start"
		refused := agent.NotAtStart != nil || agent.Unfit != nil
		passedOver := untouched || refused || agent.Request.Mode == request.ModeLive
		switch {
		case passedOver && agent.NotLive != nil:
			continue
		case passedOver:
			how = "live, once they run"
		case agent.Request.Mode == request.ModeMount:
			how = "as files only"
		}
		var containers []string
		for _, target := range agent.Targets {
			containers = append(containers, target.Container)
		}
		lines = append(lines, fmt.Sprintf("get agent %s (%s) in container %s, %s",
			agent.Carrier.Name, agent.Carrier.Status.Checked.Image, strings.Join(containers, ", "), how))
	}
	if len(lines) == 0 {
		return []string{"get no agent"}
	}
	return lines
}
