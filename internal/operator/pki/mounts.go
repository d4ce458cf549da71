package pki

import (
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
)

// ServerDir holds a directory for each JavaAgent with a server's files, unless the preset says otherwise.
const ServerDir = "/remora-trust/"

// ServerMounts gives a server's container the agents' CAs, and its own key pair where it has a use for that.
// The Secret is optional, so the pod starts without it.
func ServerMounts(agent *v1alpha1.JavaAgent) (corev1.Volume, corev1.VolumeMount) {
	name := names.Label("remora-trust-" + agent.Name)
	mount := corev1.VolumeMount{Name: name, MountPath: ServerDir + agent.Name, ReadOnly: true}
	source := &corev1.SecretVolumeSource{SecretName: TrustSecret(agent.Name), Optional: ptr.To(true)}
	prefix := ""
	if dir := preset.TrustDir(agent.Spec.Preset); dir != "" {
		// Such a server imports every file below the directory as a CA, under the file's base name.
		mount.MountPath, prefix = path.Join(dir, name), name+"-"
	} else {
		for _, file := range []string{preset.CAFile, preset.CertFile, preset.KeyFile} {
			source.Items = append(source.Items, corev1.KeyToPath{Key: file, Path: file})
		}
	}
	for i := range Slots {
		source.Items = append(source.Items, corev1.KeyToPath{Key: slotFile(i), Path: prefix + slotFile(i)})
	}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}}, mount
}
