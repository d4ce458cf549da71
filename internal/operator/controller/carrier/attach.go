package carrier

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

type podWithStatus struct {
	podstatus.Status

	metadata metav1.Object
}

// requested reports whether an object of the namespace asks for the agent. Only the attacher sees whether a pod matches a rule.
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

// report is the hook of the AttacherReady condition. It also sums up the attacher's results.
func (h *hooks) report(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	status := &carrier.Status
	deployed := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDeployed)
	status.AttacherBound = h.isGuarded(carrier) && (status.AttacherBound || deployed)
	status.StartOnly = !h.isGuarded(carrier) || !h.LiveAttach
	problem := h.attacherProblem(ctx, carrier)
	if !h.isTarget(carrier) {
		status.Namespace, status.Default, status.Halts, status.Pods = nil, nil, nil, v1alpha1.PodCounts{}
		return problem
	}

	namespace := kube.Metadata(request.KindNamespace)
	if err := h.client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return err
	}
	status.Namespace = nil
	if own := request.Own(namespace.Annotations); own != nil {
		status.Namespace = &v1alpha1.NamespaceRequest{UID: namespace.UID, Annotations: own}
	}
	pods, err := h.statuses(ctx, carrier)
	if err != nil {
		return err
	}
	return cmp.Or(h.countPods(ctx, carrier, pods), h.summarizeHalts(ctx, carrier, pods), problem)
}

func (h *hooks) attacherProblem(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if h.isGuarded(carrier) && !h.Leases.AttacherRuns(ctx) {
		return reason.AttacherUnavailable.With("no attacher holds the Lease %s in namespace %s", names.AttacherLease, h.Namespace)
	}
	if revisions, err := h.revisionsToHold(ctx, carrier); len(revisions) == 0 || err != nil {
		return err
	}
	var files appsv1.Deployment
	name := names.Carrier(carrier.Name)
	if err := h.client.Get(ctx, client.ObjectKey{Namespace: carrier.Namespace, Name: name}, &files); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, condition := range files.Status.Conditions {
		refused := condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue
		stuck := condition.Type == appsv1.DeploymentProgressing && condition.Status == corev1.ConditionFalse
		if refused || stuck {
			return reason.AgentFilesUnavailable.With("Deployment %s cannot run its pod: %s", name, condition.Message)
		}
	}
	if files.Status.AvailableReplicas == 0 {
		return reason.AgentFilesPending.With("Deployment %s has no available pod yet", name)
	}
	return nil
}

// followAttacher has every carrier reconciled when the attacher comes or goes. The expiry of a Lease causes no event.
func (h *hooks) followAttacher(ctx context.Context) error {
	ran := h.Leases.AttacherRuns(ctx)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if runs := h.Leases.AttacherRuns(ctx); runs != ran {
			ran = runs
			h.reconcileAll()
		}
	}, time.Second)
	return nil
}
