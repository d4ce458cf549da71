package patch

import (
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// Trust mounts an agent's trust files into a server's containers. It adds nothing to a pod that has them.
func (p *Patch) Trust(agent *v1alpha1.JavaAgent, containers []string) *reason.Problem {
	volume, mount := TrustVolume(agent)
	if p.hasVolume(volume.Name) {
		return nil
	}
	// Two agents of one preset may want the same directory.
	if p.made[mount.MountPath] {
		return reason.NameClash.With("the trust files of agent %s and of another agent both go to %s", agent.Name, mount.MountPath)
	}
	for _, name := range containers {
		if problem := mountClash(p.container(name), mount.MountPath); problem != nil {
			return problem
		}
	}
	p.made[mount.MountPath] = true
	p.addVolume(volume)
	for _, name := range containers {
		p.addMount(name, mount)
	}
	p.Annotate(v1alpha1.TrustedAnnotationPrefix+agent.Name, "true")
	return nil
}

// ServerDir holds a directory for each JavaAgent with a server's files, unless the preset says otherwise.
const ServerDir = "/remora-trust/"

// TrustVolume gives a server's container the agents' CAs, and its own key pair where it has a use for that.
// The Secret is optional, so the pod starts without it.
func TrustVolume(agent *v1alpha1.JavaAgent) (corev1.Volume, corev1.VolumeMount) {
	name := names.Label("remora-trust-" + agent.Name)
	mount := corev1.VolumeMount{Name: name, MountPath: ServerDir + agent.Name, ReadOnly: true}
	source := &corev1.SecretVolumeSource{SecretName: names.TrustSecret(agent.Name), Optional: ptr.To(true)}
	prefix := ""
	if dir := preset.TrustDir(agent.Spec.Preset); dir != "" {
		// Such a server imports every file below the directory as a CA, under the file's base name.
		mount.MountPath, prefix = path.Join(dir, name), name+"-"
	} else {
		for _, file := range []string{preset.CAFile, preset.CertFile, preset.KeyFile} {
			source.Items = append(source.Items, corev1.KeyToPath{Key: file, Path: file})
		}
	}
	for i := range preset.CASlots {
		source.Items = append(source.Items, corev1.KeyToPath{Key: preset.CASlotFile(i), Path: prefix + preset.CASlotFile(i)})
	}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}}, mount
}
