// Package carrier holds the hooks of the Helm-backed AgentCarrier.
package carrier

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/metrics"
)

// Options are the operator's settings that reach carriers.
type Options struct {
	Watched    kube.Watched
	Publishers plan.Publishers
	// Namespace is the operator's own.
	Namespace  string
	Images     images.Set
	LiveAttach bool
	// Delivery is for carriers that name none.
	Delivery string
	// Attacher is the ServiceAccount that each carrier binds.
	Attacher kube.Account
	Leases   kube.Leases
	// Core is a client of the core API group.
	Core rest.Interface
}

type hooks struct {
	Options

	client  client.Client
	live    client.Reader
	cache   crcache.Cache
	checker imagecheck.Checker
	// again has the carriers of an object's namespace reconciled, or with no name, all.
	again chan event.GenericEvent
	// lookedForStuck maps a carrier's key to when its namespace's pending pods were last read.
	lookedForStuck sync.Map
	// stuckElsewhere maps the key of a JavaAgent's own carrier to when a pod of a target was last stuck on the images that it checked.
	stuckElsewhere sync.Map
	// podLists maps a namespace to its podList.
	podLists *cache.Expiring
	// recent holds what sharing a check has read from the API server.
	recent *cache.Expiring
}

// Setup adds the carriers' webhook probe and their watch on the attacher to the manager, and returns their hooks.
func Setup(ctx context.Context, mgr manager.Manager, options Options) (helmctl.Extension, error) {
	h := &hooks{
		Options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(), cache: mgr.GetCache(),
		again: make(chan event.GenericEvent, 64), podLists: cache.NewExpiringWithClock(clock.Source), recent: cache.NewExpiringWithClock(clock.Source),
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Node{}, oldKubelets, indexOldKubelets); err != nil {
		return nil, err
	}
	h.checker = imagecheck.Checker{Client: h.client, Live: h.live, Images: options.Images, Slots: &imagecheck.Slots{}}
	prober, err := newProber(mgr, options.Core, h.reconcileAll)
	if err != nil {
		return nil, err
	}
	if err := mgr.Add(manager.RunnableFunc(h.followAttacher)); err != nil {
		return nil, err
	}
	return helmctl.Kind[*v1alpha1.AgentCarrier]{
		GVK:         v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier),
		New:         func() *v1alpha1.AgentCarrier { return &v1alpha1.AgentCarrier{} },
		ReleaseName: names.Carrier,
		HooksOnly:   []string{"preset", "agent", "server", "paused", "revision", "previous", "reach", "rules", "delivery"},
		Hooks:       h.all(prober),
		Reconciled:  metrics.Carrier,
		Gone: func(key client.ObjectKey) {
			metrics.ForgetCarrier(key)
			h.lookedForStuck.Delete(key)
			h.stuckElsewhere.Delete(key)
		},
		Watches: h.watches,
	}, nil
}

type hookFunc = func(context.Context, *v1alpha1.AgentCarrier) error

func (h *hooks) all(prober *prober) helmctl.Hooks[*v1alpha1.AgentCarrier] {
	type hook = helmctl.Hook[*v1alpha1.AgentCarrier]
	return helmctl.Hooks[*v1alpha1.AgentCarrier]{
		Before: []hook{
			{Name: "JavaAgent", Condition: v1alpha1.ConditionJavaAgentFound, Run: h.findJavaAgent},
			{Name: "pause", Condition: v1alpha1.ConditionPaused, Advisory: true, Run: h.inTargets(h.pause)},
			{Name: "default agent", Condition: v1alpha1.ConditionDefaultRecorded, Run: h.inTargets(h.recordDefault)},
			{Name: "files", Condition: v1alpha1.ConditionFilesCopied, Run: h.copyFiles},
			{Name: "check", Condition: v1alpha1.ConditionImageChecked, Run: h.check},
			{Name: "image volumes", Condition: v1alpha1.ConditionImageVolumes, Advisory: true, Run: h.inTargets(h.reportVolumes)},
			{Name: "certificates", Condition: v1alpha1.ConditionSecretsCopied, Run: h.certificates},
		},
		Runtime: h.runtime,
		After: []hook{
			{Name: "attach", Condition: v1alpha1.ConditionAttacherReady, Run: h.report},
			{Name: "webhook", Condition: v1alpha1.ConditionWebhookReachable, Run: h.inTargets(prober.hook)},
		},
	}
}

// isTarget reports whether the pods of a carrier's namespace can get its agent. The operator's own namespace has carriers also
// when it is not watched.
func (h *hooks) isTarget(carrier *v1alpha1.AgentCarrier) bool {
	return !carrier.Spec.SourceOnly && h.Watched.Has(carrier.Namespace)
}

func (h *hooks) inTargets(hook hookFunc) hookFunc {
	return func(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
		if !h.isTarget(carrier) {
			return v1alpha1.ErrNotApplicable
		}
		return hook(ctx, carrier)
	}
}

func (h *hooks) reconcileAll() { h.reconcileIn("") }

func (h *hooks) reconcileIn(namespace string) {
	select {
	case h.again <- event.GenericEvent{Object: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}}:
	default:
	}
}

func (h *hooks) watches(b *builder.Builder) {
	inNamespace := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		return h.requests(ctx, kube.NamespaceOf(object))
	})
	for _, kind := range request.SourceKinds() {
		b.WatchesRawSource(kube.Watch(h.cache, kind, kube.OnEvent(h.enqueueForSource), annotationsChange))
	}
	// Carriers share their namespace's default agent.
	b.Watches(&v1alpha1.AgentCarrier{}, inNamespace, builder.WithPredicates(kube.BeyondCounts))
	b.Watches(&v1alpha1.AgentCarrier{}, handler.EnqueueRequestsFromMapFunc(h.forHome), builder.WithPredicates(checkChanges))
	b.Watches(&v1alpha1.JavaAgent{}, handler.EnqueueRequestsFromMapFunc(h.forAgent), builder.WithPredicates(agentChanges))
	b.Watches(&v1alpha1.JVMReport{}, inNamespace, builder.WithPredicates(haltsChange))
	b.Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(h.forNodes()), builder.WithPredicates(kubeletChanges))
	b.Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(forOwnPod))
	b.Watches(&corev1.LimitRange{}, inNamespace)
	b.Owns(&corev1.ConfigMap{})
	b.Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(h.forSecret))
	b.WatchesRawSource(source.Channel(h.again, inNamespace))
}

// enqueueForSource takes the events of pods and workloads in batches, since each reconcile counts all pods.
func (h *hooks) enqueueForSource(ctx context.Context, q kube.Queue, object client.Object) {
	for _, carrier := range h.requests(ctx, kube.NamespaceOf(object)) {
		q.AddAfter(carrier, kube.BatchPeriod)
	}
}

// forOwnPod names the carrier whose images a pod checks, or whose files it holds.
func forOwnPod(_ context.Context, pod client.Object) []reconcile.Request {
	name := pod.GetLabels()[v1alpha1.LabelCarrier]
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}}}
}

var agentChanges = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.JavaAgent), e.ObjectNew.(*v1alpha1.JavaAgent)
	return before.Generation != after.Generation || before.IsPaused() != after.IsPaused()
}}

var annotationsChange = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return len(e.Object.GetAnnotations()) > 0 },
	DeleteFunc: func(event.DeleteEvent) bool { return true },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return !maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()) ||
			!e.ObjectOld.GetDeletionTimestamp().Equal(e.ObjectNew.GetDeletionTimestamp())
	},
}

// forSecret maps a copy to its namespace's carrier, and an original to all of its agent's.
func (h *hooks) forSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	name, home := secret.GetLabels()[v1alpha1.LabelAgentName], secret.GetLabels()[v1alpha1.LabelAgentNamespace]
	if name == "" {
		return nil
	}
	if secret.GetNamespace() != home {
		return h.requests(ctx, secret.GetNamespace())
	}
	return h.requests(ctx, "", client.MatchingLabels{v1alpha1.LabelAgentName: name, v1alpha1.LabelAgentNamespace: home})
}

// requests names the carriers of a namespace, or with an empty one, of all.
func (h *hooks) requests(ctx context.Context, namespace string, options ...client.ListOption) []reconcile.Request {
	if namespace != "" && namespace != h.Namespace && !h.Watched.Has(namespace) {
		return nil
	}
	var list v1alpha1.AgentCarrierList
	if err := h.client.List(ctx, &list, append(options, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list AgentCarriers")
	}
	requests := make([]reconcile.Request, len(list.Items))
	for i := range list.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return requests
}
