// Package newpods says in Events why a new pod did not get what it asks for.
//
// The webhook cannot tell the API server from another caller, so it reports nothing. This controller repeats its
// decision for the pods that were really stored.
package newpods

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/webhook"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

// giveUpAfter is the age at which a pod whose report keeps failing is given up.
const giveUpAfter = 10 * time.Minute

// item is a pod's trimmed metadata. The cache keeps no pod without annotations, so the queue holds it.
type item = *metav1.PartialObjectMetadata

// Options are what the controller shares with the webhook.
type Options struct {
	Pods    *kube.NewPods
	Watched kube.Watched
	Patch   func(context.Context) patch.Options
	DryRun  webhook.DryRun
	Events  *events.Recorder
}

type reconciler struct {
	Options

	cache, live client.Reader
}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, options Options) error {
	pods := source.TypedFunc[item](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[item]) error {
		options.Pods.Subscribe(queue.Add)
		return nil
	})
	return builder.TypedControllerManagedBy[item](mgr).Named("newpods").WatchesRawSource(pods).
		WithOptions(controller.TypedOptions[item]{MaxConcurrentReconciles: 4, UsePriorityQueue: new(false)}).
		Complete(&reconciler{Options: options, cache: mgr.GetCache(), live: mgr.GetAPIReader()})
}

// Reconcile reports on one pod. It makes no request for a pod that got all that it asks for, or asks for nothing.
func (r *reconciler) Reconcile(ctx context.Context, seen item) (reconcile.Result, error) {
	if _, ours := seen.Labels[v1alpha1.LabelComponent]; ours || time.Since(seen.CreationTimestamp.Time) > giveUpAfter {
		return reconcile.Result{}, nil
	}
	in, err := webhook.ReadInput(ctx, r.cache, r.live, r.Watched, &corev1.Pod{ObjectMeta: seen.ObjectMeta})
	if err != nil || in == nil || admission.Served(seen, in.Chain, in.Carriers) {
		return reconcile.Result{}, err
	}
	pod := &corev1.Pod{}
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(seen), pod); err != nil || pod.UID != seen.UID {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	workload := in.Chain.Workload()
	if workload.Kind != request.KindPod && pod.GenerateName != "" {
		// So every pod of the workload gives the same text, and one Event.
		in.Chain[0].Name = pod.GenerateName
	}
	// The webhook falls back on init containers, and on variables in the spec. Only their refusal leaves a pod unchanged.
	in.Pod, in.Options = pod, r.Patch(ctx)
	in.Options.InitContainers, in.Options.NoVariableFile = true, true
	in.Options.Images = kube.Images(ctx, r.cache, r.live, in.Chain, in.Carriers)
	problems, err := r.problems(ctx, in)
	for _, problem := range problems {
		r.Events.Refuse(ctx, workload.Reference(pod.Namespace), problem)
	}
	return reconcile.Result{}, err
}

func (r *reconciler) problems(ctx context.Context, in *admission.Input) ([]*reason.Problem, error) {
	out := admission.Admit(ctx, *in)
	if len(out.Operations) == 0 {
		return out.Problems, nil
	}
	if out.Withheld && !patch.Injected(in.Pod) {
		// That is what these options would lead to, and not what happened to the pod.
		out.Problems = slices.DeleteFunc(out.Problems, func(problem *reason.Problem) bool { return reason.ImageNotInspected.Is(problem) })
	}
	// The pod was admitted without these changes: either the webhook missed it, or it found that they do harm.
	asCreated := in.Pod.Spec
	asCreated.NodeName, asCreated.EphemeralContainers = "", nil
	spec, err := json.Marshal(asCreated)
	if err != nil {
		return out.Problems, err
	}
	if refusal := r.DryRun.Refusal(ctx, &in.Pod.ObjectMeta, spec, out, in.Options); refusal != nil {
		cause := strings.ReplaceAll(refusal.Error(), in.Pod.Name, in.Chain[0].Name)
		return append(out.Problems, reason.InjectionRefused.With("a pod with Remora's changes is refused: %s", cause)), nil
	}
	return out.Problems, nil
}
