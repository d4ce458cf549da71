// Package view is what the attacher knows of one pod and one agent at one moment. Packages guard and decide draw their conclusions from it.
package view

import (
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
	"remora.dev/remora/internal/reason"
)

const (
	// Grace is how long a JVM, or an agent's sign of life, may take to appear before that is a failure.
	Grace = 30 * time.Second
	// RetryWindow is how long Remora goes on checking for it.
	RetryWindow = 10 * time.Minute
)

// IsOneOf reports whether a code is that of one of the reasons.
func IsOneOf(code string, reasons ...reason.Reason) bool {
	return slices.ContainsFunc(reasons, func(r reason.Reason) bool { return r.Code == code })
}

// View is all that is known of one pod and our agent at one moment.
type View struct {
	Now time.Time
	// Pod is trimmed, and Facts has what a plan needs of the rest.
	Pod   *corev1.Pod
	Facts look.Facts
	// Carrier has the revision that the pod is to get as its Status.Checked.
	Carrier *v1alpha1.AgentCarrier
	Status  podstatus.Status

	Plan     plan.Plan
	Request  request.Request
	Workload request.Source
	// Agent or Refusal is set for a pod that asks for our agent.
	Agent   *plan.Agent
	Refusal *reason.Problem
	// MainClass and Reloads are also known for a pod that has the agent and no plan.
	MainClass string
	Reloads   bool

	TLS, Credentials *corev1.Secret
	// NoFiles says why the attacher lacks the agent's files, or is nil.
	NoFiles *reason.Problem
	// FindingsRecorded says that what the pod's inspecting init containers found is in the workload's report.
	FindingsRecorded bool
}

// New plans for a pod. The first carrier is ours.
func New(pod *corev1.Pod, facts look.Facts, chain request.Chain, carriers []v1alpha1.AgentCarrier, report *v1alpha1.JVMReport, now time.Time) *View {
	p := plan.Make(pod, facts, chain, carriers, report)
	v := &View{Now: now, Plan: p, Pod: pod, Facts: facts, Carrier: &carriers[0], Request: p.For(carriers[0].Name), Workload: chain.Workload()}
	if choice := p.Choice(v.Name()); choice != nil && choice.Carrier.Status.Checked != nil {
		v.Carrier = choice.Carrier
	}
	v.Status, _ = podstatus.Get(pod.Annotations, v.Name())
	if i := slices.IndexFunc(p.Agents, func(agent plan.Agent) bool { return agent.Carrier.Name == v.Name() }); i >= 0 {
		v.Agent = &p.Agents[i]
	}
	if i := slices.IndexFunc(p.Refusals, func(refusal plan.Refusal) bool { return refusal.Agent == v.Name() }); i >= 0 {
		v.Refusal = p.Refusals[i].Problem
	}
	mainClass, _, _ := chain.Nearest(v1alpha1.AnnotationMainClass)
	v.MainClass = strings.TrimSpace(mainClass)
	if v.Labelled() {
		resolved, err := preset.Resolve(v.Carrier.Offered(), preset.Features{TLS: true})
		v.Reloads = err == nil && ptr.Deref(resolved.ReloadsCertificates, false)
	}
	return v
}

// Name is the agent's name.
func (v *View) Name() string { return v.Carrier.Name }

// Asks reports whether the pod asks for the agent, whether or not it gets it.
func (v *View) Asks() bool { return v.Agent != nil || v.Refusal != nil }

// Stopped reports whether the attacher may neither attach nor inspect, because the agent is paused.
func (v *View) Stopped() bool { return v.Carrier.IsPaused() }

// GuardOnly reports whether the attacher may not exec in the namespace.
func (v *View) GuardOnly() bool { return v.Carrier.Status.StartOnly }

// Labelled reports whether the pod was given, or is being given, a certificate.
func (v *View) Labelled() bool { return v.Pod.Labels[v1alpha1.TLSLabelPrefix+v.Name()] == "true" }

// AtStart reports whether the webhook gave the pod the agent.
func (v *View) AtStart() bool {
	return v.Status.AtStart || v.Status.State == podstatus.Injected || patch.HasSwitch(v.Pod, v.Name())
}

// Injected reports whether a container's JVM is started with the agent.
func (v *View) Injected(container string) bool {
	c := look.Container(v.Pod, container)
	if !v.AtStart() || !patch.HasFiles(c) || patch.IsOurs(c) {
		return false
	}
	if len(v.Status.Only) > 0 && !slices.Contains(v.Status.Only, container) {
		return false
	}
	findings, _ := v.Findings(container)
	return !findings.NoOption
}

// Known is what is on record about a container.
func (v *View) Known(container string) look.Known {
	return look.KnownOf(v.Plan.Report, v.Pod, v.Facts.Container(container), v.Request.Resume)
}

// Target is what the plan gives a container, or nil.
func (v *View) Target(container string) *plan.Target {
	if v.Agent == nil {
		return nil
	}
	if i := slices.IndexFunc(v.Agent.Targets, func(t plan.Target) bool { return t.Container == container }); i >= 0 {
		return &v.Agent.Targets[i]
	}
	return nil
}

// Containers lists those that should have the agent or may have it, in the pod's order.
func (v *View) Containers() []string {
	var list []string
	for _, container := range slices.Concat(v.Pod.Spec.Containers, v.Pod.Spec.InitContainers) {
		name := container.Name
		if _, known := v.Status.Containers[name]; known || v.Target(name) != nil || v.Injected(name) {
			list = append(list, name)
		}
	}
	return list
}
