package imagecheck

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

const (
	// MaxPending is how many check pods may be unfinished in the whole cluster.
	MaxPending = 32
	// While others wait, a pod loses its slot after one of these times: if it is known to be stuck, or in any case.
	stuckTurn, longestTurn = 30 * time.Second, 5 * time.Minute
	// cacheLag is how long a pod that was just created may be missing from the cache.
	cacheLag = 10 * time.Second
)

// Slots bounds the check pods. The zero value is ready for use.
type Slots struct {
	mu      sync.Mutex
	created map[client.ObjectKey]time.Time
}

// ErrQueued is the problem of a check that has no slot yet.
var ErrQueued = reason.Checking.With("the image check waits for its turn, since %d are under way", MaxPending)

// create creates a pod if there is a slot. A nil Slots always has one.
func (s *Slots) create(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	if s == nil {
		return c.Create(ctx, pod)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var list corev1.PodList
	if err := c.List(ctx, &list, client.MatchingLabels{v1alpha1.LabelComponent: "check"}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	unseen := map[client.ObjectKey]time.Time{}
	for key, at := range s.created {
		if time.Since(at) < cacheLag && !slices.ContainsFunc(list.Items, func(p corev1.Pod) bool { return client.ObjectKeyFromObject(&p) == key }) {
			unseen[key] = at
		}
	}
	// A tenant can put the label on any pod, so each namespace counts for only so many.
	perNamespace := map[string]int{}
	pending := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&p)
		if podstatus.Finished(&p) || p.DeletionTimestamp != nil || owner == nil || owner.Kind != v1alpha1.KindAgentCarrier {
			return true
		}
		perNamespace[p.Namespace]++
		return perNamespace[p.Namespace] > MaxPending/2
	})
	s.created = unseen
	namespaceIsFull := perNamespace[pod.Namespace] >= MaxPending/2
	if namespaceIsFull || len(pending)+len(unseen) >= MaxPending {
		inTheWay := func(p corev1.Pod) bool { return overdue(p) && (!namespaceIsFull || p.Namespace == pod.Namespace) }
		if i := slices.IndexFunc(pending, inTheWay); i >= 0 {
			// Its slot is free once the cache shows that.
			return cmp.Or(kube.Delete(ctx, c, pending[i].DeepCopy()), error(ErrQueued))
		}
		return ErrQueued
	}
	err := c.Create(ctx, pod)
	if err == nil {
		s.created[client.ObjectKeyFromObject(pod)] = time.Now()
	}
	return err
}

func overdue(pod corev1.Pod) bool {
	isStuck := !reason.Checking.Is(pending(&pod, v1alpha1.CheckedCarrier{})) ||
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool { return stuck(&pod, s) != nil })
	age := time.Since(pod.CreationTimestamp.Time)
	return age > longestTurn || (isStuck && age > stuckTurn)
}
