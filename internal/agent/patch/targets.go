package patch

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// target is one of the app's containers with its agents.
type target struct {
	*corev1.Container
	known  look.Known
	image  look.Image
	agents []settings.Agent
	// launched says that an agent is to start with the JVM, and not only to be mounted. startFactor is the largest of those agents'.
	launched    bool
	startFactor int32
	// withheld says that the container gets no agent at start, and is only inspected.
	withheld bool
	options  optionsEdit
	// env holds the agents' variables that the app is not known to have.
	env []corev1.EnvVar
	// file, if set, holds variables in place of env, and of options too if it has an OptionIn.
	file *settings.VariableFile
	// own holds the launcher's.
	own    []corev1.EnvVar
	mounts []corev1.VolumeMount
}

// regroup turns the plan's agents into containers.
func (p *Patch) regroup(planned plan.Plan) (targets []target) {
	for _, agent := range planned.Agents {
		for _, one := range agent.Targets {
			i := slices.IndexFunc(targets, func(t target) bool { return t.Name == one.Container })
			if i < 0 {
				i = len(targets)
				targets = append(targets, target{Container: p.container(one.Container), known: one.Known, mounts: []corev1.VolumeMount{sharedMount}})
			}
			targets[i].addAgent(agent, one.Settings)
		}
	}
	return targets
}

func (t *target) addAgent(agent plan.Agent, own settings.Agent) {
	own.MainClass = cmp.Or(own.MainClass, t.known.Server())
	own.FilesOnly = agent.Request.Mode == request.ModeMount
	own.AppMemoryBytes = t.known.OutsideHeap()
	t.agents = append(t.agents, own)
	if !own.FilesOnly {
		t.launched, t.startFactor = true, max(t.startFactor, agent.StartFactor)
	}
	for _, variable := range agent.Env {
		added := slices.ContainsFunc(t.env, func(other corev1.EnvVar) bool { return other.Name == variable.Name })
		if !added && lastEntry(t.Container, variable.Name) < 0 && !t.known.Has(variable.Name) {
			t.env = append(t.env, optional(variable))
		}
	}
}

// chooseVariables says how a container gets its -javaagent option and its agents' variables. File is nil where they cannot come from one.
func (p *Patch) chooseVariables(t *target, named string, file *v1alpha1.VariableFileCheck, fallback fallback, options Options) *reason.Problem {
	if problem := otherInjector(t.Container); problem != nil && t.launched {
		return problem
	}
	problem := t.editOptions(named)
	if problem != nil || t.needsLook() {
		t.learn(options, fallback)
		problem = t.editOptions(named)
		if file != nil && t.useFile(named, file.Unquoted) && len(t.file.OptionIn) > 0 {
			t.options, problem = optionsEdit{}, nil
		}
	}
	addsNamed := t.launched && named != "" && lastEntry(t.Container, named) < 0
	if problem != nil || !addsNamed {
		return problem
	}
	if fallback == trust && t.file == nil && len(t.EnvFrom) > 0 {
		return reason.OptionsUnsafe.With("in container %s, envFrom may set %s, which a new entry would replace", t.Name, named)
	}
	if named != jvmopts.ToolOptions && named != jvmopts.JavaOptions {
		p.Warnings = append(p.Warnings, reason.VariableWasUnset.With("container %s gets %s with -javaagent alone", t.Name, named))
	}
	return nil
}

func (t *target) editOptions(named string) (problem *reason.Problem) {
	if t.launched {
		t.options, problem = editOptions(t.Container, t.known, named, settings.JavaOption(t.Name))
	}
	return problem
}
