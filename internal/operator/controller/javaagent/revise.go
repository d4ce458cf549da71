package javaagent

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/reason"
)

// sourcePeriod paces the look at the author's ConfigMaps, which are not watched.
const sourcePeriod = 30 * time.Second

// revise returns the newest revision, begins its rollout, and sets the conditions AgentResolved and UpToDate. Without a revision for the spec,
// the result has no Revision.Name.
func (r *reconciler) revise(ctx context.Context, agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) (spec v1alpha1.AgentCarrierSpec, again time.Duration) {
	// Targets that were there before the first revision have resolved their tags.
	inherited := agent.Status.Revision == "" && len(carriers) > 0
	unresolved := r.resolveImage(ctx, agent)
	spec = plan.CarrierSpec(agent, agent.Status.Image)
	var changed error = reason.NotChecked.With("the spec has no revision yet")
	if spec.Agent.Image != "" {
		var err error
		if changed, err = r.snapshot(ctx, agent, &spec); unresolved == nil {
			unresolved = err
		}
	}
	if rollout.Begin(agent, spec.Revision.Name, clock.Now()); spec.Revision.Name != "" {
		due, moved := r.resolveTags(ctx, agent, &spec, carriers, inherited)
		changed, again = cmp.Or(changed, moved, r.revisions.Prune(ctx, agent, inUse(agent, carriers))), due
	}
	set(agent, v1alpha1.ConditionAgentResolved, unresolved)
	set(agent, v1alpha1.ConditionUpToDate, changed)
	switch {
	case unresolved != nil:
		return spec, problemPeriod
	case spec.Revision.Text != "":
		return spec, sourcePeriod
	}
	return spec, again
}

// snapshot gives the spec its revision. It takes the ConfigMaps' text only when the author has changed the spec, since only
// then were anyone's rights checked. changed says how they differ from the revision.
func (r *reconciler) snapshot(ctx context.Context, agent *v1alpha1.JavaAgent, spec *v1alpha1.AgentCarrierSpec) (changed, err error) {
	record := &agent.Status.Snapshot
	text, unusable := r.revisions.ReadSources(ctx, agent.Namespace, spec)
	if authored := plan.SpecDigest(new(plan.CarrierSpec(agent, agent.Spec.Agent.Image))); authored != record.Spec {
		if unusable != nil {
			return unusable, unusable
		}
		record.Spec, record.Text = authored, text.Digest(agent.UID)
	}
	spec.Revision = v1alpha1.Revision{Name: plan.AgentRevisionName(agent, spec.Agent.Image, agent.Status.ServerVersion, record.Text), Text: record.Text}
	if unusable != nil || text.Digest(agent.UID) != record.Text {
		changed = cmp.Or[error](unusable, reason.SourceChanged.With("a ConfigMap of spec.agent.files was edited since revision %s", spec.Revision.Name))
		text, err = r.storedText(ctx, agent)
	}
	if err == nil {
		err = r.revisions.Save(ctx, agent, spec, text)
	}
	if record.Text == "" {
		// Targets need nothing from a snapshot with no text.
		changed, err = err, nil
	}
	if err == nil {
		agent.Status.Revision = spec.Revision.Name
	} else {
		spec.Revision = v1alpha1.Revision{}
	}
	return changed, err
}

func (r *reconciler) storedText(ctx context.Context, agent *v1alpha1.JavaAgent) (plan.Text, error) {
	text, intact, err := r.revisions.Read(ctx, agent, v1alpha1.Revision{Name: agent.Status.Revision, Text: agent.Status.Snapshot.Text})
	if err == nil && !intact {
		return nil, reason.RevisionLost.With("the snapshot of revision %s is gone or changed", agent.Status.Revision)
	}
	return text, err
}

func inUse(agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) []string {
	used := sets.New(agent.Status.Revision)
	if lastGood := agent.Status.LastGood; lastGood != nil {
		used.Insert(lastGood.Revision.Name)
	}
	if status := agent.Status.Rollout; status != nil && status.Previous != nil {
		used.Insert(status.Previous.Revision.Name)
	}
	for _, carrier := range carriers {
		used.Insert(carrier.Spec.Revision.Name, carrier.Offered().Revision.Name)
	}
	return used.UnsortedList()
}
