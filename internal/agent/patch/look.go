package patch

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
)

// LookContainer names the init container that looks at a container's image and variables.
func LookContainer(container string) string { return names.Label("remora-look-" + container) }

// Variables names those that a plan may add to a container, and so has to know about.
func Variables(asked request.Request, agents ...plan.Agent) []string {
	all := []string{toolOptions, javaOptions, asked.OptionsVar}
	for _, agent := range agents {
		for _, variable := range agent.Env {
			all = append(all, variable.Name)
		}
	}
	return request.List(strings.Join(all, ","))
}

// guarded reports whether an attacher will read what a look finds.
func guarded(planned plan.Plan) bool {
	return slices.ContainsFunc(planned.Agents, func(agent plan.Agent) bool { return ptr.Deref(agent.Carrier.Spec.Attacher.Enabled, true) })
}

// holds reports whether a pod that a look finds harmed is replaced before its app starts.
func (p *Patch) holds(planned plan.Plan) bool {
	return guarded(planned) && podstatus.Replaceable(p.pod)
}

// added names the variables that the container's spec gains.
func (t *target) added() (added []string) {
	for _, variable := range append(slices.Clip(t.env), t.options.variable) {
		if variable.Name != "" && lastEntry(t.Container, variable.Name) < 0 {
			added = append(added, variable.Name)
		}
	}
	return added
}

func (t *target) refers() bool {
	return strings.HasPrefix(t.options.variable.Value, reference(javaOptions))
}

// needsLook is true until the image is known, and whenever the image or a variable may have changed behind an unchanged spec.
func (t *target) needsLook() bool {
	added := t.added()
	if !t.launched && len(added) == 0 {
		return false
	}
	return len(t.known.Sets)+len(t.known.Lacks) == 0 || len(t.EnvFrom) > 0 || t.ImagePullPolicy == corev1.PullAlways || t.refers() ||
		slices.ContainsFunc(added, func(name string) bool { return !t.known.Misses(name) })
}

// look runs the helper in the app's image, with the app's variables as they were.
func (t *target) look(sandbox Sandbox, planned plan.Plan, hold bool) corev1.Container {
	args := []string{"look", "--added=" + strings.Join(t.added(), ",")}
	if hold {
		args = append(args, "--hold")
	}
	if !t.launched {
		args = append(args, "--mount")
	}
	if t.refers() {
		args = append(args, "--appended="+settings.JavaOption(t.Name))
	}
	container := sandbox.InCarrier(LookContainer(t.Name), t.Image, slices.Concat(args, []string{"--"}, Variables(planned.Request, planned.Agents...))...)
	container.ImagePullPolicy, container.EnvFrom = t.ImagePullPolicy, t.EnvFrom
	for _, variable := range t.Env {
		source := variable.ValueFrom
		if (jvmopts.HoldsOptions(variable.Name) || variable.Name == "PATH") && (source == nil || source.ConfigMapKeyRef != nil || source.SecretKeyRef != nil) {
			container.Env = append(container.Env, variable)
		}
	}
	return container
}
