package report

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// podWebhook is the name that every install gives the webhook for pods.
const podWebhook = "pods.remora.dev"

// unwatched finds carriers that an uninstall, or a shorter list of namespaces, has left behind: their status says that the webhook
// works, and no webhook covers their namespace. It returns nil also for a user who may not read webhooks.
func (r *Reader) unwatched(ctx context.Context, carriers []v1alpha1.AgentCarrier) *reason.Problem {
	claimsWebhook := func(carrier v1alpha1.AgentCarrier) bool {
		return meta.IsStatusConditionTrue(carrier.Status.Conditions, v1alpha1.ConditionWebhookReachable)
	}
	if !slices.ContainsFunc(carriers, claimsWebhook) {
		return nil
	}
	var configurations admissionv1.MutatingWebhookConfigurationList
	namespace := kube.Metadata(request.KindNamespace)
	if r.client.List(ctx, &configurations) != nil || r.client.Get(ctx, client.ObjectKey{Name: r.namespace}, namespace) != nil {
		return nil
	}
	for _, configuration := range configurations.Items {
		for _, webhook := range configuration.Webhooks {
			selector, err := metav1.LabelSelectorAsSelector(webhook.NamespaceSelector)
			if err == nil && webhook.Name == podWebhook && selector.Matches(labels.Set(namespace.Labels)) {
				return nil
			}
		}
	}
	return reason.NamespaceUnwatched.With("no install of Remora watches namespace %s, so the status of its AgentCarriers is out of date", r.namespace)
}
