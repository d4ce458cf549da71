package carrier

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/reason"
)

// check makes the spec's revisions the ones that pods get, once their images have passed a check that holds for this namespace.
// Until then the status keeps the last good one, which is itself checked again from time to time.
func (h *hooks) check(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if err := plan.ValidateCarrier(carrier); err != nil {
		return err
	}
	c := &checks{hooks: h, Run: h.checker.ForCarrier(carrier), carrier: carrier}
	var previous *v1alpha1.CheckedCarrier
	var previousErr error
	if kept := carrier.Spec.Previous; kept != nil {
		previous, previousErr = c.keep(ctx, carrier.Spec.With(*kept), nil)
	}
	checked, err := c.keep(ctx, carrier.Spec, carrier.Status.Checked)
	if carrier.Status.Checked, carrier.Status.Previous = checked, previous; err == nil && inRollout(carrier) && previousErr != nil {
		problem := reason.Of(previousErr)
		err = &reason.Problem{Code: problem.Code, Detail: "for the previous revision, " + problem.Detail}
	}
	if c.Queued {
		helmctl.RequeueAfter(ctx, wait.Jitter(queuePeriod, 1))
	}
	return cmp.Or(c.Clean(ctx), err)
}

// queuePeriod is how soon a check asks again for a slot.
const queuePeriod = 5 * time.Second

// inRollout reports whether workloads still get the previous revision as a matter of course.
func inRollout(carrier *v1alpha1.AgentCarrier) bool {
	return carrier.Spec.Previous != nil && !carrier.Spec.Reach.Has(plan.LastPlace)
}

// checks are the checks of one reconcile.
type checks struct {
	*imagecheck.Run
	hooks   *hooks
	carrier *v1alpha1.AgentCarrier
	// pending holds the namespace's pending pods, once they were read.
	pending *corev1.PodList
}

// keep returns what pods get for a spec. Until that has passed, it is an earlier check of the same revision, or else the fallback.
func (c *checks) keep(ctx context.Context, spec v1alpha1.AgentCarrierSpec, fallback *v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	last := cmp.Or(c.carrier.CheckedAs(spec.Revision.Name), fallback).DeepCopy()
	checked, fresh, err := c.advance(ctx, &spec, last)
	// An image that is on its way needs no second pod beside it.
	if checked = cmp.Or(checked, last); checked != nil && !fresh && !reason.Checking.Is(err) {
		err = cmp.Or(err, c.recheck(ctx, checked))
	}
	return checked, cmp.Or(err, c.checkVolumes(ctx, checked), c.hooks.checkKubelets(ctx, checked))
}

// advance reports whether a check has just passed. A revision with the images of the last needs none.
func (c *checks) advance(ctx context.Context, spec *v1alpha1.AgentCarrierSpec, last *v1alpha1.CheckedCarrier) (checked *v1alpha1.CheckedCarrier, fresh bool, err error) {
	if meta.IsStatusConditionFalse(c.carrier.Status.Conditions, v1alpha1.ConditionFilesCopied) {
		return nil, false, cmp.Or(c.follow(ctx, last), error(reason.NotChecked.With("the revision's files are not in the namespace yet")))
	}
	checked, shared, err := c.share(ctx, spec, last)
	if checked == nil && !reason.Checking.Is(err) {
		err = cmp.Or(err, c.follow(ctx, last))
	}
	if shared || err != nil {
		return checked, false, err
	}
	wanted, err := c.wanted(spec, last)
	if err != nil {
		return nil, false, err
	}
	checked = last.DeepCopy()
	fresh = !passed(last, wanted) || last.Shared
	if fresh {
		if checked, err = c.pin(ctx, wanted, last); err != nil {
			return nil, false, err
		}
	}
	for _, file := range wanted.Agent.Files {
		if strings.HasPrefix(checked.JAR+"/", file.Path+"/") {
			return nil, false, reason.InvalidSpec.With("agent.files has the path %s, which would hide the agent's JAR", file.Path)
		}
	}
	checked.Revision, checked.Preset, checked.Agent = wanted.Revision, wanted.Preset, wanted.Agent
	return checked, fresh, nil
}

// wanted takes each digest from the revision, or else from the last check: a tag is resolved once for each refresh.
func (c *checks) wanted(spec *v1alpha1.AgentCarrierSpec, last *v1alpha1.CheckedCarrier) (v1alpha1.CheckedCarrier, error) {
	wanted, err := plan.Wanted(spec, c.Images)
	var pins map[string]string
	if last.Refresh() == wanted.Refresh() {
		pins = last.Pins()
	}
	pinned := func(image string) string { return cmp.Or(spec.Revision.Images[image], pins[image], image) }
	wanted.Pinned = pinned(wanted.Image)
	for i := range wanted.Files {
		wanted.Files[i].Pinned = pinned(wanted.Files[i].Image)
	}
	return wanted, err
}

// pin looks past the node's cache after a refresh, unless the images are only there.
func (c *checks) pin(ctx context.Context, wanted v1alpha1.CheckedCarrier, last *v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	if last != nil && last.Refresh() != wanted.Refresh() && images.HasDigest(last.Pinned) {
		return c.Pin(ctx, wanted, imagecheck.PullTags)
	}
	if c.carrier.IsHome() {
		return c.PinForAll(ctx, wanted)
	}
	return c.Pin(ctx, wanted, imagecheck.PullDefault)
}

func passed(checked *v1alpha1.CheckedCarrier, wanted v1alpha1.CheckedCarrier) bool {
	sameFile := func(a, b v1alpha1.CheckedFile) bool {
		return a.Path == b.Path && a.Image == b.Image && a.Pinned == b.Pinned && a.From == b.From
	}
	if checked == nil || checked.Tree == "" {
		return false
	}
	sameImages := checked.Image == wanted.Image && checked.Pinned == wanted.Pinned && checked.HelperImage == wanted.HelperImage
	samePaths := checked.Path == wanted.Path && checked.Dir == wanted.Dir && slices.EqualFunc(checked.Files, wanted.Files, sameFile)
	return sameImages && samePaths && checked.Refresh() == wanted.Refresh()
}
