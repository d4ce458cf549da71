// Package requests answers annotations: it starts their traces, and says in Events what the attacher would not,
// such as a name that matches no agent.
package requests

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/internal/telemetry/tracing"
)

// recent is the age up to which a change still gets its trace. Older ones got theirs from an earlier leader.
const recent = 5 * time.Minute

// Options are the operator's settings that decide what a request can get.
type Options struct {
	Watched    kube.Watched
	LiveAttach bool
	Events     *events.Recorder
}

// key names an object of any of the source kinds.
type key struct{ Kind, Namespace, Name string }

// answer is what was last said about an object.
type answer struct {
	cause    string
	problems []reason.Problem
}

type reconciler struct {
	Options

	cache    client.Reader
	answered sync.Map
}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, options Options) error {
	r := &reconciler{Options: options, cache: mgr.GetCache()}
	b := builder.TypedControllerManagedBy[key](mgr).Named("requests").
		Watches(&v1alpha1.AgentCarrier{}, handler.TypedEnqueueRequestsFromMapFunc(r.forCarrier), builder.WithPredicates(offerChanges))
	for _, kind := range request.SourceKinds() {
		b.WatchesRawSource(kube.Watch(mgr.GetCache(), kind, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []key {
			if namespace := kube.NamespaceOf(object); r.Watched.Has(namespace) && request.Own(object.GetAnnotations()) != nil {
				return []key{{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}}
			}
			return nil
		}), predicate.AnnotationChangedPredicate{}))
	}
	return b.Complete(r)
}

// offerChanges passes over a carrier's changing pod counts.
var offerChanges = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.AgentCarrier)
	after, _ := e.ObjectNew.(*v1alpha1.AgentCarrier)
	return before.Generation != after.Generation || !reflect.DeepEqual(before.Status.Default, after.Status.Default) ||
		!slices.Equal(before.Status.Conditions, after.Status.Conditions)
}}

func (r *reconciler) forCarrier(ctx context.Context, carrier client.Object) []key {
	annotated, err := kube.AnnotatedIn(ctx, r.cache, carrier.GetNamespace())
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list annotated objects")
	}
	keys := make([]key, len(annotated))
	for i, a := range annotated {
		keys[i] = key{Kind: a.Kind, Namespace: a.Object.GetNamespace(), Name: a.Object.GetName()}
	}
	return keys
}

// Reconcile answers one object's annotations, if the answer has changed.
func (r *reconciler) Reconcile(ctx context.Context, k key) (reconcile.Result, error) {
	object, err := kube.Lookup(r.cache)(ctx, k.Kind, k.Namespace, k.Name)
	if err != nil || object == nil || !(kube.Annotated{Kind: k.Kind, Object: object}).Counts() {
		r.answered.Delete(k)
		return reconcile.Result{}, err
	}
	namespace, source := kube.NamespaceOf(object), request.SourceOf(k.Kind, object)
	carriers, err := kube.Carriers(ctx, r.cache, namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	asked, problems := r.review(source, namespace, carriers)

	now := answer{problems: problems}
	if asked.Wanted() {
		now.cause = asked.Cause()
	}
	stored, _ := r.answered.Swap(k, now)
	last, _ := stored.(answer)
	// A pod that the webhook injected has the trace of its admission.
	begins := asked.Wanted() && last.cause != now.cause && len(podstatus.All(source.Annotations)) == 0 &&
		time.Since(request.LastChanged(object)) < recent
	if begins {
		var span trace.Span
		ctx, span = tracing.StartCause(ctx, now.cause, "annotation", tracing.KeyNamespace.String(namespace), tracing.KeyWorkload.String(source.String()))
		defer span.End()
	} else if asked.Wanted() {
		ctx = tracing.Caused(ctx, now.cause)
	}
	for _, problem := range problems {
		if !slices.Contains(last.problems, problem) {
			r.Events.Refuse(ctx, source.Reference(namespace), &problem)
		}
	}
	return reconcile.Result{}, nil
}

// review lists what is wrong with one object's own annotations.
func (r *reconciler) review(source request.Source, namespace string, carriers []v1alpha1.AgentCarrier) (request.Request, []reason.Problem) {
	asked, bad := request.Read(request.Chain{source})
	_, badTrust := request.ReadTrust(request.Chain{source})
	_, badCrashFiles := request.ReadCrashFiles(request.Chain{source})
	chosen, unknown := plan.Named(asked, namespace, carriers)
	found := []*reason.Problem{request.Misspelt(source), bad, badTrust, badCrashFiles}
	for _, refusal := range unknown {
		found = append(found, refusal.Problem)
	}
	for _, carrier := range chosen {
		found = append(found, r.whyNoAttach(source, carrier))
	}
	var problems []reason.Problem
	for _, problem := range found {
		if problem != nil {
			problems = append(problems, *problem)
		}
	}
	return asked, problems
}

// whyNoAttach says why the attacher will not act on a request.
func (r *reconciler) whyNoAttach(source request.Source, carrier *v1alpha1.AgentCarrier) *reason.Problem {
	checked := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageChecked)
	if carrier.Status.Checked == nil && checked != nil && checked.Reason != reason.Checking.Code {
		return reason.Parse(checked.Reason, checked.Message)
	}
	if problem := plan.Unavailable(carrier); problem != nil {
		return problem
	}
	_, injected := podstatus.Get(source.Annotations, carrier.Name)
	if !injected && (!r.LiveAttach || !ptr.Deref(carrier.Spec.Attacher.Enabled, true)) {
		return reason.NeedsRestart.With("live attach is turned off, so only new pods get agent %s", carrier.Name)
	}
	attacher := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionAttacherReady)
	if !injected && attacher != nil && attacher.Reason == reason.AttacherUnavailable.Code {
		return reason.Parse(attacher.Reason, attacher.Message)
	}
	return nil
}
