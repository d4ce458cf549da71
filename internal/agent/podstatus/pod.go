package podstatus

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Finished reports whether none of a pod's containers will run again.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// ShortID is enough of a container's ID to tell its runs apart.
func ShortID(containerID string) string {
	const length = 12
	id := containerID[strings.LastIndex(containerID, "/")+1:]
	return id[:min(len(id), length)]
}

// Outlived reports whether every JVM that retained a live-attached agent has since been replaced.
// No attacher runs for a pod that does not ask, so none may be there to remove such a status.
func (s Status) Outlived(pod *corev1.Pod) bool {
	return s.State == Retained && !s.AtStart && len(s.Containers) > 0 &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.State.Running != nil && s.Containers[c.Name].ID == ShortID(c.ContainerID)
		})
}
