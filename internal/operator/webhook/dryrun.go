package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
)

// DryRun asks the API server whether it would admit a pod, with every policy, quota and other webhook that applies.
type DryRun struct {
	// Core is a client of the core API group.
	Core rest.Interface
}

// trialAnnotation holds a trial. Remora's webhook leaves the operator's dry runs alone unless they have it.
const trialAnnotation = "probe.remora.dev/trial"

// trial asks Remora's webhook to change the pod of a dry run, with these of the patch.Options. So the change is made at the same
// point as in a real request, where the webhooks that run earlier do not see it.
type trial struct {
	InitContainers bool `json:"initContainers,omitempty"`
	NoVariableFile bool `json:"noVariableFile,omitempty"`
}

// Refusal returns why the API server refuses a pod with the change that these options lead to. It is nil if it admits the pod, or
// gives no answer in time. The spec is JSON, so that fields newer than Remora count.
func (d DryRun) Refusal(ctx context.Context, pod *metav1.ObjectMeta, spec json.RawMessage, change admission.Outcome, options patch.Options) error {
	asked, err := json.Marshal(trial{InitContainers: options.InitContainers, NoVariableFile: options.NoVariableFile})
	if err != nil {
		return err
	}
	metadata := metadataOf(pod)
	metav1.SetMetaDataAnnotation(&metadata, trialAnnotation, string(asked))
	result := d.create(ctx, metadata, spec)
	if result.Error() != nil || !change.ImageVolumes {
		return refusalIn(result)
	}
	// With its feature gate off, the API server drops an image volume in silence, and the JVM would lack the launcher.
	var admitted corev1.Pod
	if result.Into(&admitted) == nil && !patch.HasImageVolumes(&admitted.Spec) {
		return errors.New("the API server drops image volumes")
	}
	return nil
}

func (d DryRun) admitsUnchanged(ctx context.Context, pod *metav1.ObjectMeta, spec json.RawMessage) bool {
	return refusalIn(d.create(ctx, metadataOf(pod), spec)) == nil
}

func metadataOf(pod *metav1.ObjectMeta) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{
		Name: pod.Name, GenerateName: pod.GenerateName, Namespace: pod.Namespace,
		Labels: pod.Labels, Annotations: maps.Clone(pod.Annotations), OwnerReferences: slices.Clone(pod.OwnerReferences),
	}
	delete(metadata.Annotations, trialAnnotation)
	for i := range metadata.OwnerReferences {
		// Setting this takes a right over the owner that the operator lacks.
		metadata.OwnerReferences[i].BlockOwnerDeletion = nil
	}
	return metadata
}

func (d DryRun) create(ctx context.Context, metadata metav1.ObjectMeta, spec json.RawMessage) rest.Result {
	body, _ := json.Marshal(struct { //nolint:errchkjson // The spec was decoded from JSON, or encoded to it.
		metav1.TypeMeta
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, metadata, spec})
	return d.Core.Post().Namespace(metadata.Namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", "application/json").WarningHandlerWithContext(rest.NoWarnings{}).MaxRetries(0).Body(body).Do(ctx)
}

func refusalIn(result rest.Result) error {
	err := result.Error()
	var answer apierrors.APIStatus
	switch {
	case !errors.As(err, &answer), apierrors.IsTooManyRequests(err), apierrors.IsTimeout(err), apierrors.IsServerTimeout(err):
		return nil
	case apierrors.IsAlreadyExists(err):
		// A name is found to be taken only after admission.
		return nil
	}
	return err
}
