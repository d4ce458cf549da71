package podstatus

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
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

// Replaceable reports whether a pod's controller makes a new one for it when it is evicted, and counts no failure.
func Replaceable(pod metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && slices.Contains([]string{request.KindReplicaSet, request.KindStatefulSet, request.KindDaemonSet, request.KindReplicationController}, owner.Kind)
}

// Ready reports whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// ReadySince is when a pod became ready, or zero if it is not.
func ReadySince(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return cmp.Or(condition.LastTransitionTime, pod.CreationTimestamp).Time
		}
	}
	return time.Time{}
}

// Outlived reports whether every JVM that retained an agent has since been replaced by one without.
// Once the agent is no longer offered, nothing removes such a status.
func (s Status) Outlived(pod *corev1.Pod, agent string) bool {
	return s.State == Retained && (!s.AtStart || pod.Annotations[v1alpha1.OffAnnotationPrefix+agent] != "") && len(s.Containers) > 0 &&
		!slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.State.Running != nil && s.Containers[c.Name].ID == ShortID(c.ContainerID)
		})
}

// longestAttach is more than a session can last. An attacher that was killed leaves a record that says nothing after this time.
const longestAttach = 10 * time.Minute

// Attaching reports whether a JVM of the pod may be getting the agent at this moment.
func (s Status) Attaching(now time.Time) bool {
	for _, record := range s.Containers {
		begun := record.Reason == reason.AgentLoading.Code && !record.Ran
		if begun && now.Sub(record.AttachTime) < longestAttach {
			return true
		}
	}
	return false
}

// AwaitsFiles reports whether a JVM of the pod would get the agent, if the attacher had its files.
func (s Status) AwaitsFiles() bool {
	for _, record := range s.Containers {
		if record.Reason == reason.AgentFilesPending.Code || record.Reason == reason.AgentFilesUnavailable.Code {
			return true
		}
	}
	return false
}

// Orphaned is what a status means once its agent is no longer offered, and so no attacher keeps it. It has no State if no JVM got the agent.
func (s Status) Orphaned(agent string) Status {
	ran := slices.ContainsFunc(slices.Collect(maps.Values(s.Containers)), func(c Container) bool { return c.Ran })
	if !ran && !slices.Contains([]State{Loaded, Injected, Mounted, Retained}, s.State) {
		return Status{}
	}
	problem := reason.AgentRetained.With("agent %s is no longer offered in the namespace, but a JVM cannot unload an agent", agent)
	s.State, s.AtStart, s.Reason, s.Message = Retained, s.AtStart || s.State == Injected, problem.Code, problem.Error()
	return s
}
