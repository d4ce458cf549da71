// Package carrier holds the hooks of the Helm-backed AgentCarrier.
package carrier

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	crcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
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
	// Env is what attachers inherit from the operator, beside Tracing's variables.
	Env     []corev1.EnvVar
	Tracing *tracing.Provider
	// Core is a client of the core API group.
	Core rest.Interface
}

type hooks struct {
	Options

	client  client.Client
	live    client.Reader
	cache   crcache.Cache
	checker imagecheck.Checker
	// everyCarrier has all carriers reconciled.
	everyCarrier chan event.GenericEvent
	policy       *accountPolicy
	// lookedForStuck maps a carrier's key to when its namespace's pending pods were last read.
	lookedForStuck sync.Map
	// usage maps a carrier's key to its attacher's usage.
	usage sync.Map
	// podLists maps a namespace to its podList.
	podLists *cache.Expiring
	// outlived maps a version of a pod that retains an agent to whether its JVMs have since been replaced.
	outlived *cache.Expiring
}

// Setup adds the carriers' heartbeat, webhook probe and admission policy to the manager, and returns their hooks.
func Setup(ctx context.Context, mgr manager.Manager, options Options) (helmctl.Extension, error) {
	h := &hooks{
		Options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(), cache: mgr.GetCache(),
		everyCarrier: make(chan event.GenericEvent, 1), podLists: cache.NewExpiring(), outlived: cache.NewExpiring(),
	}
	if err := h.setUpHeartbeat(mgr); err != nil {
		return nil, err
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Node{}, oldKubelets, indexOldKubelets); err != nil {
		return nil, err
	}
	h.checker = imagecheck.Checker{Client: h.client, Live: h.live, Images: options.Images, Slots: &imagecheck.Slots{}}
	options.Tracing.OnEnvChange(h.reconcileAll)
	options.Tracing.AdmitToRelay(newAttachers(h.client).authenticate)
	prober, err := newProber(mgr, options.Core, h.reconcileAll)
	if err != nil {
		return nil, err
	}
	h.policy = &accountPolicy{client: h.client, live: h.live}
	if err := mgr.Add(h.policy); err != nil {
		return nil, err
	}
	return helmctl.Kind[*v1alpha1.AgentCarrier]{
		GVK:         v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier),
		New:         func() *v1alpha1.AgentCarrier { return &v1alpha1.AgentCarrier{} },
		ReleaseName: names.Carrier,
		Hooks:       func() helmctl.Hooks[*v1alpha1.AgentCarrier] { return h.forReconcile(prober) },
		Reconciled:  metrics.Carrier,
		Gone: func(key client.ObjectKey) {
			metrics.ForgetCarrier(key)
			h.lookedForStuck.Delete(key)
			h.usage.Delete(key)
		},
		Watches: h.watches,
	}, nil
}

func (h *hooks) forReconcile(prober *prober) helmctl.Hooks[*v1alpha1.AgentCarrier] {
	type hook = helmctl.Hook[*v1alpha1.AgentCarrier]
	attacher := &attacherHooks{hooks: h}
	return helmctl.Hooks[*v1alpha1.AgentCarrier]{
		Before: []hook{
			{Name: "pause", Condition: v1alpha1.ConditionPaused, Advisory: true, Run: h.pause},
			{Name: "JavaAgent", Condition: v1alpha1.ConditionJavaAgentFound, Run: h.findJavaAgent},
			{Name: "default agent", Condition: v1alpha1.ConditionDefaultRecorded, Run: h.recordDefault},
			{Name: "files", Condition: v1alpha1.ConditionFilesCopied, Run: h.copyFiles},
			{Name: "check", Condition: v1alpha1.ConditionImageChecked, Run: h.check},
			{Name: "image volumes", Condition: v1alpha1.ConditionImageVolumes, Advisory: true, Run: h.reportVolumes},
			{Name: "certificates", Condition: v1alpha1.ConditionSecretsCopied, Run: h.certificates},
		},
		Runtime: attacher.runtime,
		After: []hook{
			{Name: "attach", Condition: v1alpha1.ConditionAttacherReady, Run: attacher.report},
			{Name: "webhook", Condition: v1alpha1.ConditionWebhookReachable, Run: prober.hook},
		},
	}
}

func (h *hooks) certificates(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if key, owned := carrier.JavaAgent(); owned && h.findJavaAgent(ctx, carrier) != nil {
		return reason.NotChecked.With("JavaAgent %s cannot be read", key)
	}
	return pki.Distribute(ctx, h.client, h.live, carrier)
}

func (h *hooks) reconcileAll() {
	select {
	case h.everyCarrier <- event.GenericEvent{Object: &corev1.Namespace{}}:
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
	b.Watches(&v1alpha1.AgentCarrier{}, inNamespace, builder.WithPredicates(kube.CarrierChanges(false)))
	b.Watches(&v1alpha1.JavaAgent{}, handler.EnqueueRequestsFromMapFunc(h.forAgent), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	b.Watches(&v1alpha1.JVMReport{}, inNamespace, builder.WithPredicates(haltsChange))
	b.Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(h.forNodes()), builder.WithPredicates(kubeletChanges))
	b.Owns(&corev1.Pod{})
	b.Owns(&corev1.ConfigMap{})
	b.Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(h.forSecret))
	b.WatchesRawSource(source.Channel(h.everyCarrier, inNamespace))
}

// enqueueForSource starts an attacher at once. For one that runs, a reconcile mostly counts pods, and so takes their events in batches.
func (h *hooks) enqueueForSource(ctx context.Context, q kube.Queue, object client.Object) {
	for _, carrier := range h.requests(ctx, kube.NamespaceOf(object)) {
		if last, _ := h.lastUsage(carrier.NamespacedName); last.needed {
			q.AddAfter(carrier, kube.BatchPeriod)
		} else {
			q.Add(carrier)
		}
	}
}

var annotationsChange = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return len(e.Object.GetAnnotations()) > 0 },
	DeleteFunc: func(event.DeleteEvent) bool { return true },
	UpdateFunc: func(e event.UpdateEvent) bool {
		// No attacher may be there to report that such a pod's JVM has been replaced.
		retains := func(status podstatus.Status) bool { return status.State == podstatus.Retained }
		return !maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()) ||
			slices.ContainsFunc(slices.Collect(maps.Values(podstatus.All(e.ObjectNew.GetAnnotations()))), retains) ||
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
	if namespace != "" && !h.Watched.Has(namespace) {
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
