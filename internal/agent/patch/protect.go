package patch

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// A variable in a pod's spec hides one of the same name in the image or in envFrom, and admission sees neither. This file keeps
// the app's own. Where it can, it has the inspecting init container write Remora's variables to a file. For the rest there is a fallback.

// fallback is what becomes of a pod whose variables have to be in its spec.
type fallback int

const (
	// block has the inspecting init container fail if the app would be harmed. Remora then replaces the pod.
	block fallback = iota
	// withhold adds no variable until the image is known to lack it.
	withhold
	// trust adds the variables unchecked, since nothing would ever inspect the image.
	trust
)

func (p *Patch) fallbackFor(planned plan.Plan, options Options) fallback {
	bound := slices.ContainsFunc(planned.Agents, func(agent plan.Agent) bool { return agent.Carrier.Status.AttacherBound })
	running := bound && options.Running
	switch {
	case !guarded(planned):
		return trust
	case podstatus.Replaceable(p.pod) && (running || options.Preview):
		return block
	case options.Preview:
		return trust
	}
	return withhold
}

// guarded reports whether the attacher will read what an inspection finds.
func guarded(planned plan.Plan) bool {
	return slices.ContainsFunc(planned.Agents, func(agent plan.Agent) bool { return ptr.Deref(agent.Carrier.Spec.Attacher.Enabled, true) })
}

// useFile has the container's variables come from a file, and reports whether they can. Named is the variable that the user chose
// for -javaagent, or "".
func (t *target) useFile(named string, unquoted bool) bool {
	file := &settings.VariableFile{Container: t.Name, Unquoted: unquoted}
	for _, variable := range t.env {
		if variable.ValueFrom != nil || !settings.FitsFile(variable.Name, variable.Value) {
			return false
		}
		if file.Values == nil {
			file.Values = map[string]string{}
		}
		file.Values[variable.Name] = variable.Value
	}
	if t.launched {
		file.OptionIn = t.freeVariables(named)
	}
	if len(file.Values)+len(file.OptionIn) == 0 {
		return false
	}
	t.file, t.env = file, nil
	return true
}

// freeVariables lists those that may take -javaagent as their only value, the best first.
func (t *target) freeVariables(named string) []string {
	names := []string{javaOptions, toolOptions}
	if named != "" {
		names = []string{named}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return lastEntry(t.Container, name) >= 0 || t.known.Has(name) || !settings.FitsFile(name, settings.JavaOption(t.Name))
	})
}

// fileVariables are the entries by which the container reads its file. They are optional, so one that is not in it hides nothing.
func (t *target) fileVariables(imageVolumes bool) (variables []corev1.EnvVar) {
	if t.file == nil {
		return nil
	}
	volume, path := VolumeName, strings.TrimPrefix(settings.HomesDir, settings.Dir+"/")+"/"+settings.VariableFileName(t.Name)
	if imageVolumes {
		volume, path = homesVolume, settings.VariableFileName(t.Name)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(t.file.Values)), t.file.OptionIn) {
		variables = append(variables, FromFile(name, volume, path))
	}
	return variables
}

// FromFile is a variable that the kubelet reads from a file of an emptyDir, if the file has it.
func FromFile(name, volume, path string) corev1.EnvVar {
	selector := &corev1.FileKeySelector{VolumeName: volume, Path: path, Key: name, Optional: ptr.To(true)}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FileKeyRef: selector}}
}

func isFromOurFile(variable corev1.EnvVar) bool {
	source := variable.ValueFrom
	return source != nil && source.FileKeyRef != nil && isInjectedVolume(source.FileKeyRef.VolumeName)
}

// mayMove reports whether the container may run another image than the last one of the same name.
func mayMove(container *corev1.Container) bool {
	return container.ImagePullPolicy == corev1.PullAlways && !images.HasDigest(container.Image)
}

// learn adds what the namespace knows of the container's image. Nothing would catch a mistake in a pod that cannot be blocked, so
// that counts only on findings that still hold: those for today's versions of the envFrom sources, and none for a tag that may have moved.
func (t *target) learn(options Options, fallback fallback) {
	versionsMatter := len(t.EnvFrom) > 0
	if options.Images == nil || fallback == trust {
		return
	}
	if fallback == block && versionsMatter {
		return
	}
	t.image = options.Images(t.Container)
	if fallback == block {
		return
	}
	if versionsMatter {
		t.known.Lacks = nil
	}
	t.known.Sets = slices.Concat(t.known.Sets, t.image.Sets)
	t.known.Lacks = slices.Concat(t.known.Lacks, t.image.Lacks)
	t.known.Inspected = t.known.Inspected || t.image.Inspected
	t.env = slices.DeleteFunc(t.env, func(variable corev1.EnvVar) bool { return t.known.Has(variable.Name) })
}

// unproven says why the container's new variables might harm the app, or returns nil.
func (t *target) unproven() *reason.Problem {
	inSpec := t.options.variable.Name != ""
	if problem := t.image.Incompatible(); problem != nil && inSpec {
		return &reason.Problem{Code: problem.Code, Detail: "in container " + t.Name + ", " + problem.Detail}
	}
	for _, name := range t.added() {
		if mayMove(t.Container) {
			return reason.ImageNotInspected.With("container %s has imagePullPolicy: Always, so its image may set %s at any start", t.Name, name)
		}
		if !t.known.Misses(name) {
			return reason.ImageNotInspected.With("container %s may have its own %s, from its image or envFrom", t.Name, name)
		}
	}
	if inSpec && !t.known.Inspected {
		return reason.ImageNotInspected.With("the image of container %s may have a JVM that does not start with -javaagent", t.Name)
	}
	return nil
}

// AlwaysWithheld reports whether a pod started without its agents for a cause that its replacement would meet too.
func AlwaysWithheld(pod *corev1.Pod) bool {
	return wasWithheld(pod) != nil && !podstatus.Replaceable(pod) && anyContainer(pod, func(c corev1.Container) bool {
		return HasFiles(&c) && mayMove(&c) && lastEntry(&c, toolOptions) < 0
	})
}

// inspectOnly takes the agents and their variables from a container, which then only has its image inspected. Files that were asked
// for stay, since the app's own option may name them.
func (t *target) inspectOnly() {
	t.agents = slices.DeleteFunc(t.agents, func(agent settings.Agent) bool { return !agent.FilesOnly })
	t.launched, t.withheld = false, true
	t.options, t.env, t.file = optionsEdit{}, nil, nil
}
