package javaagent

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

// passing are the reasons of a false condition that only needs time.
var passing = []string{
	reason.Checking.Code, reason.CarrierPending.Code, reason.AttacherUnavailable.Code, reason.AgentFilesPending.Code,
	reason.CertificatePending.Code, reason.PausePending.Code,
}

// recentHalt is the age up to which a halt is news.
const recentHalt = 5 * time.Minute

// announce puts each new failure into an Event on the JavaAgent. What a tenant's container has said stays in its namespace.
func (r *reconciler) announce(ctx context.Context, before, agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) {
	warn := func(problem *reason.Problem) {
		about := corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindJavaAgent, Namespace: agent.Namespace, Name: agent.Name, UID: agent.UID}
		r.Events.Record(ctx, events.Event{About: about, Reason: problem.Code, Message: problem.Clipped().Error(), Warning: true, Key: problem.Detail})
	}
	for _, condition := range agent.Status.Conditions {
		was := meta.FindStatusCondition(before.Status.Conditions, condition.Type)
		if condition.Status == metav1.ConditionFalse && condition.Type != v1alpha1.ConditionReady && !slices.Contains(passing, condition.Reason) &&
			(was == nil || was.Message != condition.Message) {
			warn(reason.Parse(condition.Reason, condition.Message))
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(carriers)) {
		status := carriers[namespace].Status
		for _, halt := range status.Halts {
			if clock.Since(halt.Time.Time).Abs() < recentHalt {
				warn(reason.Halted.With("revision %.16s is halted for %.200s in namespace %s", halt.Revision, halt.Workload, namespace))
			}
		}
		if status.Pods.Failed > 0 && agent.Status.Pods.Failed > before.Status.Pods.Failed {
			warn(reason.PodsFailed.With("pods of namespace %s have failed, at revision %s", namespace, agent.Status.Revision))
		}
	}
}
