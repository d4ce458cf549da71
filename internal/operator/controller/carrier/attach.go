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
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// attacherHooks scale the attacher and report on it, in one reconcile.
type attacherHooks struct {
	*hooks

	demand *demand
}

// demand is what a namespace wants of an agent.
type demand struct {
	statuses []podWithStatus
	// requested says that an object asks for the agent.
	requested bool
}

type podWithStatus struct {
	podstatus.Status

	metadata metav1.Object
}

// readDemand reads the namespace's objects once in a reconcile.
func (h *attacherHooks) readDemand(ctx context.Context, carrier *v1alpha1.AgentCarrier) (*demand, error) {
	if h.demand != nil {
		return h.demand, nil
	}
	statuses, err := h.statuses(ctx, carrier)
	if err != nil {
		return nil, err
	}
	requested, err := h.requested(ctx, carrier)
	if err != nil {
		return nil, err
	}
	h.demand = &demand{statuses: statuses, requested: requested}
	return h.demand, nil
}

// needsAttacher is true while something asks for the agent, or a pod's status or certificates need keeping.
func (h *hooks) needsAttacher(carrier *v1alpha1.AgentCarrier, d *demand) bool {
	needsKeeping := func(s podWithStatus) bool { return s.State != podstatus.Retained || s.TLS != nil }
	return hasAttacher(carrier) && carrier.Status.Checked != nil && (d.requested || slices.ContainsFunc(d.statuses, needsKeeping))
}

// requested reports whether an object of the namespace asks for the agent. Only an attacher sees whether a pod matches a rule.
func (h *hooks) requested(ctx context.Context, carrier *v1alpha1.AgentCarrier) (bool, error) {
	if plan.HasRules(*carrier) {
		return true, nil
	}
	carriers, err := kube.Carriers(ctx, h.client, carrier.Namespace)
	if err != nil {
		return false, err
	}
	annotated, err := kube.AnnotatedIn(ctx, h.client, carrier.Namespace)
	return slices.ContainsFunc(annotated, func(a kube.Annotated) bool {
		asked, _ := request.Read(request.Chain{request.SourceOf(a.Kind, a.Object)})
		named, _ := plan.Named(asked, carrier.Namespace, carriers)
		return slices.ContainsFunc(named, func(c *v1alpha1.AgentCarrier) bool { return c.Name == carrier.Name })
	}), err
}

func (h *hooks) statuses(ctx context.Context, carrier *v1alpha1.AgentCarrier) ([]podWithStatus, error) {
	pods, err := kube.List(ctx, h.client, request.KindPod, carrier.Namespace)
	var statuses []podWithStatus
	for i := range pods {
		if status, ok := podstatus.Get(pods[i].Annotations, carrier.Name); ok && pods[i].DeletionTimestamp == nil {
			statuses = append(statuses, podWithStatus{status, &pods[i]})
		}
	}
	return statuses, err
}

// report gives the attacher what its Role cannot read, and reports on it and on its results.
func (h *attacherHooks) report(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	namespace := kube.Metadata(request.KindNamespace)
	if err := h.client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return err
	}
	carrier.Status.Namespace, carrier.Status.StartOnly = nil, !h.attachesLive(carrier)
	if own := request.Own(namespace.Annotations); own != nil {
		carrier.Status.Namespace = &v1alpha1.NamespaceRequest{UID: namespace.UID, Annotations: own}
	}

	d, err := h.readDemand(ctx, carrier)
	if err != nil {
		return err
	}
	problem := h.attacherProblem(ctx, carrier, d)
	carrier.Status.AttacherRunning = problem == nil && h.needsAttacher(carrier, d)
	return cmp.Or(h.countPods(ctx, carrier, d, problem == nil), h.summarizeHalts(ctx, carrier, d), problem)
}

func (h *hooks) attacherProblem(ctx context.Context, carrier *v1alpha1.AgentCarrier, d *demand) error {
	if !h.needsAttacher(carrier, d) {
		return nil
	}
	deployment, err := h.attacherOf(ctx, carrier)
	if err != nil {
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
