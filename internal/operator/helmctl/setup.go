package helmctl

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/events"
)

// Setup adds a controller to the manager for each watch. One that has no extension only renders its chart.
func Setup(mgr manager.Manager, watches []Watch, recorder *events.Recorder, extensions ...Extension) error {
	byKind := map[schema.GroupVersionKind]Extension{}
	for _, extension := range extensions {
		kind := extension.groupVersionKind()
		if !slices.ContainsFunc(watches, func(w Watch) bool { return w.GroupVersionKind == kind }) {
			return fmt.Errorf("watches.yaml has no entry for %s, which has hooks", kind)
		}
		byKind[kind] = extension
	}
	for _, watch := range watches {
		var err error
		extension := byKind[watch.GroupVersionKind]
		if extension == nil {
			extension, err = registerChartOnly(mgr.GetScheme(), watch.GroupVersionKind)
		}
		if err == nil {
			err = extension.setUp(mgr, watch, recorder)
		}
		if err != nil {
			return fmt.Errorf("watches.yaml, %s: %w", watch.Kind, err)
		}
	}
	return nil
}

func (k Kind[T]) groupVersionKind() schema.GroupVersionKind { return k.GVK }

func (k Kind[T]) setUp(mgr manager.Manager, watch Watch, recorder *events.Recorder) error {
	if _, err := mgr.GetRESTMapper().RESTMapping(k.GVK.GroupKind(), k.GVK.Version); err != nil {
		return fmt.Errorf("is its CRD installed? %w", err)
	}
	releases, err := newReleases(mgr, watch.chart)
	if err != nil {
		return err
	}
	r := &reconciler[T]{kind: k, watch: watch, client: mgr.GetClient(), cache: mgr.GetCache(), releases: releases, events: recorder}

	b := builder.ControllerManagedBy(mgr).
		For(r.newRaw()).
		WithOptions(kube.Workers(ptr.Deref(watch.MaxConcurrentReconciles, 1)))
	if ptr.Deref(watch.WatchDependentResources, true) {
		for _, dependent := range Dependents() {
			b.Watches(dependent, dependentHandler(k.GVK, releases))
		}
	}
	if k.Watches != nil {
		k.Watches(b)
	}
	return b.Complete(r)
}
