package helmctl

import (
	"context"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"remora.dev/remora/internal/operator/kube"
)

// dependents holds every kind that a chart may render. Each such object must carry v1alpha1.LabelComponent.
var dependents = map[string]func() client.Object{
	"Deployment":     func() client.Object { return &appsv1.Deployment{} },
	"Service":        func() client.Object { return &corev1.Service{} },
	"ConfigMap":      func() client.Object { return &corev1.ConfigMap{} },
	"ServiceAccount": func() client.Object { return &corev1.ServiceAccount{} },
	"Role":           func() client.Object { return &rbacv1.Role{} },
	"RoleBinding":    func() client.Object { return &rbacv1.RoleBinding{} },
	"NetworkPolicy":  func() client.Object { return &networkingv1.NetworkPolicy{} },
}

// Dependents returns an empty object of every kind that a chart may render.
func Dependents() []client.Object {
	var objects []client.Object
	for _, empty := range dependents {
		objects = append(objects, empty())
	}
	return objects
}

// dependentHandler reconciles the owner of a rendered object, and has its release repaired if the object was
// edited or deleted.
func dependentHandler(kind schema.GroupVersionKind, releases *releases) handler.EventHandler {
	enqueue := func(q kube.Queue, object client.Object, drifted bool) {
		owner := metav1.GetControllerOfNoCopy(object)
		if owner == nil || !isOurs(*owner, kind) {
			return
		}
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: owner.Name}
		if drifted {
			releases.forget(key)
		}
		q.Add(reconcile.Request{NamespacedName: key})
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q kube.Queue) { enqueue(q, e.Object, false) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q kube.Queue) {
			enqueue(q, e.ObjectOld, edited(e.ObjectOld, e.ObjectNew))
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q kube.Queue) { enqueue(q, e.Object, true) },
	}
}

func isOurs(owner metav1.OwnerReference, kind schema.GroupVersionKind) bool {
	return owner.Kind == kind.Kind && owner.APIVersion == kind.GroupVersion().String()
}

// edited tells an edit from a change of status. Kinds with no status have no generation.
func edited(before, after client.Object) bool {
	if before.GetGeneration() == 0 {
		return before.GetResourceVersion() != after.GetResourceVersion()
	}
	return before.GetGeneration() != after.GetGeneration() ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) ||
		len(before.GetOwnerReferences()) != len(after.GetOwnerReferences())
}
