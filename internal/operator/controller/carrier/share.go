package carrier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// A target takes over the image check of its home: the carrier beside its JavaAgent. No other target's check is ever taken over,
// since a tenant can change what a pod of their own namespace reports.

// How long it is taken for granted that a namespace's pull Secrets, and its webhooks' rewriting of images, have not changed.
const credentialsAge, rewritingAge = 30 * time.Second, recheckPeriod

// share returns what the home's check means for this namespace. With shared false, the namespace needs a check of its own.
func (c *checks) share(ctx context.Context, spec *v1alpha1.AgentCarrierSpec, last *v1alpha1.CheckedCarrier) (_ *v1alpha1.CheckedCarrier, shared bool, err error) {
	home, err := c.hooks.homeOf(ctx, c.carrier)
	if home == nil {
		return nil, false, err
	}
	if !offers(home, spec.Revision.Name) {
		// The JavaAgent's controller changes the home first, and this carrier next.
		return nil, true, reason.Checking.With("another revision is being checked in namespace %s", home.Namespace)
	}
	theirs := home.CheckedAs(spec.Revision.Name)
	wanted, err := c.wanted(spec, theirs)
	if err != nil {
		return nil, false, err
	}
	if !passed(theirs, wanted) {
		return c.shareFailure(ctx, home)
	}

	checked, err := c.takeOver(ctx, home, theirs)
	if checked == nil {
		return nil, false, err
	}
	if last != nil && last.Shared && passed(last, *theirs) {
		keepWhatStands(checked, last)
		return checked, true, nil
	}
	alike, err := remember(c.hooks, fmt.Sprint("rewriting ", c.carrier.UID, theirs.Pins(), theirs.HelperPinned), rewritingAge, func() (bool, error) {
		return c.RewritesAlike(ctx, *checked)
	})
	if !alike || err != nil {
		return nil, false, err
	}
	return checked, true, nil
}

// takeOver returns the home's check as this namespace's, or nil if their pull Secrets may give different results.
func (c *checks) takeOver(ctx context.Context, home *v1alpha1.AgentCarrier, theirs *v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	checked := theirs.DeepCopy()
	checked.Shared = true
	if len(theirs.ImagePullSecrets) == 0 && theirs.Unavailable == "" {
		return checked, nil
	}
	ours, homes, err := c.credentials(ctx, home)
	if err != nil {
		return nil, err
	}
	lacksOne := !ours.Contents.IsSuperset(homes.Contents)
	mayDoBetter := theirs.Unavailable != "" && !homes.Contents.IsSuperset(ours.Contents)
	if lacksOne || mayDoBetter {
		return nil, nil
	}
	checked.ImagePullSecrets = ours.Secrets
	return checked, nil
}

// keepWhatStands spares each target a write when the home's check has merely passed again, perhaps on another node.
func keepWhatStands(checked, last *v1alpha1.CheckedCarrier) {
	checked.Time = last.Time
	if last.ImageVolumes.Stands(clock.Now(), recheckPeriod) {
		checked.ImageVolumes = last.ImageVolumes
	}
	now, before := checked.VariableFile, last.VariableFile
	if now != nil && before != nil && now.Usable == before.Usable {
		now.Node = before.Node
	}
}

// follow is for a shared check that stays in use because no other has passed. It learns from the home whether the images can
// still be had. If the home no longer answers for them, the check becomes this namespace's own, which then repeats it.
func (c *checks) follow(ctx context.Context, last *v1alpha1.CheckedCarrier) error {
	if last == nil || !last.Shared {
		return nil
	}
	home, err := c.hooks.homeOf(ctx, c.carrier)
	if err != nil {
		return err
	}
	if home == nil {
		// Most such carriers are about to be deleted, and need no pod for that.
		last.Shared = false
		last.Time = metav1.NewTime(clock.Now())
		return nil
	}
	if theirs := home.CheckedAs(last.Revision.Name); passed(theirs, *last) {
		last.Unavailable = theirs.Unavailable
		if taken, err := c.takeOver(ctx, home, theirs); taken != nil || err != nil {
			return err
		}
	}
	last.Shared = false
	last.Time = metav1.NewTime(last.Time.Add(-recheckPeriod))
	return nil
}

// shareFailure is share for a revision that has not passed at home.
func (c *checks) shareFailure(ctx context.Context, home *v1alpha1.AgentCarrier) (_ *v1alpha1.CheckedCarrier, shared bool, err error) {
	condition := meta.FindStatusCondition(home.Status.Conditions, v1alpha1.ConditionImageChecked)
	ended := condition != nil && condition.ObservedGeneration == home.Generation && condition.Status == metav1.ConditionFalse
	if !ended || condition.Reason == reason.Checking.Code {
		return nil, true, reason.Checking.With("the image is being checked in namespace %s", home.Namespace)
	}
	switch condition.Reason {
	case reason.CheckBlocked.Code, reason.Clash.Code, reason.Unexpected.Code:
		return nil, false, nil
	case reason.ImagePullFailed.Code, reason.ImageUnavailable.Code:
		ours, homes, err := c.credentials(ctx, home)
		if err != nil || !homes.Contents.IsSuperset(ours.Contents) {
			return nil, false, err
		}
	}
	return nil, true, reason.Parse(condition.Reason, condition.Message)
}

func offers(home *v1alpha1.AgentCarrier, revision string) bool {
	return home.Spec.Revision.Name == revision || (home.Spec.Previous != nil && home.Spec.Previous.Revision.Name == revision)
}

// homeOf returns nil for a carrier that is the home or has none. Anyone who may write a carrier can put a JavaAgent's labels on it,
// so it also returns nil unless that JavaAgent may offer its agent to the namespace, and does.
func (h *hooks) homeOf(ctx context.Context, carrier *v1alpha1.AgentCarrier) (*v1alpha1.AgentCarrier, error) {
	key, owned := carrier.JavaAgent()
	if !owned || carrier.IsHome() || h.stateOf(ctx, carrier) == v1alpha1.AgentGone {
		return nil, nil
	}
	agent, targeted, err := kube.AgentOf(ctx, h.client, h.client, carrier)
	if !targeted || !h.Publishers.Allow(agent, carrier.Namespace) {
		return nil, client.IgnoreNotFound(err)
	}
	home := &v1alpha1.AgentCarrier{}
	switch err := h.client.Get(ctx, key, home, client.UnsafeDisableDeepCopy); {
	case apierrors.IsNotFound(err):
		return nil, reason.Checking.With("the AgentCarrier that checks the image in namespace %s does not exist yet", key.Namespace)
	case err != nil || !home.IsHome() || !home.MadeBy(agent):
		return nil, err
	}
	return home, nil
}

func (c *checks) credentials(ctx context.Context, home *v1alpha1.AgentCarrier) (ours, homes imagecheck.Credentials, err error) {
	read := func(carrier *v1alpha1.AgentCarrier) (imagecheck.Credentials, error) {
		return remember(c.hooks, fmt.Sprint("credentials ", carrier.UID, carrier.Generation), credentialsAge, func() (imagecheck.Credentials, error) {
			return c.CredentialsOf(ctx, carrier)
		})
	}
	if ours, err = read(c.carrier); err != nil {
		return ours, homes, err
	}
	homes, err = read(home)
	return ours, homes, err
}

func remember[T any](h *hooks, key string, age time.Duration, find func() (T, error)) (T, error) {
	if known, found := h.recent.Get(key); found {
		return known.(T), nil
	}
	found, err := find()
	if err == nil {
		h.recent.Set(key, found, age)
	}
	return found, err
}

// checkChanges lets through what the targets of a home wait for.
var checkChanges = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.AgentCarrier), e.ObjectNew.(*v1alpha1.AgentCarrier)
	condition := func(carrier *v1alpha1.AgentCarrier) *metav1.Condition {
		return meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageChecked)
	}
	return !equality.Semantic.DeepEqual(before.AllChecked(), after.AllChecked()) || !equality.Semantic.DeepEqual(condition(before), condition(after))
}}

// forHome names the carriers that may share a carrier's check.
func (h *hooks) forHome(ctx context.Context, carrier client.Object) []reconcile.Request {
	if !carrier.(*v1alpha1.AgentCarrier).IsHome() {
		return nil
	}
	return h.forAgent(ctx, carrier)
}
