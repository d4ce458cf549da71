package carrier

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// needsAttacher is true while something asks for the agent, or a pod's status or certificates need keeping.
func (h *hooks) needsAttacher(ctx context.Context, carrier *v1alpha1.AgentCarrier, statuses []podstatus.Status) (bool, error) {
	if !h.attachesLive(carrier) || carrier.Status.Checked == nil {
		return false, nil
	}
	if slices.ContainsFunc(statuses, func(s podstatus.Status) bool { return s.State != podstatus.Retained || s.TLS != nil }) {
		return true, nil
	}
	return h.requested(ctx, carrier)
}

// requested reports whether an object of the namespace asks for the agent.
func (h *hooks) requested(ctx context.Context, carrier *v1alpha1.AgentCarrier) (bool, error) {
	carriers, err := kube.Carriers(ctx, h.client, carrier.Namespace)
	if err != nil {
		return false, err
	}
	annotated, err := kube.AnnotatedIn(ctx, h.client, carrier.Namespace)
	return slices.ContainsFunc(annotated, func(a kube.Annotated) bool {
		return asksFor(carrier, request.Chain{request.SourceOf(a.Kind, a.Object)}, carriers)
	}), err
}

func (h *hooks) statuses(ctx context.Context, carrier *v1alpha1.AgentCarrier) ([]podstatus.Status, error) {
	pods, err := kube.List(ctx, h.client, request.KindPod, carrier.Namespace)
	var statuses []podstatus.Status
	for i := range pods {
		if status, ok := podstatus.Get(pods[i].Annotations, carrier.Name); ok && pods[i].DeletionTimestamp == nil {
			statuses = append(statuses, status)
		}
	}
	return statuses, err
}

// attach gives the attacher what its Role cannot read, and reports on it and on its results.
func (h *hooks) attach(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	namespace := kube.Metadata(request.KindNamespace)
	if err := h.client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return err
	}
	carrier.Status.Namespace = nil
	if own := request.Own(namespace.Annotations); own != nil {
		carrier.Status.Namespace = &v1alpha1.NamespaceRequest{UID: namespace.UID, Annotations: own}
	}

	statuses, err := h.statuses(ctx, carrier)
	if err != nil {
		return err
	}
	problem := h.attacherProblem(ctx, carrier, statuses)
	return cmp.Or(h.countPods(ctx, carrier, statuses, problem == nil), problem)
}

func (h *hooks) countPods(ctx context.Context, carrier *v1alpha1.AgentCarrier, statuses []podstatus.Status, attacherReady bool) error {
	live := h.attachesLive(carrier)
	counts := count(statuses, carrier.Status.Checked, live)
	requested, err := h.requested(ctx, carrier)
	var unanswered int32
	if requested {
		unanswered, err = h.unanswered(ctx, carrier, live && attacherReady && carrier.Status.Checked != nil)
	}
	if live {
		counts.Pending += unanswered
	} else {
		counts.NeedsRestart += unanswered
	}
	if err == nil {
		carrier.Status.Pods = counts
	}
	return err
}

func (h *hooks) attacherProblem(ctx context.Context, carrier *v1alpha1.AgentCarrier, statuses []podstatus.Status) error {
	if needed, err := h.needsAttacher(ctx, carrier, statuses); err != nil || !needed {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: carrier.Namespace, Name: names.Carrier(carrier.Name)}}
	if err := h.client.Get(ctx, client.ObjectKeyFromObject(deployment), deployment); client.IgnoreNotFound(err) != nil {
		return err
	}
	return unavailable(deployment)
}

func unavailable(deployment *appsv1.Deployment) error {
	if deployment.Status.AvailableReplicas > 0 {
		return nil
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return reason.AttacherUnavailable.With("Deployment %s cannot create its pod: %s", deployment.Name, condition.Message)
		}
	}
	return reason.AttacherUnavailable.With("Deployment %s has no available pod", deployment.Name)
}
