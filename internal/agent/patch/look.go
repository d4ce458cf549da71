package patch

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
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
	mayHaveChanged := len(t.EnvFrom) > 0 || t.ImagePullPolicy == corev1.PullAlways || t.refers()
	return mayHaveChanged || !t.known.Inspected || slices.ContainsFunc(added, func(name string) bool { return !t.known.Misses(name) })
}

// lookAt runs the helper in the app's image, with the app's variables as they were.
func (p *Patch) lookAt(t *target, sandbox Sandbox, in injection) corev1.Container {
	args := []string{"look", "--added=" + strings.Join(t.added(), ",")}
	if in.fallback == block {
		args = append(args, "--hold")
	}
	if !t.launched && !t.withheld {
		args = append(args, "--mount")
	}
	if t.refers() {
		args = append(args, "--appended="+settings.JavaOption(t.Name))
	}
	container := sandbox.InCarrier(LookContainer(t.Name), t.Image, slices.Concat(args, []string{"--"}, Variables(in.asked.Request, in.asked.Agents...))...)
	container.ImagePullPolicy, container.EnvFrom = t.ImagePullPolicy, t.EnvFrom
	for _, variable := range t.Env {
		source := variable.ValueFrom
		if (jvmopts.HoldsOptions(variable.Name) || variable.Name == "PATH") && (source == nil || source.ConfigMapKeyRef != nil || source.SecretKeyRef != nil) {
			container.Env = append(container.Env, variable)
		}
	}
	if t.file != nil {
		text, _ := json.Marshal(t.file) //nolint:errchkjson // Strings always encode.
		container.Env = append(container.Env, corev1.EnvVar{Name: settings.EnvVariableFile, Value: string(text)})
	}
	if t.file != nil && p.ImageVolumes {
		container.VolumeMounts = append(container.VolumeMounts, homesMount)
	}
	if t.withheld {
		container.Env = append(container.Env, corev1.EnvVar{Name: envWithheld, Value: p.Withheld.Code + " " + p.Withheld.Clipped().Detail})
	}
	return container
}

// envWithheld is a variable of a look's container that says why the pod starts without its agents, as "REASON DETAIL".
const envWithheld = "REMORA_WITHHELD"

// wasWithheld is the Withheld of the patch that a stored pod got.
func wasWithheld(pod *corev1.Pod) *reason.Problem {
	for _, container := range pod.Spec.InitContainers {
		if i := lastEntry(&container, envWithheld); i >= 0 && IsOurs(&container) {
			code, detail, _ := strings.Cut(container.Env[i].Value, " ")
			if declared, found := reason.Find(code); found {
				return declared.With("%s", detail)
			}
		}
	}
	return nil
}
