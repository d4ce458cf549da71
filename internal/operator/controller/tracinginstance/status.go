package tracinginstance

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// reporter writes an instance's addresses into its status, and says whether its Jaeger runs.
type reporter struct {
	cached  client.Reader
	exposed func(*instance) bool
}

func (r reporter) hook(ctx context.Context, t *instance) error {
	if external := t.Spec.External; external != nil {
		target, err := tracing.EndpointOf(external)
		t.Status.OTLPAddress, t.Status.UIAddress = target.Address, external.UIURL
		return err
	}
	key := client.ObjectKeyFromObject(t)
	t.Status.OTLPAddress, t.Status.UIAddress = tracing.JaegerTarget(key).Address, "http://localhost:16686"
	if r.exposed(t) {
		t.Status.UIAddress = "http://" + names.TracingHost(key.Namespace, key.Name) + ":16686"
	}

	deployment := &appsv1.Deployment{}
	key.Name = names.Tracing(key.Name)
	if err := r.cached.Get(ctx, key, deployment); client.IgnoreNotFound(err) != nil {
		return err
	}
	return availability(key.Name, deployment)
}

func availability(name string, d *appsv1.Deployment) error {
	if s := d.Status; s.ObservedGeneration >= d.Generation && s.AvailableReplicas > 0 && s.UpdatedReplicas == s.Replicas {
		return nil
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			return reason.JaegerUnavailable.With("Deployment %s cannot create its pod: %s", name, c.Message)
		}
	}
	return reason.JaegerUnavailable.With("Deployment %s has no available pod", name)
}
