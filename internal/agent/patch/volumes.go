package patch

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
)

const (
	homesVolume       = "remora-homes"
	agentVolumePrefix = "remora-image-"
)

var homesMount = corev1.VolumeMount{Name: homesVolume, MountPath: settings.HomesDir}

// AgentImage is the image of the agent with that name.
type AgentImage struct{ Name, Image string }

// ImageVolumes are Remora's image with an emptyDir inside it, and the agents' images, each with its mount.
func ImageVolumes(remora string, agents ...AgentImage) (volumes []corev1.Volume, mounts []corev1.VolumeMount) {
	image := func(name, reference, dir string) {
		source := &corev1.ImageVolumeSource{Reference: reference, PullPolicy: corev1.PullIfNotPresent}
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Image: source}})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
	}
	image(VolumeName, remora, settings.Dir)
	homes := SharedVolume()
	homes.Name = homesVolume
	volumes, mounts = append(volumes, homes), append(mounts, homesMount)
	for _, agent := range agents {
		image(names.Label(agentVolumePrefix+agent.Name), agent.Image, settings.ImageDir(agent.Name))
	}
	return volumes, mounts
}

// HasImageVolumes reports whether a pod was injected that way.
func HasImageVolumes(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == VolumeName && v.Image != nil })
}

// MountedJAR is where a checked agent's JAR and its directory are, in a container that mounts its image.
func MountedJAR(agent string, checked *v1alpha1.CheckedCarrier) (jar, dir string) {
	dir = path.Join(settings.ImageDir(agent), checked.Root)
	return path.Join(dir, checked.JAR), dir
}

// mountable reports whether an agent can do without an init container, which would lay out files or make a link.
func mountable(agent plan.Agent) bool {
	checked, own := agent.Carrier.Status.Checked, agent.Targets[0].Settings
	return checked.Mountable() && len(checked.Files)+len(own.Files) == 0 && agent.Request.Mode != request.ModeMount
}

// mountImages gives the agents by image volumes. It changes nothing and returns false if one of them needs an init container.
func (a *additions) mountImages(planned plan.Plan, targets []target, remora string) bool {
	var images []AgentImage
	for _, agent := range planned.Agents {
		if images = append(images, AgentImage{Name: agent.Carrier.Name, Image: agent.Carrier.Status.Checked.Pinned}); !mountable(agent) {
			return false
		}
	}
	values := make([]string, len(targets))
	for i, t := range targets {
		var content []byte
		for _, agent := range t.agents {
			if launch.Validate(agent) != nil {
				return false
			}
			content = append(content, entryOf(agent, planned.Choice(agent.Name).Carrier.Status.Checked, t.Name).Encode()...)
		}
		if values[i] = launch.Variable(content); len(values[i]) > maxSettingsBytes {
			return false
		}
	}
	volumes, mounts := ImageVolumes(remora, images...)
	a.volumes = volumes
	for i := range targets {
		t := &targets[i]
		t.mounts, t.own = slices.Clone(mounts), []corev1.EnvVar{{Name: settings.EnvAgents, Value: values[i]}}
		for _, variable := range podInfoEnv {
			t.own = append(t.own, corev1.EnvVar{Name: settings.EnvPrefix + variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	return true
}

func entryOf(agent settings.Agent, checked *v1alpha1.CheckedCarrier, container string) launch.Entry {
	home := launch.Home(settings.Dir, container)
	jar, dir := MountedJAR(agent.Name, checked)
	return launch.Entry{
		Agent: agent, NoPodInfo: true, JAR: jar, Records: launch.Records(home, agent.Name), Off: path.Join(settings.OffDir, agent.Name),
		Dirs: settings.Dirs{Agent: dir, Work: launch.Work(home, agent.Name), Secrets: settings.SecretsDir(agent.Name)},
	}
}
