package view

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
)

// LastEnd returns how a container's latest run to end did so, or nil.
func (v *View) LastEnd(name string) *corev1.ContainerStateTerminated {
	status := deliver.StatusOf(v.Pod, name)
	return cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
}

// EndOf returns how the run that a container's record is about ended, if it has.
func (v *View) EndOf(name string) *corev1.ContainerStateTerminated {
	id, status := v.Status.Containers[name].ID, deliver.StatusOf(v.Pod, name)
	for _, end := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
		if end != nil && id != "" && podstatus.ShortID(end.ContainerID) == id {
			return end
		}
	}
	return nil
}

// IsSoaking reports whether a JVM was attached to, and has not been seen alive since.
func IsSoaking(record podstatus.Container) bool {
	return !record.AttachTime.IsZero() && !record.Survived
}

// Age is how long a running container has run.
func (v *View) Age(container string) time.Duration {
	if running := deliver.StatusOf(v.Pod, container).State.Running; running != nil {
		return v.Now.Sub(running.StartedAt.Time)
	}
	return 0
}

// Ended reports whether a container will not run again.
func (v *View) Ended(container string) bool {
	if podstatus.Finished(v.Pod) {
		return true
	}
	end := deliver.StatusOf(v.Pod, container).State.Terminated
	return end != nil && (!v.Restarts(container) || v.Completed(container, end))
}

// Restarts reports whether a container that fails runs again in the same pod.
func (v *View) Restarts(container string) bool {
	return v.Pod.Spec.RestartPolicy != corev1.RestartPolicyNever || !look.Finite(v.Pod, container)
}

// Completed reports whether a container ended as it is meant to. A sidecar is ended when its pod's work is done.
func (v *View) Completed(container string, end *corev1.ContainerStateTerminated) bool {
	if look.Finite(v.Pod, container) {
		return end.ExitCode == 0
	}
	return v.Pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !slices.ContainsFunc(v.Pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated == nil
	})
}

// Condition returns one of the pod's conditions, which is empty if the pod has none of that kind.
func (v *View) Condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range v.Pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
