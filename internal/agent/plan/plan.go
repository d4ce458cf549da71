// Package plan decides what a pod gets. It is pure: the webhook and the attacher carry out the same plan.
package plan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Plan is what one pod gets, and what it was refused. Both are empty for a pod that asks for nothing.
type Plan struct {
	// Request is what the annotations ask for, or if that is nothing, the first rule. For gives each agent's.
	Request  request.Request
	Workload request.Source
	Choices  []Choice
	Agents   []Agent
	Refusals []Refusal
	// Report is what is on record for the pod.
	Report v1alpha1.JVMReportStatus

	// settingsBytes is the size of the settings of Agents.
	settingsBytes int
}

// Refusal says why a pod does not get an agent.
type Refusal struct {
	// Agent is empty when the request names no agent that could be told.
	Agent string
	*reason.Problem
}

// Agent is one agent for one pod.
type Agent struct {
	// Carrier has passed its check: Status.Checked is set.
	Carrier *v1alpha1.AgentCarrier
	Request request.Request
	Targets []Target
	// Got is for the status of a pod that gets the agent.
	Got podstatus.Got
	// Env is for containers that have not started yet.
	Env []corev1.EnvVar
	// NotLive says why a running JVM cannot get the agent. It is nil when it can.
	NotLive *reason.Problem
	// NotAtStart says the same of a pod that has not started yet.
	NotAtStart *reason.Problem
	// Unfit says why the agent would harm the pod at start, however often it is restarted.
	Unfit *reason.Problem
	// ReloadsCertificates says whether the agent reads renewed certificates.
	ReloadsCertificates bool
	// StartFactor is how many times as long the agent may make a JVM's start.
	StartFactor int32
}

const defaultStartFactor, maxStartFactor = 4, 100

// Target is one container that gets an agent.
type Target struct {
	Container string
	// Port is where the agent listens, or 0.
	Port     int32
	Settings settings.Agent
	Known    look.Known
}

// Make plans for a pod, by its metadata and the facts of its spec. It needs only the AgentCarriers of the pod's namespace, and its workload's report or nil.
// It changes none of its inputs. The pod's Namespace must be set.
func Make(pod metav1.Object, spec look.Facts, chain request.Chain, carriers []v1alpha1.AgentCarrier, report *v1alpha1.JVMReport) Plan {
	if _, ours := pod.GetLabels()[v1alpha1.LabelComponent]; ours {
		return Plan{}
	}
	p := Choose(pod, chain, carriers, report)
	if len(p.Choices) == 0 {
		return p
	}
	ports := declaredPorts(spec)
	for _, choice := range p.Choices {
		var agent Agent
		carrier := choice.Carrier
		containers, podProblem := p.containers(pod, spec, choice.Request)
		refusal := cmp.Or(choice.problem, podProblem, p.held(carrier))
		if stopped := stopped(carrier); refusal == nil && stopped == nil {
			agent, refusal = p.agent(pod, spec, choice, containers, ports)
		} else if refusal == nil {
			// A pause hides no failure, and a paused agent takes no port or room from the others.
			scratch := p
			_, refusal = scratch.agent(pod, spec, choice, containers, maps.Clone(ports))
			refusal = cmp.Or(refusal, stopped)
		}
		if refusal != nil {
			p.Refusals = append(p.Refusals, Refusal{Agent: carrier.Name, Problem: refusal})
			continue
		}
		p.Agents = append(p.Agents, agent)
	}
	return p
}

// held says why a carrier gives nothing to this workload for now.
func (p *Plan) held(carrier *v1alpha1.AgentCarrier) *reason.Problem {
	switch {
	case carrier.Damage.Spec != "":
		return reason.InvalidSpec.With("AgentCarrier %s: %s", carrier.Name, carrier.Damage.Spec)
	case carrier.Status.Checked == nil:
		return cmp.Or(stopped(carrier),
			reason.CarrierNotChecked.With("the image of agent %s has not passed its check in namespace %s", carrier.Name, carrier.Namespace))
	}
	if halt := p.Halt(carrier); halt != nil {
		return reason.Halted.With("agent %s is halted for %s: %s", carrier.Name, halt.Workload, halt.Message)
	}
	// With no pod to switch the agent off in, the guard tries the workload's next ones.
	if trial := p.Trial(carrier.Name); trial.Phase == v1alpha1.TrialOff && trial.Pod == "" {
		return reason.AgentSuspected.With("pods of %s have failed with agent %s, so the next one runs without it", p.Workload, carrier.Name)
	}
	return nil
}

func (p *Plan) known(pod metav1.Object, container look.ContainerFacts) look.Known {
	return look.KnownOf(p.Report, pod, container, p.Request.Resume)
}

func (p *Plan) agent(pod metav1.Object, spec look.Facts, choice Choice, containers []string, ports portSet) (Agent, *reason.Problem) {
	carrier, asked := choice.Carrier, choice.Request
	resolved, err := preset.Resolve(carrier.Offered(), preset.Features{TLS: asked.TLS, Properties: asked.Properties})
	if err != nil {
		return Agent{}, reason.Of(err)
	}
	if problem := cmp.Or(resolved.Refusal, checkEnv(resolved)); problem != nil {
		return Agent{}, problem
	}
	agent := Agent{
		Carrier:             carrier,
		Request:             asked,
		Env:                 resolved.Env,
		Got:                 Offers{}.Got(carrier, asked),
		NotLive:             notLive(carrier, asked.Mode, resolved),
		NotAtStart:          Unavailable(carrier),
		ReloadsCertificates: ptr.Deref(resolved.ReloadsCertificates, false),
		StartFactor:         cmp.Or(resolved.StartFactor, defaultStartFactor),
	}
	size := p.settingsBytes
	for i, container := range containers {
		facts := facts{namespace: pod.GetNamespace(), workload: p.Workload, container: container, carrier: carrier, tls: asked.TLS, annotations: pod.GetAnnotations()}
		// A pod's containers share its ports, so each further container takes the next one.
		if port := p.firstPort(resolved); port != 0 {
			facts.port = port + int32(i)
			if problem := ports.take(facts.port, carrier.Name); problem != nil {
				return Agent{}, problem
			}
		}
		agentSettings, problem := facts.settings(resolved, asked)
		if problem != nil {
			return Agent{}, problem
		}
		if size += sizeOf(agentSettings); size > maxPodSettingsBytes {
			return Agent{}, reason.BadSetting.With("with agent %s the pod's settings are over the limit of %d KiB", carrier.Name, maxPodSettingsBytes>>10)
		}
		agentSettings.Port, agentSettings.Finite = int(facts.port), spec.Container(container).Finite
		target := Target{Container: container, Port: facts.port, Settings: agentSettings, Known: p.known(pod, spec.Container(container))}
		if agent.Targets = append(agent.Targets, target); asked.Mode != request.ModeMount {
			agent.Unfit = cmp.Or(agent.Unfit, p.unfit(spec.Container(container), carrier.Status.Checked, target))
		}
	}
	p.settingsBytes = size
	return agent, nil
}

// firstPort gives the annotation's port to the first agent that listens. Later agents keep their own.
func (p *Plan) firstPort(resolved preset.Resolved) int32 {
	listens := func(a Agent) bool { return a.Targets[0].Port != 0 }
	if p.Request.Port == 0 || slices.ContainsFunc(p.Agents, listens) || (resolved.Port == 0 && !usesPort(resolved)) {
		return resolved.Port
	}
	return p.Request.Port
}

// Unavailable says why a pod that got a carrier's agent at start would be stuck, or returns nil.
func Unavailable(carrier *v1alpha1.AgentCarrier) *reason.Problem {
	if checked := carrier.Status.Checked; checked != nil && checked.Unavailable != "" {
		return reason.ImageUnavailable.With("new pods start without agent %s: %s", carrier.Name, checked.Unavailable)
	}
	return nil
}

// LoadsLive reports whether a running JVM can get one of a carrier's checked revisions, for which the attacher needs its files.
func LoadsLive(carrier *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier) bool {
	one := carrier.Offering(checked)
	resolved, err := preset.Resolve(one.Offered(), preset.Features{})
	return err == nil && notLive(one, "", resolved) == nil
}

func notLive(carrier *v1alpha1.AgentCarrier, mode request.Mode, resolved preset.Resolved) *reason.Problem {
	switch {
	case mode == request.ModeStartup || mode == request.ModeMount:
		return reason.NeedsRestart.With("attach-mode is %s, so only new pods get agent %s", mode, carrier.Name)
	case !ptr.Deref(resolved.Live, true):
		return reason.NeedsRestart.With("agent %s does not support loading into a running JVM", carrier.Name)
	case carrier.Status.Checked.NoAgentClass:
		return reason.NeedsRestart.With("the JAR of agent %s has no Agent-Class, so it cannot load into a running JVM", carrier.Name)
	}
	return nil
}
