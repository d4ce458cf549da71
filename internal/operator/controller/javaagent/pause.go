package javaagent

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/operator/pause"
	"remora.dev/remora/internal/reason"
)

// pause sets the Paused condition, and reports whether a target has yet to stop. The webhook and the attacher read the pause
// from the JavaAgent itself.
func (r *reconciler) pause(ctx context.Context, agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) (pending bool) {
	var problems []problem
	if agent.Status.PauseRequested {
		if err := pause.Grant(ctx, r.client, agent.DeepCopy()); err != nil {
			problems = append(problems, problem{agent.Namespace, explain(err)})
		}
	} else if !agent.Spec.Paused {
		set(agent, v1alpha1.ConditionPaused, v1alpha1.ErrNotApplicable)
		return false
	}
	for namespace, carrier := range carriers {
		stopped := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionPaused)
		cause := reason.PausePending.With("its AgentCarrier has not been reconciled yet")
		switch {
		case carrier.Spec.SourceOnly:
			continue
		case stopped == nil || stopped.ObservedGeneration != carrier.Generation:
		case stopped.Status == metav1.ConditionTrue:
			continue
		default:
			cause = reason.Parse(stopped.Reason, stopped.Message).Clipped()
		}
		problems = append(problems, problem{namespace, cause})
	}
	// A namespace that is out of the operator's reach may have an attach under way.
	for _, namespace := range plan.ListedNamespaces(agent) {
		if carrier := carriers[namespace]; (carrier != nil && !carrier.Spec.SourceOnly) || !r.Publishers.Allow(agent, namespace) {
			continue
		}
		if !r.Watched.Has(namespace) {
			problems = append(problems, problem{namespace, reason.NamespaceUnwatched.With("the operator does not watch it")})
		} else if cause := r.Access.Unreadable(namespace); cause != nil {
			problems = append(problems, problem{namespace, cause})
		}
	}
	set(agent, v1alpha1.ConditionPaused, join(problems))
	return len(problems) > 0
}
