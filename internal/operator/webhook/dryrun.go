package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
)

// DryRun asks the API server whether it would admit a pod, with every policy, quota and other webhook that applies.
// Remora's own webhook leaves the operator's dry runs alone.
type DryRun struct {
	// Core is a client of the core API group.
	Core rest.Interface
}

// Refusal returns why the API server refuses a pod with this change. It is nil if it admits the pod, or gives no
// answer in time. The spec is JSON, so that fields newer than Remora count.
func (d DryRun) Refusal(ctx context.Context, pod *metav1.ObjectMeta, spec json.RawMessage, change admission.Outcome) error {
	metadata := metav1.ObjectMeta{
		Name: pod.Name, GenerateName: pod.GenerateName, Namespace: pod.Namespace,
		Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: slices.Clone(pod.OwnerReferences),
	}
	for i := range metadata.OwnerReferences {
		// Setting this takes a right over the owner that the operator lacks.
		metadata.OwnerReferences[i].BlockOwnerDeletion = nil
	}
	body, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, metadata, spec})
	if err == nil {
		body, err = patch.Apply(body, change.Operations)
	}
	if err != nil {
		return err
	}
	result := d.Core.Post().Namespace(pod.Namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", "application/json").WarningHandlerWithContext(rest.NoWarnings{}).MaxRetries(0).Body(body).Do(ctx)
	// With its feature gate off, the API server drops an image volume in silence, and the JVM would lack the launcher.
	var admitted corev1.Pod
	if err = result.Error(); err == nil && change.ImageVolumes && result.Into(&admitted) == nil && !patch.HasImageVolumes(&admitted.Spec) {
		return errors.New("the API server drops image volumes")
	}
	// A name is found to be taken only after admission.
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) || apierrors.IsAlreadyExists(err) || apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) {
		return nil
	}
	return err
}
