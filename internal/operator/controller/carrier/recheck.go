package carrier

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

const (
	// recheckPeriod is how long a passed check stands, unless a pod is stuck on its images.
	recheckPeriod = time.Hour
	// stuckPeriod is how often pending pods are read while injected pods start, and the least time between two checks.
	stuckPeriod = 20 * time.Second
	// startingAge is how long an injected pod counts as starting. It allows for a node that has to be added.
	startingAge = 15 * time.Minute
	maxPending  = 100
)

// recheck asks the registry for the images in use, past the node's cache. While they cannot be had, new pods get no agent.
// A check that cannot run, as under a full quota, is reported and stops nothing.
func (c *checks) recheck(ctx context.Context, checked *v1alpha1.CheckedCarrier) error {
	if c.pending == nil {
		if err := c.readPending(ctx, clock.Since(checked.Time.Time).Abs()); err != nil {
			return err
		}
	}
	if checked.Shared {
		return c.recheckAtHome(checked)
	}
	if due, err := c.recheckDue(ctx, checked); err != nil || !due {
		return err
	}
	again, err := c.Repeat(ctx, *checked)
	switch problem := reason.Of(err); {
	case err == nil && (again.SHA256 != checked.SHA256 || plan.Content(again) != plan.Content(checked)):
		checked.Unavailable = "image " + checked.Pinned + " now holds another JAR, or other files"
	case err == nil:
		checked.Time, checked.Unavailable = again.Time, ""
		checked.VariableFile, checked.Rewritten = again.VariableFile, again.Rewritten
		checked.ImagePullSecrets = again.ImagePullSecrets
	case reason.ImagePullFailed.Is(err):
		checked.Unavailable = problem.Clipped().Detail
	case !reason.Checking.Is(err) && checked.Unavailable == "":
		return err
	}
	if problem := plan.Unavailable(c.carrier.Offering(checked)); problem != nil {
		return problem
	}
	return nil
}

// recheckAtHome leaves a shared check to the carrier that made it, and tells that carrier of a pod that is stuck.
func (c *checks) recheckAtHome(checked *v1alpha1.CheckedCarrier) error {
	if home, _ := c.carrier.JavaAgent(); c.hasStuckPod(checked) {
		c.hooks.stuckElsewhere.Store(home, clock.Now())
		c.hooks.reconcileIn(home.Namespace)
	}
	if problem := plan.Unavailable(c.carrier.Offering(checked)); problem != nil {
		return problem
	}
	return nil
}

func (c *checks) hasStuckPod(checked *v1alpha1.CheckedCarrier) bool {
	return c.pending != nil && slices.ContainsFunc(c.pending.Items, func(pod corev1.Pod) bool { return imagecheck.CannotPull(&pod, checked) })
}

func (c *checks) recheckDue(ctx context.Context, checked *v1alpha1.CheckedCarrier) (bool, error) {
	age := clock.Since(checked.Time.Time).Abs()
	if checked.Unavailable != "" || age >= recheckPeriod {
		return true, nil
	}
	helmctl.RequeueAfter(ctx, recheckPeriod-age)
	// One that a stuck pod has started goes on to its end.
	if repeating, err := c.Repeating(ctx, *checked); repeating || err != nil {
		return err == nil, err
	}
	seen, found := c.hooks.stuckElsewhere.Load(client.ObjectKeyFromObject(c.carrier))
	stuckElsewhere := found && seen.(time.Time).After(checked.Time.Time)
	return age >= stuckPeriod && (stuckElsewhere || c.hasStuckPod(checked)), nil
}

// readPending reads the pods that may be stuck pulling. The cache holds no pod's status, so it asks the API server, and only while
// an injected pod, or the one that holds the files, may be among them.
func (c *checks) readPending(ctx context.Context, checkAge time.Duration) error {
	cached, err := kube.List(ctx, c.Client, request.KindPod, c.carrier.Namespace)
	attacher := meta.FindStatusCondition(c.carrier.Status.Conditions, v1alpha1.ConditionAttacherReady)
	filesWait := attacher != nil && attacher.Status == metav1.ConditionFalse && attacher.Reason != reason.AttacherUnavailable.Code
	if err != nil || (!filesWait && !slices.ContainsFunc(cached, mayBeStarting(c.carrier))) {
		return err
	}
	helmctl.RequeueAfter(ctx, stuckPeriod)
	key := client.ObjectKeyFromObject(c.carrier)
	if last, looked := c.hooks.lookedForStuck.LoadOrStore(key, clock.Now()); !looked || clock.Since(last.(time.Time)) < stuckPeriod || checkAge < stuckPeriod {
		return nil
	}
	c.hooks.lookedForStuck.Store(key, clock.Now())
	c.pending = &corev1.PodList{}
	return c.Live.List(ctx, c.pending, client.InNamespace(key.Namespace), client.MatchingFields{"status.phase": string(corev1.PodPending)}, client.Limit(maxPending))
}

// mayBeStarting finds the pods whose init containers may still need the carrier's images and files.
func mayBeStarting(carrier *v1alpha1.AgentCarrier) func(metav1.PartialObjectMetadata) bool {
	return func(pod metav1.PartialObjectMetadata) bool {
		if time.Since(pod.CreationTimestamp.Time) > startingAge {
			return false
		}
		status, _ := podstatus.Get(pod.Annotations, carrier.Name)
		return status.State == podstatus.Injected || status.State == podstatus.Mounted || status.CausedHalt
	}
}
