package deliver

import (
	"cmp"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/wire"
)

// storageOf finds the limits that a container's files count toward.
func storageOf(pod *corev1.Pod, container *corev1.Container) wire.Storage {
	podLimit := look.StorageLimit(pod)
	storage := wire.Storage{{Path: "/", Ephemeral: cmp.Or(container.Resources.Limits.StorageEphemeral().Value(), podLimit)}}
	for _, volumeMount := range container.VolumeMounts {
		mount := wire.Mount{Path: path.Clean("/" + volumeMount.MountPath)}
		if dir := emptyDir(pod, volumeMount.Name); dir != nil && dir.Medium == corev1.StorageMediumDefault {
			mount.Ephemeral = podLimit
			if dir.SizeLimit != nil {
				mount.SizeLimit = dir.SizeLimit.Value()
			}
		}
		storage = append(storage, mount)
	}
	return storage
}

// emptyDir returns nil for a volume of another kind.
func emptyDir(pod *corev1.Pod, volume string) *corev1.EmptyDirVolumeSource {
	if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }); i >= 0 {
		return pod.Spec.Volumes[i].EmptyDir
	}
	return nil
}

// survivablePause is how long a JVM can be paused before its liveness probe may kill it, or 0 if no probe would. The kernel answers
// a TCP probe for a paused JVM.
func survivablePause(container *corev1.Container) time.Duration {
	probe := container.LivenessProbe
	if probe == nil || probe.TCPSocket != nil {
		return 0
	}
	return time.Duration(int64(probe.FailureThreshold-1)*int64(probe.PeriodSeconds)+int64(probe.TimeoutSeconds)) * time.Second
}
