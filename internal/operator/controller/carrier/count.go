package carrier

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func (h *hooks) countPods(ctx context.Context, carrier *v1alpha1.AgentCarrier, d *demand, attacherReady bool) error {
	carriers, err := kube.Carriers(ctx, h.client, carrier.Namespace)
	if err != nil {
		return err
	}
	// The cache's copy lacks what this reconcile has found.
	carriers = append(slices.DeleteFunc(slices.Clone(carriers), func(c v1alpha1.AgentCarrier) bool { return c.Name == carrier.Name }), *carrier)
	counts, err := h.count(ctx, carrier, carriers, d.statuses)
	if d.requested && err == nil {
		var n int32
		n, err = h.withoutStatus(ctx, carrier, carriers, !carrier.Status.StartOnly && attacherReady && carrier.Status.Checked != nil)
		for range n {
			plan.Count(&counts, podstatus.Status{}, carrier, false)
		}
	}
	if err == nil {
		carrier.Status.Pods = counts
	}
	return err
}

func (h *hooks) count(ctx context.Context, carrier *v1alpha1.AgentCarrier, carriers []v1alpha1.AgentCarrier, pods []podWithStatus) (counts v1alpha1.PodCounts, err error) {
	offers, lookup, reads := plan.Offers{}, kube.Lookup(h.client), 0
	for _, pod := range pods {
		if pod.State == podstatus.Retained && h.hasOutlived(ctx, pod, carrier.Name, &reads) {
			continue
		}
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

// hasOutlived reads each version of a pod once, and leaves what is over its budget of reads to the next reconcile.
func (h *hooks) hasOutlived(ctx context.Context, pod podWithStatus, agent string, reads *int) bool {
	const maxReads = 100
	key := [3]string{string(pod.metadata.GetUID()), pod.metadata.GetResourceVersion(), agent}
	if known, found := h.outlived.Get(key); found {
		h.outlived.Set(key, known, time.Hour)
		return known.(bool)
	}
	whole := &corev1.Pod{}
	if *reads++; *reads > maxReads || h.live.Get(ctx, client.ObjectKey{Namespace: pod.metadata.GetNamespace(), Name: pod.metadata.GetName()}, whole) != nil {
		helmctl.RequeueAfter(ctx, unattendedListAge)
		return false
	}
	outlived := podstatus.Finished(whole) || pod.Outlived(whole, agent)
	h.outlived.Set(key, outlived, time.Hour)
	return outlived
}

// podList is the running pods of a namespace. The cache holds only pods with Remora's annotations, so it lacks one that
// asks by way of its workload until the webhook or an attacher answers.
type podList struct {
	at   time.Time
	pods []metav1.PartialObjectMetadata
}

// withoutStatus counts the pods that ask for the agent and have no status. attended says that an attacher is running.
func (h *hooks) withoutStatus(ctx context.Context, carrier *v1alpha1.AgentCarrier, carriers []v1alpha1.AgentCarrier, attended bool) (n int32, err error) {
	if stored, found := h.podLists.Get(carrier.Namespace); found {
		list := stored.(podList)
		if n, err = h.countWithoutStatus(ctx, carrier, carriers, list.pods); err != nil || (attended && n == 0) {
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
