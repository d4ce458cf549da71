package viewtest

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
)

// Restarts sets the app's count of restarts.
func Restarts(count int32) Change { return func(w *World) { w.App().RestartCount = count } }

// Condition gives the pod a condition.
func Condition(kind corev1.PodConditionType, status corev1.ConditionStatus, since time.Duration) Change {
	return func(w *World) {
		w.Pod.Status.Conditions = append(w.Pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: Ago(since)})
	}
}

// CannotPull has an init container wait for its image.
func CannotPull(initContainer string, since time.Duration) Change {
	return func(w *World) {
		w.Pod.Status.StartTime = new(Ago(since))
		w.Pod.Status.InitContainerStatuses = []corev1.ContainerStatus{
			{Name: initContainer, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
		}
	}
}

// Looked ends the init container that looks at the app's image.
func Looked(code int32, message string) Change {
	return func(w *World) {
		w.Pod.Status.InitContainerStatuses = []corev1.ContainerStatus{
			{Name: "remora-look-app", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}}},
		}
	}
}

// Ready makes the app ready.
func Ready(w *World) { w.App().Ready = true }

// Seen puts on record what an earlier pod showed.
func Seen(entry v1alpha1.ContainerReport) Change {
	return func(w *World) {
		entry.Name, entry.Agent, entry.Inputs, entry.PodCreated = "app", AgentName, look.Inputs(w.Pod, "app"), Ago(24*time.Hour)
		w.Pod.CreationTimestamp = Ago(time.Hour)
		look.Put(&w.Report.Status, entry)
	}
}

// AttachBegun records an attach that has no outcome yet.
func AttachBegun(since time.Duration) Change {
	return Recorded(podstatus.Container{State: podstatus.Waiting, Reason: reason.AgentLoading.Code, AttachTime: Ago(since).Time})
}
