package helmctl

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/operator-framework/helm-operator-plugins/pkg/watches"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/conditions"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/strict"
	"remora.dev/remora/internal/telemetry/tracing"
)

// problemPeriod is how soon a problem whose end causes no event is looked at again.
const problemPeriod = 10 * time.Second

type reconciler[T Resource] struct {
	kind     Kind[T]
	watch    watches.Watch
	client   client.Client
	cache    client.Reader
	releases *releases
}

// Reconcile runs the hooks and the release of one resource.
func (r *reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
	ctx, finish := tracing.Reconcile(ctx, r.kind.Name, req.Namespace, req.Name)
	defer func() { finish(err) }()
	if r.watch.ReconcilePeriod != nil {
		result.RequeueAfter = r.watch.ReconcilePeriod.Duration
	}
	ctx = context.WithValue(ctx, resultKey{}, &result)

	// Owner references remove what a deleted resource made.
	raw := r.newRaw()
	if err := r.cache.Get(ctx, req.NamespacedName, raw); err != nil || raw.GetDeletionTimestamp() != nil {
		r.releases.forget(req.NamespacedName)
		if r.kind.Gone != nil {
			r.kind.Gone(req.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	resource := r.kind.New()
	invalid := strict.DecodeObject(raw, resource)
	before, _ := resource.DeepCopyObject().(v1alpha1.Resource)

	var errs []error
	if invalid != nil {
		r.set(resource, v1alpha1.ConditionDeployed, invalid)
	} else {
		errs = append(errs, r.runHooks(ctx, resource, r.kind.Before)...)
		errs = append(errs, r.deploy(ctx, raw, resource))
		errs = append(errs, r.runHooks(ctx, resource, r.kind.After)...)
	}

	status := resource.ReleaseStatus()
	status.ObservedGeneration = resource.GetGeneration()
	conditions.Summarize(&status.Conditions, status.ObservedGeneration, r.required()...)
	if r.kind.Reconciled != nil {
		r.kind.Reconciled(resource)
	}
	return outcome(result, append(errs, conditions.Patch(ctx, r.client, before, resource)))
}

type resultKey struct{}

// RequeueAfter has the resource of the hook that calls it reconciled again within this time.
func RequeueAfter(ctx context.Context, after time.Duration) {
	if result, ok := ctx.Value(resultKey{}).(*reconcile.Result); ok {
		sooner(result, after)
	}
}

func sooner(result *reconcile.Result, after time.Duration) {
	if result.RequeueAfter == 0 || after < result.RequeueAfter {
		result.RequeueAfter = after
	}
}

func (r *reconciler[T]) set(resource T, condition string, err error) {
	conditions.Set(&resource.ReleaseStatus().Conditions, resource.GetGeneration(), condition, err)
}

func (r *reconciler[T]) runHooks(ctx context.Context, resource T, hooks []Hook[T]) []error {
	var errs []error
	for _, hook := range hooks {
		var result error
		errs = append(errs, tracing.Step(ctx, "hook "+hook.Name, func(ctx context.Context) error {
			if result = hook.Run(ctx, resource); errors.Is(result, conditions.ErrNotApplicable) || reason.NotChecked.Is(result) {
				return nil
			}
			return result
		}))
		// A conflict means that the cache was behind, which is nothing to show to users.
		if hook.Condition != "" && !apierrors.IsConflict(result) {
			r.set(resource, hook.Condition, result)
		}
	}
	return errs
}

func (r *reconciler[T]) deploy(ctx context.Context, raw *unstructured.Unstructured, resource T) (err error) {
	defer func() { r.set(resource, v1alpha1.ConditionDeployed, err) }()
	runtime, err := r.kind.Runtime(ctx, resource)
	if err != nil {
		return err
	}
	values, err := chartValues(raw, runtime)
	if err != nil {
		return err
	}
	status := resource.ReleaseStatus()
	status.Release = r.kind.ReleaseName(resource.GetName())
	revision, err := r.releases.ensure(ctx, raw, status.Release, values)
	if err == nil {
		status.Revision = int32(revision) //nolint:gosec // Revisions count up from one.
	}
	return err
}

// chartValues is the spec and the runtime values, as JSON with sorted keys.
func chartValues(raw *unstructured.Unstructured, runtime any) ([]byte, error) {
	values, found, err := unstructured.NestedMap(raw.Object, "spec")
	if err != nil || !found {
		values = map[string]any{}
	}
	values["runtime"] = runtime
	return json.Marshal(values)
}

func (r *reconciler[T]) required() []string {
	types := []string{v1alpha1.ConditionDeployed}
	for _, hook := range slices.Concat(r.kind.Before, r.kind.After) {
		if hook.Condition != "" && !hook.Advisory {
			types = append(types, hook.Condition)
		}
	}
	return types
}

// outcome backs off after a failure. A problem with a reason of its own is a state, and is polled.
func outcome(result reconcile.Result, errs []error) (reconcile.Result, error) {
	var failures []error
	for _, err := range errs {
		switch {
		case err == nil:
		case reason.ReleaseFailed.Is(err) || reason.Of(err).Code == reason.Unexpected.Code:
			failures = append(failures, err)
		default:
			sooner(&result, problemPeriod)
		}
	}
	if len(failures) > 0 {
		return reconcile.Result{}, errors.Join(failures...)
	}
	return result, nil
}
