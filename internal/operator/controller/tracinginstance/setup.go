// Package tracinginstance runs each TracingInstance's Helm release, provisions the operator's own
// instance, and points the operator's spans at it.
package tracinginstance

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/tracing"
)

type instance = v1alpha1.TracingInstance

// Options configure Setup.
type Options struct {
	// Provider is nil with tracing off. Users' instances are reconciled all the same.
	Provider *tracing.Provider
	// Namespace is the operator's own.
	Namespace string
	// Provision is --provision-own-instance.
	Provision bool
	// ExposeQuery is --expose-jaeger-query.
	ExposeQuery bool
	Images      images.Set
	// Attacher is the attacher's ServiceAccount, which may read the Secrets of the operator's own instance.
	Attacher kube.Account
	// Core is a client of the core API group.
	Core rest.Interface
}

// runtimeValues is the chart's .Values.runtime.
type runtimeValues struct {
	Image            string       `json:"image"`
	ImagePullSecrets []string     `json:"imagePullSecrets,omitempty"`
	ExposeQuery      bool         `json:"exposeQuery"`
	Attacher         kube.Account `json:"attacher"`
	Secrets          []string     `json:"secrets,omitempty"`
}

// Setup adds the package's work to the manager, and returns the instances' hooks.
func Setup(ctx context.Context, mgr manager.Manager, o Options) (helmctl.Extension, error) {
	export := &exporter{
		provider: o.Provider, core: o.Core, live: mgr.GetAPIReader(), cached: mgr.GetClient(), provisions: o.Provision,
		own: types.NamespacedName{Namespace: o.Namespace, Name: v1alpha1.OwnTracingInstance},
	}
	exposed := func(t *instance) bool {
		return t.Spec.ExposeQuery || (o.ExposeQuery && client.ObjectKeyFromObject(t) == export.own)
	}
	hooks := helmctl.Hooks[*instance]{
		Runtime: func(_ context.Context, t *instance) (any, error) {
			values := runtimeValues{Image: o.Images.Jaeger(), ImagePullSecrets: o.Images.PullSecrets(), ExposeQuery: exposed(t), Attacher: o.Attacher}
			if export.active() && client.ObjectKeyFromObject(t) == export.own {
				values.Secrets = t.Spec.SecretNames()
			}
			return values, nil
		},
		After: []helmctl.Hook[*instance]{
			{Name: "jaeger", Condition: v1alpha1.ConditionJaegerReady, Run: reporter{mgr.GetClient(), exposed}.hook},
			{Name: "span export", Condition: v1alpha1.ConditionSpanExport, Run: export.hook},
		},
	}
	kind := helmctl.Kind[*instance]{
		GVK:         v1alpha1.GroupVersion.WithKind(v1alpha1.KindTracingInstance),
		New:         func() *instance { return &instance{} },
		ReleaseName: names.Tracing,
		Hooks:       hooks,
		Watches:     func(b *builder.Builder) { b.WatchesRawSource(export.healthChanges()) },
	}
	if !export.active() {
		return kind, nil
	}
	var err error
	if o.Provision {
		err = mgr.Add(provisioner{client: mgr.GetClient(), live: mgr.GetAPIReader(), own: export.own, log: mgr.GetLogger()})
	}
	return kind, errors.Join(err, export.setup(ctx, mgr))
}
