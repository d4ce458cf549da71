package javaagent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/reason"
)

// tagPeriod is how often a tag is looked up, to see whether it has moved.
const tagPeriod = time.Hour

// resolveTags gives the spec's revision one digest for each tag, and says whether a tag has moved since. A target with a check of its
// own starts with the tag, and switches if it found another digest.
func (r *reconciler) resolveTags(ctx context.Context, agent *v1alpha1.JavaAgent, spec *v1alpha1.AgentCarrierSpec,
	carriers map[string]*v1alpha1.AgentCarrier, inherited bool,
) (again time.Duration, moved error) {
	wanted, err := plan.Wanted(spec, r.Images)
	if err != nil {
		return 0, err
	}
	record := &agent.Status.Snapshot
	record.Tags, record.Refresh = tagsOf(wanted, *record, inherited), wanted.Refresh()
	run := r.checker.ForAgent(agent)
	if len(record.Tags) > 0 {
		wanted.Time = slices.MinFunc(record.Tags, func(a, b v1alpha1.Tag) int { return a.Time.Compare(b.Time.Time) }).Time
		if again = tagPeriod - clock.Since(wanted.Time.Time).Abs(); again <= 0 {
			// The check of the carrier beside the JavaAgent is the first look-up.
			found, err := checkOf(carriers[agent.Namespace], spec)
			if !wanted.Time.IsZero() {
				found, err = run.Pin(ctx, wanted, imagecheck.PullTags)
			}
			note(record.Tags, found, err)
			again = tagPeriod
		}
	}
	for i := range record.Tags {
		tag := &record.Tags[i]
		problem := judge(tag, agent.Namespace, carriers)
		if moved == nil || reason.SourceChanged.Is(problem) {
			moved = problem
		}
		if tag.Pinned != "" {
			spec.Revision.Images = labels.Merge(spec.Revision.Images, map[string]string{tag.Image: tag.Pinned})
		}
	}
	return again, cmp.Or(run.Clean(ctx), moved)
}

// checkOf returns the outcome of a carrier's check of the spec's revision.
func checkOf(carrier *v1alpha1.AgentCarrier, spec *v1alpha1.AgentCarrierSpec) (*v1alpha1.CheckedCarrier, error) {
	if carrier != nil && carrier.Spec.Revision.Name == spec.Revision.Name {
		switch checked := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageChecked); {
		case carrier.Status.Checked != nil && carrier.Status.Checked.Revision.Name == spec.Revision.Name:
			return carrier.Status.Checked, nil
		case checked != nil && checked.ObservedGeneration == carrier.Generation && checked.Status == metav1.ConditionFalse:
			return nil, reason.Parse(checked.Reason, checked.Message)
		}
	}
	return nil, reason.Checking.With("the AgentCarrier has not checked the revision yet")
}

// tagsOf keeps what is known of a tag until the next refresh.
func tagsOf(wanted v1alpha1.CheckedCarrier, record v1alpha1.Snapshot, inherited bool) (tags []v1alpha1.Tag) {
	for _, image := range slices.Sorted(maps.Keys(wanted.Pins())) {
		switch i := slices.IndexFunc(record.Tags, func(tag v1alpha1.Tag) bool { return tag.Image == image }); {
		case images.HasDigest(image):
		case i >= 0 && record.Refresh == wanted.Refresh():
			tags = append(tags, record.Tags[i])
		default:
			tags = append(tags, v1alpha1.Tag{Image: image, Late: inherited})
		}
	}
	return tags
}

// note records the outcome of a look-up, once there is one.
func note(tags []v1alpha1.Tag, found *v1alpha1.CheckedCarrier, err error) {
	if reason.Checking.Is(err) {
		return
	}
	for i := range tags {
		tag := &tags[i]
		tag.Time, tag.Unknown = metav1.NewTime(clock.Now()).Rfc3339Copy(), ""
		switch latest := found.Pins()[tag.Image]; {
		case err != nil:
			tag.Unknown = reason.Of(err).Clipped().Detail
		case !images.HasDigest(latest):
			tag.Unknown = "the node reports no digest"
		default:
			tag.Latest = latest
		}
		tag.Late = tag.Late || tag.Latest == ""
	}
}

// judge pins a tag if it can, and says how the tag stands to the revision.
func judge(tag *v1alpha1.Tag, home string, carriers map[string]*v1alpha1.AgentCarrier) error {
	if tag.Pinned == "" && tag.Latest != "" {
		for _, namespace := range slices.Sorted(maps.Keys(carriers)) {
			if own := carriers[namespace].Status.Checked.Pins()[tag.Image]; tag.Late && own != "" && own != tag.Latest {
				return reason.SourceChanged.With("the tag of %s has moved since namespace %s resolved it", tag.Image, namespace)
			}
		}
		tag.Pinned = tag.Latest
	}
	switch {
	case tag.Latest != tag.Pinned:
		return reason.SourceChanged.With("the tag of %s has moved to %s", tag.Image, images.Split(tag.Latest).Digest)
	case tag.Unknown != "":
		return reason.TagUnknown.With("the tag of %s cannot be looked up in namespace %s: %s", tag.Image, home, tag.Unknown)
	case tag.Pinned == "":
		return reason.NotChecked.With("the tag of %s is being looked up", tag.Image)
	}
	return nil
}
