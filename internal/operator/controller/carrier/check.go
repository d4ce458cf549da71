package carrier

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/reason"
)

// check makes the spec's revision the one that pods get, once its images have passed the check in this namespace.
// Until then the status keeps the last good one, which is itself checked again from time to time.
func (h *hooks) check(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if err := plan.ValidateCarrier(carrier); err != nil {
		return err
	}
	c := &checks{hooks: h, Run: h.checker.ForCarrier(carrier), carrier: carrier}
	fresh, err := c.advance(ctx)
	// An image that is on its way needs no second pod beside it.
	if carrier.Status.Checked != nil && !fresh && !reason.Checking.Is(err) {
		err = cmp.Or(err, c.recheck(ctx))
	}
	return cmp.Or(c.Clean(ctx), err)
}

// checks are the checks of one reconcile.
type checks struct {
	*imagecheck.Run

	hooks   *hooks
	carrier *v1alpha1.AgentCarrier
}

// advance reports whether a check has just passed. A revision with the images of the last needs none.
func (c *checks) advance(ctx context.Context) (fresh bool, err error) {
	if meta.IsStatusConditionFalse(c.carrier.Status.Conditions, v1alpha1.ConditionFilesCopied) {
		return false, reason.NotChecked.With("the revision's files are not in the namespace yet")
	}
	wanted, err := c.wanted()
	if err != nil {
		return false, err
	}
	checked := c.carrier.Status.Checked
	if fresh = !passed(checked, wanted); fresh {
		if checked, err = c.pin(ctx, wanted); err != nil {
			return false, err
		}
	}
	for _, file := range wanted.Agent.Files {
		if strings.HasPrefix(checked.JAR+"/", file.Path+"/") {
			return false, reason.InvalidSpec.With("agent.files has the path %s, which would hide the agent's JAR", file.Path)
		}
	}
	checked.Revision, checked.Preset, checked.Agent = wanted.Revision, wanted.Preset, wanted.Agent
	c.carrier.Status.Checked = checked
	return fresh, nil
}

// wanted takes each digest from the revision, or else from the last check: a tag is resolved once for each refresh.
func (c *checks) wanted() (v1alpha1.CheckedCarrier, error) {
	wanted, err := plan.Wanted(&c.carrier.Spec, c.Images)
	var last map[string]string
	if checked := c.carrier.Status.Checked; checked.Refresh() == wanted.Refresh() {
		last = checked.Pins()
	}
	pinned := func(image string) string { return cmp.Or(c.carrier.Spec.Revision.Images[image], last[image], image) }
	wanted.Pinned = pinned(wanted.Image)
	for i := range wanted.Files {
		wanted.Files[i].Pinned = pinned(wanted.Files[i].Image)
	}
	return wanted, err
}

// pin looks past the node's cache after a refresh, unless the images are only there.
func (c *checks) pin(ctx context.Context, wanted v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	if last := c.carrier.Status.Checked; last != nil && last.Refresh() != wanted.Refresh() && images.Split(last.Pinned).Digest != "" {
		return c.Pin(ctx, wanted, imagecheck.PullTags)
	}
	return c.Pin(ctx, wanted, imagecheck.PullDefault)
}

func passed(checked *v1alpha1.CheckedCarrier, wanted v1alpha1.CheckedCarrier) bool {
	sameFile := func(a, b v1alpha1.CheckedFile) bool {
		return a.Path == b.Path && a.Image == b.Image && a.Pinned == b.Pinned && a.From == b.From
	}
	return checked != nil && checked.Image == wanted.Image && checked.Pinned == wanted.Pinned && checked.Path == wanted.Path && checked.Dir == wanted.Dir &&
		checked.HelperImage == wanted.HelperImage && checked.Refresh() == wanted.Refresh() && slices.EqualFunc(checked.Files, wanted.Files, sameFile)
}
