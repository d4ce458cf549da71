// Package helmctl is the controller of every Helm-backed kind in watches.yaml.
//
// It drives helm-operator-plugins' client directly. That library's stock reconciler gives hooks no context, only
// logs their errors, erases status fields, never recovers a pending release and takes over any release of the
// same name.
package helmctl

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/telemetry/events"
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

// Hooks are the Go of one reconcile. Each part is optional.
type Hooks[T Resource] struct {
	// Before runs ahead of Runtime, and After follows the release.
	Before, After []Hook[T]
	// Runtime computes .Values.runtime. An error leaves the release as it is, and shows in Deployed.
	Runtime func(ctx context.Context, resource T) (any, error)
}

// Extension is a Kind, whatever its type of resource.
type Extension interface {
	groupVersionKind() schema.GroupVersionKind
	setUp(mgr manager.Manager, watch Watch, recorder *events.Recorder) error
}

// Kind adds Go to the entry of watches.yaml that has its GVK.
type Kind[T Resource] struct {
	GVK schema.GroupVersionKind
	New func() T
	// ReleaseName maps a resource's name to its release's.
	ReleaseName func(name string) string
	// HooksOnly names the fields of the spec that the chart does not get, so that a change to them makes no new revision of the release.
	HooksOnly []string
	Hooks     Hooks[T]
	// Reconciled, if set, is shown the resource with its new status.
	Reconciled func(T)
	// Gone, if set, is told of a resource that was deleted.
	Gone func(client.ObjectKey)
	// Watches, if set, adds what else should cause a reconcile.
	Watches func(*builder.Builder)
}
