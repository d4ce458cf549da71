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
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
)

// How long a list of a namespace's pods stands: while they may be going unanswered, and while the attacher answers them all.
const (
	unattendedListAge = 20 * time.Second
	attendedListAge   = 3 * time.Minute
)

func (h *hooks) countPods(ctx context.Context, carrier *v1alpha1.AgentCarrier, pods []podWithStatus) error {
	carriers, err := kube.Carriers(ctx, h.client, carrier.Namespace)
	if err != nil {
		return err
	}
	// The cache's copy lacks what this reconcile has found.
	carriers = append(slices.DeleteFunc(slices.Clone(carriers), func(c v1alpha1.AgentCarrier) bool { return c.Name == carrier.Name }), *carrier)
	counts, err := h.count(ctx, carrier, carriers, pods)
	if err != nil {
		return err
	}
	requested, err := h.requested(ctx, carrier)
	if err != nil {
		return err
	}
	if requested {
		attended := !carrier.Status.StartOnly && carrier.Status.Checked != nil && h.Leases.AttacherRuns(ctx)
		unanswered, err := h.withoutStatus(ctx, carrier, carriers, attended)
		if err != nil {
			return err
		}
		for range unanswered {
			plan.Count(&counts, podstatus.Status{}, carrier, false)
		}
	}
	carrier.Status.Pods = counts
	return nil
}

func (h *hooks) count(ctx context.Context, carrier *v1alpha1.AgentCarrier, carriers []v1alpha1.AgentCarrier, pods []podWithStatus) (counts v1alpha1.PodCounts, err error) {
	offers, lookup := plan.Offers{}, kube.Lookup(h.client)
	for _, pod := range pods {
		outdated := false
		if plan.Loaded(pod.Status, carrier) {
			chain, err := request.ChainOf(ctx, lookup, carrier.Namespace, pod.metadata)
			if err != nil {
				return counts, err
			}
			report, err := kube.Report(ctx, h.client, carrier.Namespace, chain.Workload())
			if err != nil {
				return counts, err
			}
			chosen := plan.Choose(pod.metadata, chain, carriers, report)
			outdated = offers.Outdated(pod.Status, carrier, chosen.Choice(carrier.Name))
		}
		plan.Count(&counts, pod.Status, carrier, outdated)
	}
	return counts, nil
}

// podList is the running pods of a namespace. The cache holds only pods with Remora's annotations, so it lacks one that
// asks by way of its workload until the webhook or the attacher answers.
type podList struct {
	at   time.Time
	pods []metav1.PartialObjectMetadata
}

// withoutStatus counts the pods that ask for the agent and have no status. attended says that the attacher is running.
func (h *hooks) withoutStatus(ctx context.Context, carrier *v1alpha1.AgentCarrier, carriers []v1alpha1.AgentCarrier, attended bool) (n int32, err error) {
	if stored, found := h.podLists.Get(carrier.Namespace); found {
		list := stored.(podList)
		if n, err = h.countWithoutStatus(ctx, carrier, carriers, list.pods); err != nil || (attended && n == 0) {
			return n, err
		}
		if left := unattendedListAge - clock.Since(list.at); left > 0 {
			helmctl.RequeueAfter(ctx, left)
			return n, nil
		}
	}
	pods, err := kube.ListRunningPods(ctx, h.live, carrier.Namespace)
	if err != nil {
		return 0, fmt.Errorf("count the pods that ask for the agent: %w", err)
	}
	h.podLists.Set(carrier.Namespace, podList{at: clock.Now(), pods: pods}, attendedListAge)
	if n, err = h.countWithoutStatus(ctx, carrier, carriers, pods); n > 0 {
		helmctl.RequeueAfter(ctx, unattendedListAge)
	}
	return n, err
}

func (h *hooks) countWithoutStatus(ctx context.Context, carrier *v1alpha1.AgentCarrier, carriers []v1alpha1.AgentCarrier, pods []metav1.PartialObjectMetadata) (n int32, err error) {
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
		if chosen := plan.Choose(pod, chain, carriers, nil); chosen.Choice(carrier.Name) != nil {
			n++
		}
	}
	return n, nil
}
