package javaagent

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// resolveImage sets the status's image. On an error the last one stays, so that targets keep working.
func (r *reconciler) resolveImage(ctx context.Context, agent *v1alpha1.JavaAgent) error {
	containers, unread := r.serverContainers(ctx, agent)
	image, serverVersion, err := plan.CarrierImage(agent, containers, r.Images)
	if err != nil {
		agent.Status.ServerVersion = cmp.Or(serverVersion, agent.Status.ServerVersion)
		return cmp.Or(unread, err)
	}
	agent.Status.Image, agent.Status.ServerVersion = image, serverVersion
	return nil
}

func (r *reconciler) serverContainers(ctx context.Context, agent *v1alpha1.JavaAgent) ([]corev1.Container, error) {
	ref := agent.Spec.Server.WorkloadRef
	if ref == nil {
		return nil, nil
	}
	kind := cmp.Or(ref.Kind, request.KindDeployment)
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(kube.Metadata(kind).GroupVersionKind())
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: agent.Namespace, Name: ref.Name}, raw); err != nil {
		return nil, reason.ServerNotFound.With("%s/%s: %v", kind, ref.Name, err)
	}
	var workload struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, &workload)
	return workload.Spec.Template.Spec.Containers, err
}
