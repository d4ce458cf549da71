package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// stopped says why a carrier gives nothing to any workload. It goes by the operator's verdict on a stray, and not by
// the heartbeat, which is also old while an operator that has just come back admits its first pods.
func stopped(carrier *v1alpha1.AgentCarrier) *reason.Problem {
	if carrier.IsPaused() {
		return reason.Paused.With("agent %s is paused", carrier.Name)
	}
	if found := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionJavaAgentFound); found != nil && found.Reason == reason.StrayCarrier.Code {
		return reason.Parse(found.Reason, found.Message).Clipped()
	}
	return nil
}

// Stray returns a problem for a carrier whose heartbeat has run out.
func Stray(carrier *v1alpha1.AgentCarrier, now time.Time) *reason.Problem {
	last := carrier.LastConfirmed()
	if now.Sub(last) < v1alpha1.HeartbeatTimeout {
		return nil
	}
	return reason.StrayCarrier.With("no operator has confirmed AgentCarrier %s/%s since %s", carrier.Namespace, carrier.Name, last.UTC().Format(time.RFC3339))
}

// Suspends reports whether a refusal holds a pod back for now, through no failure of its own.
func Suspends(refusal *reason.Problem) bool {
	return reason.Paused.Is(refusal) || reason.StrayCarrier.Is(refusal) || reason.CarrierNotChecked.Is(refusal) || reason.AgentSuspected.Is(refusal)
}

// AttacherLabels select the pods of a carrier's attacher.
func AttacherLabels(carrier *v1alpha1.AgentCarrier) map[string]string {
	return map[string]string{v1alpha1.LabelComponent: "attacher", v1alpha1.LabelCarrier: carrier.Name}
}

// PausePending says why a paused carrier may still load an agent, given its attacher's pods. One that starts later
// reads the pause before it acts.
func PausePending(carrier *v1alpha1.AgentCarrier, attachers []corev1.Pod) *reason.Problem {
	running := slices.IndexFunc(attachers, func(pod corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
	})
	if running < 0 || carrier.Status.PausedGeneration == carrier.Generation {
		return nil
	}
	return reason.PausePending.With("attacher pod %s has not confirmed the pause", attachers[running].Name)
}
