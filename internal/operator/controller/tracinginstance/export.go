package tracinginstance

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// exporter points this process's spans at the operator's own instance.
type exporter struct {
	provider     *tracing.Provider
	live, cached client.Reader
	core         rest.Interface
	own          types.NamespacedName
	provisions   bool
}

// active is false when tracing is off, or a flag or variable names the collector.
func (e *exporter) active() bool { return e.provider.Enabled() && !e.provider.External() }

// hook is the span export hook. Only the leader runs it, and it alone reports.
func (e *exporter) hook(ctx context.Context, t *instance) error {
	if !e.active() || client.ObjectKeyFromObject(t) != e.own {
		return v1alpha1.ErrNotApplicable
	}
	if err := e.follow(ctx, t); err != nil {
		return err
	}
	if problem := reason.Of(e.provider.Health()); problem != nil {
		return &reason.Problem{Code: problem.Code, Detail: t.Status.OTLPAddress + ": " + problem.Detail}
	}
	return nil
}

// healthChanges has the hook run when export fails or resumes.
func (e *exporter) healthChanges() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		e.provider.OnHealthChange(func() { queue.Add(reconcile.Request{NamespacedName: e.own}) })
		return nil
	})
}

// follow keeps the last good target after an error.
func (e *exporter) follow(ctx context.Context, t *instance) error {
	target, err := tracing.TargetOf(ctx, e.core, t)
	if err == nil {
		e.provider.Retarget(target)
	}
	return err
}

// setup makes every replica follow the instance, since those that do not lead serve admissions too.
func (e *exporter) setup(ctx context.Context, mgr manager.Manager) error {
	// Tracing must not stop the operator from starting; the controller tries again.
	if _, err := e.sync(ctx, e.live); err != nil {
		mgr.GetLogger().Error(err, "Cannot find the collector yet")
	}
	isOwn := predicate.NewPredicateFuncs(func(o client.Object) bool { return client.ObjectKeyFromObject(o) == e.own })
	return builder.ControllerManagedBy(mgr).Named("span-export").
		For(&instance{}, builder.WithPredicates(isOwn, predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{NeedLeaderElection: ptr.To(false)}).
		Complete(e)
}

// Reconcile follows the instance, and writes nothing.
func (e *exporter) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	hasSecrets, err := e.sync(ctx, e.cached)
	if err != nil && reason.Of(err).Code == reason.Unexpected.Code {
		return reconcile.Result{}, err
	}
	if hasSecrets {
		return reconcile.Result{RequeueAfter: tracing.SecretPeriod}, nil
	}
	return reconcile.Result{}, nil
}

func (e *exporter) sync(ctx context.Context, reader client.Reader) (hasSecrets bool, err error) {
	t := &instance{}
	switch err := reader.Get(ctx, e.own, t); {
	case apierrors.IsNotFound(err) && e.provisions:
		e.provider.Retarget(tracing.JaegerTarget(e.own))
		return false, nil
	case apierrors.IsNotFound(err):
		e.provider.Retarget(tracing.Target{})
		return false, nil
	case err != nil:
		return false, err
	}
	return len(t.Spec.SecretNames()) > 0, e.follow(ctx, t)
}
