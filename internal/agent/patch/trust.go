package patch

import (
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// Trust mounts an agent's trust files into a server's containers. It adds nothing to a pod that has them.
func (p *Patch) Trust(agent string, containers []string, volume corev1.Volume, mount corev1.VolumeMount) *reason.Problem {
	if p.hasVolume(volume.Name) {
		return nil
	}
	// Two agents of one preset may want the same directory.
	if p.made[mount.MountPath] {
		return reason.NameClash.With("the trust files of agent %s and of another agent both go to %s", agent, mount.MountPath)
	}
	for _, name := range containers {
		if problem := mountClash(&p.pod.Spec.Containers[p.containerIndex(name)], mount.MountPath); problem != nil {
			return problem
		}
	}
	p.made[mount.MountPath] = true
	p.addVolume(volume)
	for _, name := range containers {
		p.addMount(p.containerIndex(name), mount)
	}
	p.Annotate(v1alpha1.TrustedAnnotationPrefix+agent, "true")
	return nil
}
