package attacher

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// view is all that is known of one pod and our agent at one moment.
type view struct {
	now time.Time
	pod *corev1.Pod
	// carrier has the revision that the pod is to get as its Status.Checked.
	carrier *v1alpha1.AgentCarrier
	status  podstatus.Status

	plan     plan.Plan
	request  request.Request
	workload request.Source
	// agent or refusal is set for a pod that asks for our agent.
	agent   *plan.Agent
	refusal *reason.Problem
	// mainClass and reloads are also known for a pod that has the agent and no plan.
	mainClass string
	reloads   bool

	tls, credentials *corev1.Secret
	// guardOnly and noFiles say what the attacher lacks.
	guardOnly, noFiles bool
	// copy has the files of the carrier's revision, unless noFiles.
	copy   Copy
	memory *retryState
}

// observe returns nil for a pod that is gone or going, and while our files are not the carrier's checked ones.
func (a *attacher) observe(ctx context.Context, name string) (*view, error) {
	pod, carrier := a.pods.get(name).unpack(), a.carriers.get(a.Agent)
	if pod == nil || pod.DeletionTimestamp != nil || !a.servesChecked(carrier) {
		return nil, nil
	}
	chain, err := request.ChainOf(ctx, a.lookup, a.Namespace, pod)
	if err != nil {
		return nil, err
	}
	carriers := []v1alpha1.AgentCarrier{*carrier}
	for _, other := range a.carriers.list() {
		if other.Name != a.Agent {
			carriers = append(carriers, *other)
		}
	}
	// From here on, a change of the report has the pod looked at again.
	memory := a.retryStateOf(pod, chain.Workload())
	v := newView(pod, chain, carriers, a.reports.get(memory.report), time.Now())
	v.memory, v.guardOnly, v.copy = memory, a.GuardOnly, a.copyOf(v.carrier.Status.Checked)
	v.noFiles = v.copy.Content == ""
	v.tls, v.credentials = a.tls.get(names.TLSSecret(a.Agent)), a.credentials.get(names.CredentialsSecret(a.Agent))
	return v, nil
}

func (a *attacher) servesChecked(carrier *v1alpha1.AgentCarrier) bool {
	return carrier != nil && carrier.DeletionTimestamp == nil && carrier.Status.Checked != nil &&
		(len(a.Copies) == 0 || a.copyOf(carrier.Status.Checked).Content != "")
}

func (a *attacher) copyOf(checked *v1alpha1.CheckedCarrier) Copy {
	content := plan.Content(checked)
	if i := slices.IndexFunc(a.Copies, func(c Copy) bool { return c.Content == content }); i >= 0 {
		return a.Copies[i]
	}
	return Copy{}
}

// newView plans for a pod. The first carrier is ours.
func newView(pod *corev1.Pod, chain request.Chain, carriers []v1alpha1.AgentCarrier, report *v1alpha1.JVMReport, now time.Time) *view {
	p := plan.Make(pod, chain, carriers, report)
	v := &view{now: now, plan: p, pod: pod, carrier: &carriers[0], request: p.For(carriers[0].Name), workload: chain.Workload()}
	if choice := p.Choice(v.name()); choice != nil && choice.Carrier.Status.Checked != nil {
		v.carrier = choice.Carrier
	}
	v.status, _ = podstatus.Get(pod.Annotations, v.name())
	if i := slices.IndexFunc(p.Agents, func(agent plan.Agent) bool { return agent.Carrier.Name == v.name() }); i >= 0 {
		v.agent = &p.Agents[i]
	}
	if i := slices.IndexFunc(p.Refusals, func(refusal plan.Refusal) bool { return refusal.Agent == v.name() }); i >= 0 {
		v.refusal = p.Refusals[i].Problem
	}
	if stray := plan.Stray(v.carrier, now); stray != nil && v.agent != nil {
		v.agent, v.refusal = nil, stray
	}
	mainClass, _, _ := chain.Nearest(v1alpha1.AnnotationMainClass)
	v.mainClass = strings.TrimSpace(mainClass)
	if v.labelled() {
		resolved, err := preset.Resolve(v.carrier.Offered(), preset.Features{TLS: true})
		v.reloads = err == nil && ptr.Deref(resolved.ReloadsCertificates, false)
	}
	return v
}

func (v *view) name() string { return v.carrier.Name }

func (v *view) asks() bool { return v.agent != nil || v.refusal != nil }

// stopped reports whether the attacher may neither attach nor look.
func (v *view) stopped() bool { return v.carrier.IsPaused() || plan.Stray(v.carrier, v.now) != nil }

// labelled reports whether the pod was given, or is being given, a certificate.
func (v *view) labelled() bool { return v.pod.Labels[v1alpha1.TLSLabelPrefix+v.name()] == "true" }

func (v *view) atStart() bool {
	return v.status.AtStart || v.status.State == podstatus.Injected || patch.HasSwitch(v.pod, v.name())
}

// injected reports whether a container's JVM is started with the agent.
func (v *view) injected(container string) bool {
	c := look.Container(v.pod, container)
	if !v.atStart() || !patch.HasFiles(c) || patch.IsOurs(c) {
		return false
	}
	if len(v.status.Only) > 0 && !slices.Contains(v.status.Only, container) {
		return false
	}
	findings, _ := v.findings(container)
	return !findings.NoOption
}

func (v *view) known(container string) look.Known {
	return look.KnownOf(v.plan.Report, v.pod, container, v.request.Resume)
}

func (v *view) target(container string) *plan.Target {
	if v.agent == nil {
		return nil
	}
	if i := slices.IndexFunc(v.agent.Targets, func(t plan.Target) bool { return t.Container == container }); i >= 0 {
		return &v.agent.Targets[i]
	}
	return nil
}

// containers lists those that should have the agent or may have it, in the pod's order.
func (v *view) containers() []string {
	var list []string
	for _, container := range slices.Concat(v.pod.Spec.Containers, v.pod.Spec.InitContainers) {
		name := container.Name
		if _, known := v.status.Containers[name]; known || v.target(name) != nil || v.injected(name) {
			list = append(list, name)
		}
	}
	return list
}

// age is how long a running container has run.
func (v *view) age(container string) time.Duration {
	if running := deliver.StatusOf(v.pod, container).State.Running; running != nil {
		return v.now.Sub(running.StartedAt.Time)
	}
	return 0
}

// ended reports whether a container will not run again.
func (v *view) ended(container string) bool {
	if podstatus.Finished(v.pod) {
		return true
	}
	end := deliver.StatusOf(v.pod, container).State.Terminated
	return end != nil && (!v.restarts(container) || v.completed(container, end))
}

// restarts reports whether a container that fails runs again in the same pod.
func (v *view) restarts(container string) bool {
	return v.pod.Spec.RestartPolicy != corev1.RestartPolicyNever || !look.Finite(v.pod, container)
}

// completed reports whether a container ended as it is meant to. A sidecar is ended when its pod's work is done.
func (v *view) completed(container string, end *corev1.ContainerStateTerminated) bool {
	if look.Finite(v.pod, container) {
		return end.ExitCode == 0
	}
	return v.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !slices.ContainsFunc(v.pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated == nil
	})
}

func (v *view) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range v.pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
