package carrier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

const (
	checkComponent = "check"
	checkContainer = "check"
	// retryAfter gives a failed check another go, since a tag can be pushed again.
	retryAfter = 5 * time.Minute
)

// check proves, with a pod that does what an injection would, that this namespace can pull and use the carrier.
// Until a new image passes, the status keeps the last good one, which is itself checked again from time to time.
func (h *hooks) check(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	wanted, err := h.wanted(carrier)
	if err != nil {
		return err
	}
	c := &checks{hooks: h, carrier: carrier}
	if !passed(carrier.Status.Checked, wanted) {
		var checked *v1alpha1.CheckedCarrier
		if checked, err = c.runAndPin(ctx, wanted); err == nil {
			// The pod stays until a later reconcile reads this back, or a stale cache would start the check again.
			carrier.Status.Checked = checked
			return c.removeOthers(ctx)
		}
	}
	// An image that is on its way needs no second pod beside it.
	if carrier.Status.Checked != nil && !reason.Checking.Is(err) {
		err = cmp.Or(err, c.recheck(ctx))
	}
	return cmp.Or(c.removeOthers(ctx), err)
}

// checks are the check pods of one reconcile.
type checks struct {
	*hooks

	carrier *v1alpha1.AgentCarrier
	running []*corev1.Pod
}

// runAndPin is the first check of a pair of images. A node that knows an image under two repositories may report the
// digest of the other, as it does for one that was loaded onto it. A second pod tells the two apart, by pulling that digest.
func (c *checks) runAndPin(ctx context.Context, wanted v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	checked, pod, err := c.run(ctx, wanted, "")
	if err != nil {
		return nil, err
	}
	guess := pinAnyway(*checked, pod)
	// The pod's name derives from it, and must be the same in each reconcile.
	guess.Time = metav1.Time{}
	if guess.Pinned == checked.Pinned && guess.HelperPinned == checked.HelperPinned {
		return checked, nil
	}
	confirmed, _, err := c.run(ctx, guess, "")
	if reason.ImagePullFailed.Is(err) {
		return checked, nil
	}
	return confirmed, err
}

// run starts or reads the check of one pair of images. An empty pull policy leaves the choice to Kubernetes.
func (c *checks) run(ctx context.Context, wanted v1alpha1.CheckedCarrier, pull corev1.PullPolicy) (*v1alpha1.CheckedCarrier, *corev1.Pod, error) {
	pod, err := c.checkPod(ctx, c.carrier, wanted, pull)
	if err != nil {
		return nil, nil, err
	}
	c.running = append(c.running, pod)
	if err := c.ensurePod(ctx, c.carrier, pod); err != nil {
		return nil, nil, err
	}
	checked, problem := checkResult(pod, wanted)
	if problem == nil {
		checked.Time = metav1.Now()
		return checked, pod, nil
	}
	if podstatus.Finished(pod) && time.Since(pod.CreationTimestamp.Time) > retryAfter {
		if err := c.client.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
			return nil, nil, err
		}
	}
	return nil, nil, problem
}

// wanted names the images to check. Its Pinned is what to pull.
func (h *hooks) wanted(carrier *v1alpha1.AgentCarrier) (v1alpha1.CheckedCarrier, error) {
	if err := plan.ValidateCarrier(carrier); err != nil {
		return v1alpha1.CheckedCarrier{}, err
	}
	resolved, err := preset.Resolve(&carrier.Spec, preset.Features{})
	if err != nil {
		return v1alpha1.CheckedCarrier{}, err
	}
	image := carrier.Spec.Agent.Image
	if image == "" {
		image = h.Images.Preset(carrier.Spec.Preset, resolved.Image)
	}
	wanted := v1alpha1.CheckedCarrier{Image: image, Pinned: image, Path: resolved.Path, HelperImage: h.Images.Remora()}
	// An upgrade of Remora must not also move the agent to wherever its tag points by now.
	if checked := carrier.Status.Checked; checked != nil && checked.Image == image {
		wanted.Pinned = checked.Pinned
	}
	return wanted, nil
}

func passed(checked *v1alpha1.CheckedCarrier, wanted v1alpha1.CheckedCarrier) bool {
	return checked != nil && checked.Image == wanted.Image && checked.Path == wanted.Path && checked.HelperImage == wanted.HelperImage
}

func checkLabels(carrier *v1alpha1.AgentCarrier) map[string]string {
	return map[string]string{v1alpha1.LabelComponent: checkComponent, v1alpha1.LabelCarrier: carrier.Name}
}

func (h *hooks) checkPod(ctx context.Context, carrier *v1alpha1.AgentCarrier, wanted v1alpha1.CheckedCarrier, pull corev1.PullPolicy) (*corev1.Pod, error) {
	values, err := h.podValues(ctx, carrier)
	if err != nil {
		return nil, err
	}
	sandbox := patch.Sandbox{Resources: values.Resources, SecurityContext: values.SecurityContext}
	check := sandbox.InCarrier(checkContainer, wanted.Pinned, "check", wanted.Path)
	install := sandbox.Install(cmp.Or(wanted.HelperPinned, wanted.HelperImage))
	check.ImagePullPolicy = ""
	for _, container := range []*corev1.Container{&install, &check} {
		// An image that was loaded onto the nodes has no digest, and no registry to ask.
		if pull != "" && images.Split(container.Image).Digest != "" {
			container.ImagePullPolicy = pull
		}
	}
	nodeSelector := map[string]string{corev1.LabelOSStable: string(corev1.Linux)}
	maps.Copy(nodeSelector, carrier.Spec.Attacher.NodeSelector)
	maps.Copy(values.Labels, checkLabels(carrier))

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: carrier.Namespace, Labels: values.Labels, Annotations: values.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(carrier, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier))},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  ptr.To(false),
			EnableServiceLinks:            ptr.To(false),
			TerminationGracePeriodSeconds: ptr.To[int64](1),
			ImagePullSecrets:              values.ImagePullSecrets,
			NodeSelector:                  nodeSelector,
			Tolerations:                   carrier.Spec.Attacher.Tolerations,
			PriorityClassName:             carrier.Spec.Attacher.PriorityClassName,
			Volumes:                       []corev1.Volume{patch.SharedVolume()},
			InitContainers:                []corev1.Container{install},
			Containers:                    []corev1.Container{check},
		},
	}
	// A pod cannot be edited, so any change makes a new one.
	encoded, err := json.Marshal(pod)
	pod.Name = names.Label("remora-check-" + carrier.Name + "-" + names.Hash(string(encoded), wanted.Time.UTC().Format(time.RFC3339)))
	return pod, err
}

// ensurePod creates the pod, or reads it into pod.
func (h *hooks) ensurePod(ctx context.Context, carrier *v1alpha1.AgentCarrier, pod *corev1.Pod) error {
	key, existing := client.ObjectKeyFromObject(pod), &corev1.Pod{}
	err := h.client.Get(ctx, key, existing)
	if apierrors.IsNotFound(err) {
		if err = h.client.Create(ctx, pod); err == nil {
			return nil
		}
		if !apierrors.IsAlreadyExists(err) {
			return reason.CheckBlocked.With("%v", err)
		}
		err = h.live.Get(ctx, key, existing)
	}
	if err != nil {
		return fmt.Errorf("read pod %s: %w", key.Name, err)
	}
	if !metav1.IsControlledBy(existing, carrier) {
		return reason.Clash.With("pod %s in namespace %s is not Remora's", key.Name, key.Namespace)
	}
	*pod = *existing
	return nil
}

func (c *checks) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.client.List(ctx, &pods, client.InNamespace(c.carrier.Namespace), client.MatchingLabels(checkLabels(c.carrier)))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !metav1.IsControlledBy(&pod, c.carrier)
	}), err
}

func (c *checks) removeOthers(ctx context.Context) error {
	pods, err := c.pods(ctx)
	for i := range pods {
		if pod := &pods[i]; !slices.ContainsFunc(c.running, func(kept *corev1.Pod) bool { return kept.Name == pod.Name }) {
			if err := c.client.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete pod %s: %w", pod.Name, err)
			}
		}
	}
	return err
}
