// Package imagecheck proves, with a pod that does what an injection would, that a namespace can pull and use an agent's images.
// The pod also tells their digests.
package imagecheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/reason"
)

// retryAfter gives a failed check another go, since a tag can be pushed again.
const retryAfter = 5 * time.Minute

// Pull says which images are asked of their registry, past the node's cache.
type Pull int

// The choices.
const (
	// PullDefault leaves that to Kubernetes.
	PullDefault Pull = iota
	// PullPinned asks for those that have a digest.
	PullPinned
	// PullTags asks for all of the agent's.
	PullTags
	// pullOpenly is PullTags without the pull Secrets of the namespace's default ServiceAccount.
	pullOpenly
)

// Checker makes Runs. Client reads from a cache, and Live from the API server.
type Checker struct {
	Client client.Client
	Live   client.Reader
	Images images.Set
	// Slots, if set, bounds the pods.
	Slots *Slots
}

// Run holds the check pods of one reconcile.
type Run struct {
	Checker

	// carrier gives the pods their namespace, scheduling and pull Secrets.
	carrier *v1alpha1.AgentCarrier
	owner   metav1.OwnerReference
	labels  map[string]string
	running []string
	// Queued says that a pod has had no slot. Nothing tells when one is free.
	Queued bool
}

// ForCarrier checks in a target namespace.
func (c Checker) ForCarrier(carrier *v1alpha1.AgentCarrier) *Run {
	return &Run{
		Checker: c, carrier: carrier, owner: *metav1.NewControllerRef(carrier, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier)),
		labels: map[string]string{v1alpha1.LabelComponent: "check", v1alpha1.LabelCarrier: carrier.Name},
	}
}

// ForAgent checks beside a JavaAgent, where no target's tenant can change the outcome.
func (c Checker) ForAgent(agent *v1alpha1.JavaAgent) *Run {
	return &Run{
		Checker: c, owner: *metav1.NewControllerRef(agent, v1alpha1.GroupVersion.WithKind(v1alpha1.KindJavaAgent)),
		carrier: &v1alpha1.AgentCarrier{ObjectMeta: agent.ObjectMeta, Spec: v1alpha1.AgentCarrierSpec{CarrierOptions: agent.Spec.Carrier}},
		labels:  map[string]string{v1alpha1.LabelComponent: "resolve", v1alpha1.LabelAgentName: agent.Name, v1alpha1.LabelAgentNamespace: agent.Namespace},
	}
}

// Pin is the first check of a set of images. A node that knows an image under two repositories may report the
// digest of the other, as it does for one that was loaded onto it. A second pod tells the two apart, by pulling that digest.
func (r *Run) Pin(ctx context.Context, wanted v1alpha1.CheckedCarrier, pull Pull) (*v1alpha1.CheckedCarrier, error) {
	checked, pod, err := r.run(ctx, wanted, pull)
	if err != nil {
		return nil, err
	}
	guess, changed := pinAnyway(*checked, pod)
	if !changed {
		return checked, nil
	}
	// The pod's name derives from it, and must be the same in each reconcile.
	guess.Time = wanted.Time
	confirmed, _, err := r.run(ctx, guess, PullDefault)
	if reason.ImagePullFailed.Is(err) {
		return checked, nil
	}
	return confirmed, err
}

// PinForAll is the first check beside a JavaAgent, whose result other namespaces take over. So it asks the registry, and uses no
// pull Secret that no one has named. If that fails, a second pod tries as any pod of the namespace would.
func (r *Run) PinForAll(ctx context.Context, wanted v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	checked, refusal := r.Pin(ctx, wanted, pullOpenly)
	if !reason.ImagePullFailed.Is(refusal) {
		return checked, refusal
	}
	checked, err := r.Pin(ctx, wanted, PullDefault)
	if err != nil {
		return nil, err
	}
	hadMoreSecrets := len(checked.ImagePullSecrets) > len(patch.PullSecrets(r.carrier, r.Images.PullSecrets()))
	if images.HasDigest(checked.Pinned) && !hadMoreSecrets {
		// The image is from a registry, and only that node's cache still has it.
		return nil, refusal
	}
	return checked, nil
}

// Repeat starts or reads another check of images that have passed one.
func (r *Run) Repeat(ctx context.Context, checked v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, error) {
	again, _, err := r.run(ctx, checked, PullPinned)
	return again, err
}

// Repeating reports whether the pod of a Repeat exists.
func (r *Run) Repeating(ctx context.Context, checked v1alpha1.CheckedCarrier) (bool, error) {
	pod, err := r.pod(ctx, checked, PullPinned)
	if err != nil {
		return false, err
	}
	pods, err := r.pods(ctx)
	return slices.ContainsFunc(pods, func(other corev1.Pod) bool { return other.Name == pod.Name }), err
}

func (r *Run) run(ctx context.Context, wanted v1alpha1.CheckedCarrier, pull Pull) (*v1alpha1.CheckedCarrier, *corev1.Pod, error) {
	pod, err := r.pod(ctx, wanted, pull)
	if err != nil {
		return nil, nil, err
	}
	r.running = append(r.running, pod.Name)
	sent := pod.DeepCopy()
	if err := r.ensure(ctx, pod); err != nil {
		return nil, nil, err
	}
	checked, problem := checkResult(pod, wanted)
	if problem == nil {
		checked.Time = metav1.NewTime(clock.Now())
		if checked.Rewritten, err = r.rewritten(ctx, sent, pod, checked); err != nil {
			return nil, nil, fmt.Errorf("try the images that a webhook has put into pod %s: %w", pod.Name, err)
		}
		return checked, pod, nil
	}
	if podstatus.Finished(pod) && time.Since(pod.CreationTimestamp.Time) > retryAfter {
		if err := r.Client.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
			return nil, nil, err
		}
	}
	return nil, nil, problem
}

// ensure creates the pod, or reads it into pod.
func (r *Run) ensure(ctx context.Context, pod *corev1.Pod) error {
	key, existing := client.ObjectKeyFromObject(pod), &corev1.Pod{}
	err := r.Client.Get(ctx, key, existing)
	if apierrors.IsNotFound(err) {
		err = r.Slots.create(ctx, r.Client, pod)
		refused := err != nil && !errors.Is(err, ErrQueued) && !apierrors.IsAlreadyExists(err)
		if refused && dropFileCheck(pod) {
			err = r.Slots.create(ctx, r.Client, pod)
		}
		if err == nil || errors.Is(err, ErrQueued) {
			r.Queued = r.Queued || err != nil
			return err
		}
		if !apierrors.IsAlreadyExists(err) {
			return reason.CheckBlocked.With("%v", err)
		}
		err = r.Live.Get(ctx, key, existing)
	}
	if err != nil {
		return fmt.Errorf("read pod %s: %w", key.Name, err)
	}
	if !metav1.IsControlledBy(existing, r.carrier) {
		return reason.Clash.With("pod %s in namespace %s is not Remora's", key.Name, key.Namespace)
	}
	// The deletion of a pod stops its containers, so their exit codes say nothing about the image. The check waits for the next pod.
	if existing.DeletionTimestamp == nil {
		*pod = *existing
	}
	return nil
}

func (r *Run) pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := r.Client.List(ctx, &pods, client.InNamespace(r.carrier.Namespace), client.MatchingLabels(r.labels))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !metav1.IsControlledBy(&pod, r.carrier)
	}), err
}

// Clean deletes the pods that this Run has not used. So one that has given its result stays until a later reconcile has read
// that back: a stale cache would otherwise start the check again.
func (r *Run) Clean(ctx context.Context) error {
	pods, err := r.pods(ctx)
	for i := range pods {
		if pod := &pods[i]; !slices.Contains(r.running, pod.Name) {
			if err := r.Client.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete pod %s: %w", pod.Name, err)
			}
		}
	}
	return err
}
