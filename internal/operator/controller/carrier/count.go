package carrier

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
)

// How long a list of a namespace's pods stands: while they may be going unanswered, and while an attacher answers them all.
const (
	unattendedListAge = 20 * time.Second
	attendedListAge   = heartbeatPeriod
)

// count takes an injection as loaded where no attacher will come to look.
func (h *hooks) count(ctx context.Context, carrier *v1alpha1.AgentCarrier, pods []podWithStatus) (counts v1alpha1.PodCounts, err error) {
	offer, lookup := plan.OfferOf(carrier), kube.Lookup(h.client)
	for _, pod := range pods {
		switch state := pod.State; {
		case pod.Finished:
		case state == podstatus.Waiting || (state == podstatus.Injected && h.attachesLive(carrier)):
			counts.Pending++
		case state == podstatus.NeedsRestart:
			counts.NeedsRestart++
		case state == podstatus.Failed:
			counts.Failed++
		case state != podstatus.Skipped:
			counts.Loaded++
			chain, err := request.ChainOf(ctx, lookup, carrier.Namespace, pod.metadata)
			if err != nil {
				return counts, err
			}
			if offer.Outdated(pod.Status, chain) {
				counts.Outdated++
			}
		}
	}
	return counts, nil
}

// podList is the running pods of a namespace. The cache holds only pods with Remora's annotations, so it lacks one that
// asks by way of its workload until the webhook or an attacher answers.
type podList struct {
	at   time.Time
	pods []metav1.PartialObjectMetadata
}

// withoutStatus counts the pods that ask for the agent and have no status. attended says that an attacher is running.
func (h *hooks) withoutStatus(ctx context.Context, carrier *v1alpha1.AgentCarrier, attended bool) (n int32, err error) {
	if stored, found := h.podLists.Get(carrier.Namespace); found {
		list := stored.(podList)
		if n, err = h.countWithoutStatus(ctx, carrier, list.pods); err != nil || (attended && n == 0) {
			return n, err
		}
		if left := unattendedListAge - time.Since(list.at); left > 0 {
			helmctl.RequeueAfter(ctx, left)
			return n, nil
		}
	}
	pods, err := kube.ListRunningPods(ctx, h.live, carrier.Namespace)
	if err != nil {
		return 0, fmt.Errorf("count the pods that ask for the agent: %w", err)
	}
	h.podLists.Set(carrier.Namespace, podList{at: time.Now(), pods: pods}, attendedListAge)
	if n, err = h.countWithoutStatus(ctx, carrier, pods); n > 0 {
		helmctl.RequeueAfter(ctx, unattendedListAge)
	}
	return n, err
}

func (h *hooks) countWithoutStatus(ctx context.Context, carrier *v1alpha1.AgentCarrier, pods []metav1.PartialObjectMetadata) (n int32, err error) {
	carriers, err := kube.Carriers(ctx, h.client, carrier.Namespace)
	if err != nil {
		return 0, err
	}
	lookup := kube.Lookup(h.client)
	for i := range pods {
		var pod metav1.Object = &pods[i]
		switch cached, err := lookup(ctx, request.KindPod, carrier.Namespace, pod.GetName()); {
		case err != nil:
			return 0, err
		case cached != nil:
			pod = cached
		}
		if _, answered := podstatus.Get(pod.GetAnnotations(), carrier.Name); answered || pod.GetDeletionTimestamp() != nil {
			continue
		}
		chain, err := request.ChainOf(ctx, lookup, carrier.Namespace, pod)
		if err != nil {
			return 0, err
		}
		if asksFor(carrier, chain, carriers) {
			n++
		}
	}
	return n, nil
}

func asksFor(carrier *v1alpha1.AgentCarrier, chain request.Chain, carriers []v1alpha1.AgentCarrier) bool {
	asked, _ := request.Read(chain)
	chosen, _ := plan.Choose(asked, carrier.Namespace, carriers)
	return slices.ContainsFunc(chosen, func(c *v1alpha1.AgentCarrier) bool { return c.Name == carrier.Name })
}
