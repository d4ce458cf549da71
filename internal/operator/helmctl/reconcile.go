package helmctl

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/internal/telemetry/tracing"
)

// problemPeriod is how soon a problem whose end causes no event is looked at again.
const problemPeriod = 10 * time.Second

// releaser is the part of releases that a reconcile uses.
type releaser interface {
	ensure(ctx context.Context, owner client.Object, name string, values []byte) (revision int, err error)
	forget(key types.NamespacedName)
}

type reconciler[T Resource] struct {
	kind     Kind[T]
	watch    Watch
	client   client.Client
	cache    client.Reader
	releases releaser
	events   *events.Recorder
}

// newRaw is the resource as stored: the typed form would drop mistyped values unseen.
func (r *reconciler[T]) newRaw() *unstructured.Unstructured {
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(r.watch.GroupVersionKind)
	return raw
}

// managed returns nil for a resource to leave alone. Owner references remove what a deleted one made, a namespace
// that is being deleted refuses new objects, and one that the selector leaves out keeps its release and status.
func (r *reconciler[T]) managed(ctx context.Context, key types.NamespacedName) (*unstructured.Unstructured, error) {
	raw := r.newRaw()
	if err := r.cache.Get(ctx, key, raw); err != nil || raw.GetDeletionTimestamp() != nil || !r.watch.selector.Matches(labels.Set(raw.GetLabels())) {
		return nil, err
	}
	namespace, err := kube.Lookup(r.cache)(ctx, request.KindNamespace, "", key.Namespace)
	if err != nil || (namespace != nil && namespace.GetDeletionTimestamp() != nil) {
		return nil, err
	}
	return raw, nil
}

// Reconcile runs the hooks and the release of one resource.
func (r *reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
	ctx, finish := tracing.Reconcile(ctx, r.watch.Kind, req.Namespace, req.Name)
	defer func() { finish(err) }()
	if r.watch.ReconcilePeriod != nil {
		result.RequeueAfter = r.watch.ReconcilePeriod.Duration
	}
	ctx = context.WithValue(ctx, resultKey{}, &result)

	raw, err := r.managed(ctx, req.NamespacedName)
	if raw == nil {
		r.releases.forget(req.NamespacedName)
		if r.kind.Gone != nil {
			r.kind.Gone(req.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	resource, hooks := r.kind.New(), r.kind.Hooks
	invalid := v1alpha1.DecodeUnstructured(raw, resource)
	before, _ := resource.DeepCopyObject().(v1alpha1.Resource)

	var errs []error
	if invalid != nil {
		r.set(resource, v1alpha1.ConditionDeployed, invalid)
	} else {
		errs = append(errs, r.runHooks(ctx, resource, hooks.Before)...)
		errs = append(errs, r.deploy(ctx, raw, resource, hooks))
		errs = append(errs, r.runHooks(ctx, resource, hooks.After)...)
	}

	status := resource.ReleaseStatus()
	status.ObservedGeneration = resource.GetGeneration()
	v1alpha1.SetReady(&status.Conditions, status.ObservedGeneration, hooks.required()...)
	if r.kind.Reconciled != nil {
		r.kind.Reconciled(resource)
	}
	return outcome(result, append(errs, kube.PatchStatus(ctx, r.client, before, resource)))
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
	v1alpha1.SetCondition(&resource.ReleaseStatus().Conditions, resource.GetGeneration(), condition, err)
}

func (r *reconciler[T]) runHooks(ctx context.Context, resource T, hooks []Hook[T]) []error {
	var errs []error
	for _, hook := range hooks {
		var result error
		errs = append(errs, tracing.Step(ctx, "hook "+hook.Name, func(ctx context.Context) error {
			if result = hook.Run(ctx, resource); errors.Is(result, v1alpha1.ErrNotApplicable) || reason.NotChecked.Is(result) {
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

func (r *reconciler[T]) deploy(ctx context.Context, raw *unstructured.Unstructured, resource T, hooks Hooks[T]) (err error) {
	defer func() { r.set(resource, v1alpha1.ConditionDeployed, err) }()
	var fromGo any
	if hooks.Runtime != nil {
		if fromGo, err = hooks.Runtime(ctx, resource); err != nil {
			return err
		}
	}
	values, err := chartValues(raw, r.kind.HooksOnly, fromGo, r.watch.overrides)
	if err != nil {
		return err
	}
	status := resource.ReleaseStatus()
	status.Release = r.kind.ReleaseName(resource.GetName())
	revision, err := r.releases.ensure(ctx, raw, status.Release, values)
	if err == nil && revision != int(status.Revision) {
		status.Revision = int32(revision) //nolint:gosec // Revisions count up from one.
		r.reportOverrides(ctx, raw)
	}
	return err
}

// chartValues is the spec with the runtime values, and the overrides on top of both, as JSON with sorted keys.
func chartValues(raw *unstructured.Unstructured, leftOut []string, fromGo any, overrides []byte) ([]byte, error) {
	values, found, err := unstructured.NestedMap(raw.Object, "spec")
	if err != nil || !found {
		values = map[string]any{}
	}
	for _, field := range leftOut {
		delete(values, field)
	}
	values["runtime"] = fromGo
	text, err := json.Marshal(values)
	if err != nil || overrides == nil {
		return text, err
	}
	return jsonpatch.MergePatch(text, overrides)
}

// reportOverrides names only the keys, since a value may come from the operator's environment.
func (r *reconciler[T]) reportOverrides(ctx context.Context, raw *unstructured.Unstructured) {
	if r.watch.overrides == nil {
		return
	}
	about := corev1.ObjectReference{APIVersion: raw.GetAPIVersion(), Kind: raw.GetKind(), Namespace: raw.GetNamespace(), Name: raw.GetName(), UID: raw.GetUID()}
	problem := reason.OverrideValuesInUse.With("the operator's watches.yaml sets the chart values %s", strings.Join(r.watch.overriddenKeys(), ", "))
	r.events.Record(ctx, events.Event{About: about, Reason: problem.Code, Message: problem.Error(), Warning: true, Key: problem.Detail})
}

// required lists the conditions that Ready depends on.
func (h Hooks[T]) required() []string {
	conditions := []string{v1alpha1.ConditionDeployed}
	for _, hook := range slices.Concat(h.Before, h.After) {
		if hook.Condition != "" && !hook.Advisory {
			conditions = append(conditions, hook.Condition)
		}
	}
	return conditions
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
