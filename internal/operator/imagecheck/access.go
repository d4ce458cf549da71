package imagecheck

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/names"
)

// Credentials is what a check's pod would pull with in one namespace.
type Credentials struct {
	Secrets []corev1.LocalObjectReference
	// Contents has a digest of each of those Secrets that exists.
	Contents sets.Set[string]
}

// CredentialsOf reads the pull Secrets that are named for a carrier, or with none, those of its namespace's default ServiceAccount.
func (c Checker) CredentialsOf(ctx context.Context, carrier *v1alpha1.AgentCarrier) (Credentials, error) {
	found := Credentials{Secrets: patch.PullSecrets(carrier, c.Images.PullSecrets()), Contents: sets.New[string]()}
	if len(found.Secrets) == 0 {
		var account corev1.ServiceAccount
		if err := c.Live.Get(ctx, client.ObjectKey{Namespace: carrier.Namespace, Name: "default"}, &account); client.IgnoreNotFound(err) != nil {
			return found, fmt.Errorf("read the default ServiceAccount: %w", err)
		}
		found.Secrets = account.ImagePullSecrets
	}
	for _, ref := range found.Secrets {
		if ref.Name == "" {
			continue
		}
		var secret corev1.Secret
		switch err := c.Live.Get(ctx, client.ObjectKey{Namespace: carrier.Namespace, Name: ref.Name}, &secret); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return found, fmt.Errorf("read pull Secret %s: %w", ref.Name, err)
		default:
			found.Contents.Insert(names.LongHash(string(secret.Type), string(secret.Data[corev1.DockerConfigJsonKey]), string(secret.Data[corev1.DockerConfigKey])))
		}
	}
	return found, nil
}

// RewritesAlike reports whether the webhooks of the Run's namespace give the checked images the names that they got in another one.
// It tries that in a dry run. A pod that is refused tells nothing: the pod webhook's own dry run covers the namespace's policies.
func (r *Run) RewritesAlike(ctx context.Context, checked v1alpha1.CheckedCarrier) (bool, error) {
	sent, err := r.pod(ctx, checked, PullDefault)
	if err != nil {
		return false, err
	}
	sent.Name, sent.GenerateName = "", "remora-check-"
	dropFileCheck(sent)
	admitted := sent.DeepCopy()
	if err := r.Client.Create(ctx, admitted, client.DryRunAll); err != nil {
		return true, nil //nolint:nilerr // See above.
	}
	differs := slices.ContainsFunc(slices.Concat(sent.Spec.InitContainers, sent.Spec.Containers), func(container corev1.Container) bool {
		return look.Container(admitted, container.Name).Image != checked.AsAdmitted(container.Image)
	})
	return !differs, nil
}
