// Package helmctl is the controller of every Helm-backed kind in watches.yaml.
//
// It drives helm-operator-plugins' client directly. That library's stock reconciler gives hooks no context, only
// logs their errors, erases status fields, never recovers a pending release and takes over any release of the
// same name.
package helmctl

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/api/v1alpha1"
)

// Resource is a custom resource whose spec is chart values.
type Resource interface {
	v1alpha1.Resource
	ReleaseStatus() *v1alpha1.ReleaseStatus
}

// Hook is dynamic work around a release. It may change the resource's status, which is written afterwards.
// A failed hook stops neither the release nor other hooks, and is tried again.
type Hook[T Resource] struct {
	// Name names the hook's span.
	Name string
	// Condition, if set, is the condition that shows the hook's error.
	Condition string
	// Advisory keeps the condition out of Ready.
	Advisory bool
	Run      func(ctx context.Context, resource T) error
}

// Kind adds Go to one entry of watches.yaml.
type Kind[T Resource] struct {
	// Name is the kind's name in watches.yaml.
	Name string
	New  func() T
	// ReleaseName maps a resource's name to its release's.
	ReleaseName func(name string) string
	// Before runs ahead of Runtime, and After follows the release.
	Before, After []Hook[T]
	// Runtime computes .Values.runtime. An error leaves the release as it is, and shows in Deployed.
	Runtime func(ctx context.Context, resource T) (any, error)
	// Reconciled, if set, is shown the resource with its new status.
	Reconciled func(T)
	// Gone, if set, is told of a resource that was deleted.
	Gone func(client.ObjectKey)
	// Watches, if set, adds what else should cause a reconcile.
	Watches func(*builder.Builder)
}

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

// Setup adds a kind's controller to the manager.
func Setup[T Resource](mgr manager.Manager, kind Kind[T]) error {
	watch, err := loadWatch(kind.Name)
	if err != nil {
		return err
	}
	releases, err := newReleases(mgr, watch.ChartPath)
	if err != nil {
		return fmt.Errorf("set up %s: %w", kind.Name, err)
	}
	r := &reconciler[T]{kind: kind, watch: watch, client: mgr.GetClient(), cache: mgr.GetCache(), releases: releases}

	b := builder.ControllerManagedBy(mgr).
		For(r.newRaw()).
		WithOptions(controller.Options{MaxConcurrentReconciles: ptr.Deref(watch.MaxConcurrentReconciles, 1)})
	if ptr.Deref(watch.WatchDependentResources, true) {
		for _, dependent := range Dependents() {
			b.Watches(dependent, dependentHandler(kind.Name, releases))
		}
	}
	if kind.Watches != nil {
		kind.Watches(b)
	}
	return b.Complete(r)
}

// newRaw is the resource as stored: the typed form would drop mistyped values unseen.
func (r *reconciler[T]) newRaw() *unstructured.Unstructured {
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(r.watch.GroupVersionKind)
	return raw
}
