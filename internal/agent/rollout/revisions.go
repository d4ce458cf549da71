package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
)

// Begin starts the rollout of the spec's revision if that is new, and carries out an undo. The name is empty for a spec that has none.
func Begin(agent *v1alpha1.JavaAgent, name string, now time.Time) {
	status, undone := &agent.Status, agent.Annotations[v1alpha1.AnnotationRolloutUndone]
	if agent.Spec.Rollout == nil {
		status.Rollout = nil
		return
	}
	if last := status.Rollout; name != "" && (last == nil || last.Revision != name || (last.Phase == v1alpha1.RolloutUndone && undone != name)) {
		status.Rollout = after(last, status.LastGood, name, now)
		status.Rollout.Resumed = agent.Annotations[v1alpha1.AnnotationRolloutResumed]
	}
	if s := status.Rollout; s != nil && s.Revision == undone && s.Previous != nil {
		s.Phase, s.Withdrawn, s.Failed, status.LastGood = v1alpha1.RolloutUndone, s.Revision, nil, s.Previous.DeepCopy()
	}
}

func after(last *v1alpha1.RolloutStatus, lastGood *v1alpha1.RevisionSpec, revision string, now time.Time) *v1alpha1.RolloutStatus {
	next := &v1alpha1.RolloutStatus{Revision: revision, Phase: v1alpha1.RolloutProgressing, Since: metav1.NewTime(now)}
	switch {
	case lastGood != nil && lastGood.Revision.Name != revision:
		next.Previous = lastGood.DeepCopy()
	case lastGood != nil && last != nil:
		// Going back to the last good revision needs no steps.
		next.Phase, next.Reach.Through = v1alpha1.RolloutComplete, plan.LastPlace
	}
	if last != nil {
		next.Workloads = slices.DeleteFunc(slices.Clone(last.Workloads), func(record v1alpha1.WorkloadRestart) bool { return record.Eviction == nil })
		if last.Revision != revision && (lastGood == nil || lastGood.Revision.Name != last.Revision) {
			next.Withdrawn = last.Revision
		}
	}
	return next
}

// Offer turns the spec of the newest revision into the one that the targets get at this point of the rollout.
func Offer(status *v1alpha1.RolloutStatus, spec v1alpha1.AgentCarrierSpec) v1alpha1.AgentCarrierSpec {
	switch {
	case status == nil || status.Previous == nil:
	case status.Phase == v1alpha1.RolloutUndone:
		return spec.With(*status.Previous.DeepCopy())
	default:
		spec.Previous, spec.Reach = status.Previous.DeepCopy(), *status.Reach.DeepCopy()
	}
	return spec
}
