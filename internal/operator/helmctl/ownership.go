package helmctl

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// ownedBy goes by the owner's name, since its UID changes when a backup is restored.
func ownedBy(object metav1.Object, owner client.Object) bool {
	return object.GetNamespace() == owner.GetNamespace() && slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return isOurs(ref, owner.GetObjectKind().GroupVersionKind()) && ref.Name == owner.GetName()
	})
}

func (r *run) owns(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	return ownedBy(object, r.owner) ||
		(annotations["meta.helm.sh/release-name"] == r.name && annotations["meta.helm.sh/release-namespace"] == r.owner.GetNamespace())
}

func (r *run) key() client.ObjectKey {
	return client.ObjectKey{Namespace: r.owner.GetNamespace(), Name: r.name}
}

// checkOwnership stops a release before it touches an object of someone else's. It stands in for Helm's own check,
// which covers neither repairs nor objects that were replaced after the install.
func (r *run) checkOwnership(ctx context.Context) error {
	for _, kind := range r.rendered.kinds() {
		existing := dependents[kind]()
		switch err := r.releases.live.Get(ctx, r.key(), existing); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return err
		case !r.owns(existing):
			return reason.Clash.With("%s/%s in namespace %s is not Remora's", kind, r.name, r.owner.GetNamespace())
		case r.selectorDiffers(existing):
			// A selector cannot be changed, so Helm makes the Deployment anew.
			if err := kube.Delete(ctx, r.releases.writer, existing); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) selectorDiffers(existing client.Object) bool {
	var rendered appsv1.Deployment
	deployment, isDeployment := existing.(*appsv1.Deployment)
	if !isDeployment || json.Unmarshal(r.rendered.objects[request.KindDeployment], &rendered) != nil {
		return false
	}
	return !equality.Semantic.DeepEqual(deployment.Spec.Selector, rendered.Spec.Selector)
}

// prune deletes the release's objects of the kinds that the chart no longer renders. It reads the cache, and no
// stored manifest, so an object cannot be saved from it by editing one.
func (r *run) prune(ctx context.Context, rendered []string) error {
	for kind, empty := range dependents {
		if slices.Contains(rendered, kind) {
			continue
		}
		object := empty()
		err := r.releases.writer.Get(ctx, r.key(), object)
		if err == nil && r.owns(object) && object.GetDeletionTimestamp() == nil {
			err = r.releases.writer.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s/%s: %w", kind, r.name, err)
		}
	}
	return nil
}
