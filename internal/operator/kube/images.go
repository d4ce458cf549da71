package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
)

// maxEnvSources bounds the requests that one container costs. One with more is never taken as known.
const maxEnvSources = 16

// Images returns a function that tells what a namespace knows of a container's image. Live is asked only for the metadata of the
// container's envFrom sources. Whatever cannot be read leaves the image unknown.
func Images(ctx context.Context, cache, live client.Reader, chain request.Chain, carriers []v1alpha1.AgentCarrier) func(*corev1.Container) look.Image {
	return func(container *corev1.Container) look.Image {
		if len(carriers) == 0 || len(container.EnvFrom) > maxEnvSources {
			return look.Image{}
		}
		namespace := carriers[0].Namespace
		// Anyone can call the webhook and read the key. With the namespace's UID in it, it does not show which Secrets exist.
		versions := []string{string(chain[len(chain)-1].UID)}
		for _, source := range container.EnvFrom {
			version, err := versionOf(ctx, live, namespace, source)
			if err != nil {
				return look.Image{}
			}
			versions = append(versions, version)
		}
		var reports []v1alpha1.JVMReportStatus
		for i := range carriers {
			if report, _ := Report(ctx, cache, namespace, look.ImagesOwner(&carriers[i])); report != nil {
				reports = append(reports, report.Status)
			}
		}
		return look.ImageIn(reports, look.ImageKey(container, versions))
	}
}

// versionOf is empty for a source that does not exist.
func versionOf(ctx context.Context, live client.Reader, namespace string, source corev1.EnvFromSource) (string, error) {
	object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1"}}
	switch {
	case source.ConfigMapRef != nil:
		object.Kind, object.Name = "ConfigMap", source.ConfigMapRef.Name
	case source.SecretRef != nil:
		object.Kind, object.Name = "Secret", source.SecretRef.Name
	}
	err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: object.Name}, object)
	return object.ResourceVersion, client.IgnoreNotFound(err)
}
