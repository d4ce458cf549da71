package deliver

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/protocol/wire"
)

// storageOf finds the limits that files in a container's /tmp count toward. The pod's is the sum of its containers'.
func storageOf(pod *corev1.Pod, container *corev1.Container) wire.Storage {
	var sum int64
	for i := range pod.Spec.Containers {
		sum += pod.Spec.Containers[i].Resources.Limits.StorageEphemeral().Value()
	}
	i := slices.IndexFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return path.Clean("/"+m.MountPath) == "/tmp" })
	if i < 0 {
		return wire.Storage{Ephemeral: cmp.Or(container.Resources.Limits.StorageEphemeral().Value(), sum)}
	}
	switch dir := emptyDir(pod, container.VolumeMounts[i].Name); {
	case dir == nil || dir.Medium != corev1.StorageMediumDefault:
		return wire.Storage{}
	case dir.SizeLimit == nil:
		return wire.Storage{Ephemeral: sum}
	default:
		return wire.Storage{Ephemeral: sum, Tmp: dir.SizeLimit.Value()}
	}
}

// emptyDir returns nil for a volume of another kind.
func emptyDir(pod *corev1.Pod, volume string) *corev1.EmptyDirVolumeSource {
	if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }); i >= 0 {
		return pod.Spec.Volumes[i].EmptyDir
	}
	return nil
}
