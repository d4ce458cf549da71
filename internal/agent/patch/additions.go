package patch

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
)

// additions are the init containers and the volumes that bring the agents' files. Unless those are image volumes, the first
// container is InstallContainer.
type additions struct {
	containers []corev1.Container
	volumes    []corev1.Volume
}

func (a *additions) agent(sandbox Sandbox, agent plan.Agent, currentHelper bool) {
	name := agent.Carrier.Name
	a.containers = append(a.containers, sandbox.Copies(names.Label("remora-copy-"+name), agent.Carrier.Status.Checked, settings.JARPath(name), currentHelper)...)
	if !slices.ContainsFunc(agent.Targets[0].Settings.Files, func(file settings.TextFile) bool { return file.Key != "" }) {
		return
	}
	// Without the ConfigMap the pod still starts, and the launcher reports the missing file.
	volume := corev1.Volume{Name: names.Label("remora-files-" + name), VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: names.Files(name, agent.Carrier.Offered().Revision.Text)}, Optional: ptr.To(true),
	}}}
	a.volumes = append(a.volumes, volume)
	a.containers[0].VolumeMounts = append(a.containers[0].VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: settings.FilesDir(name), ReadOnly: true})
}

// tmp gives a container with a read-only root the /tmp that one of its agents needs.
func (a *additions) tmp(t *target) {
	const dir = "/tmp"
	container := t.Container
	readOnly := container.SecurityContext != nil && ptr.Deref(container.SecurityContext.ReadOnlyRootFilesystem, false)
	if !readOnly || !slices.ContainsFunc(t.agents, func(agent settings.Agent) bool { return agent.NeedsTmp }) ||
		slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return path.Clean("/"+m.MountPath) == dir }) {
		return
	}
	volume := SharedVolume()
	volume.Name = names.Label("remora-tmp-" + container.Name)
	a.volumes, t.mounts = append(a.volumes, volume), append(t.mounts, corev1.VolumeMount{Name: volume.Name, MountPath: dir})
}

// offVolume names the volume in which the launcher reads which agents are switched off.
const offVolume = "remora-off"

func (a *additions) offSwitches(agents []plan.Agent, targets []target) {
	source := &corev1.DownwardAPIVolumeSource{}
	for _, agent := range agents {
		if agent.Request.Mode == request.ModeMount {
			continue
		}
		field := "metadata.annotations['" + v1alpha1.OffAnnotationPrefix + agent.Carrier.Name + "']"
		source.Items = append(source.Items, corev1.DownwardAPIVolumeFile{Path: agent.Carrier.Name, FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}})
	}
	if len(source.Items) == 0 {
		return
	}
	a.volumes = append(a.volumes, corev1.Volume{Name: offVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: source}})
	for i := range targets {
		targets[i].mounts = append(targets[i].mounts, corev1.VolumeMount{Name: offVolume, MountPath: settings.OffDir, ReadOnly: true})
	}
}

// IsSwitch reports whether a volume holds a pod's off switches.
func IsSwitch(volume corev1.Volume) bool {
	return volume.Name == offVolume && volume.DownwardAPI != nil
}

// HasSwitch reports whether an agent can be switched off in a pod.
func HasSwitch(pod *corev1.Pod, agent string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return IsSwitch(volume) && slices.ContainsFunc(volume.DownwardAPI.Items, func(item corev1.DownwardAPIVolumeFile) bool { return item.Path == agent })
	})
}
