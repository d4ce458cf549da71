package javaagent

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/operator/revision"
)

// Setup adds the JavaAgent controller to the manager.
func Setup(mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options: options, client: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(),
		authority: &pki.Authority{Client: mgr.GetClient(), Reader: mgr.GetAPIReader()},
		checker:   imagecheck.Checker{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Images: options.Images},
		revisions: revision.Store{Client: mgr.GetClient(), Live: mgr.GetAPIReader()},
		started:   clock.Now(), recent: cache.NewExpiringWithClock(clock.Source),
	}
	b := builder.ControllerManagedBy(mgr).
		For(newRaw()).
		WithOptions(kube.Workers(4)).
		Watches(&v1alpha1.AgentCarrier{}, batched(byLabels)).
		Watches(&corev1.Secret{}, batched(byLabels)).
		Watches(&corev1.ConfigMap{}, batched(byLabels)).
		Watches(&corev1.Pod{}, batched(byLabels)).
		Watches(kube.Metadata(request.KindPod), batched(r.forPod), builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(kube.Metadata(request.KindNamespace), batched(r.forNamespace))
	for _, kind := range []string{request.KindDeployment, request.KindStatefulSet, request.KindDaemonSet} {
		b.Watches(kube.Metadata(kind), batched(r.forServer), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	}
	return b.Complete(r)
}

func batched(agentsOf func(context.Context, client.Object) []client.ObjectKey) handler.EventHandler {
	return kube.OnEvent(func(ctx context.Context, q kube.Queue, object client.Object) {
		for _, key := range agentsOf(ctx, object) {
			q.AddAfter(reconcile.Request{NamespacedName: key}, kube.BatchPeriod)
		}
	})
}

func byLabels(_ context.Context, object client.Object) []client.ObjectKey {
	key := client.ObjectKey{Namespace: object.GetLabels()[v1alpha1.LabelAgentNamespace], Name: object.GetLabels()[v1alpha1.LabelAgentName]}
	if key.Namespace == "" || key.Name == "" {
		return nil
	}
	return []client.ObjectKey{key}
}

// forPod finds the agents whose CA rotation or rollout may wait for a pod.
func (r *reconciler) forPod(ctx context.Context, pod client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	for key := range pod.GetAnnotations() {
		// A pod can name thousands of agents that do not exist.
		name, trusted := strings.CutPrefix(key, v1alpha1.TrustedAnnotationPrefix)
		if agent := (client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}); trusted && r.cache.Get(ctx, agent, &v1alpha1.JavaAgent{}) == nil {
			keys = append(keys, agent)
		}
	}
	for name, status := range podstatus.All(pod.GetAnnotations()) {
		var carrier v1alpha1.AgentCarrier
		var agent v1alpha1.JavaAgent
		if r.cache.Get(ctx, client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}, &carrier, client.UnsafeDisableDeepCopy) != nil {
			continue
		}
		if key, owned := carrier.JavaAgent(); owned && (status.TLS != nil || (r.cache.Get(ctx, key, &agent, client.UnsafeDisableDeepCopy) == nil && agent.Spec.Rollout != nil)) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (r *reconciler) forNamespace(ctx context.Context, namespace client.Object) []client.ObjectKey {
	return r.agents(ctx, "", func(agent *v1alpha1.JavaAgent) bool {
		matches, _ := plan.TargetsNamespace(agent, namespace.GetName(), namespace.GetLabels())
		return matches || agent.Namespace == namespace.GetName()
	})
}

func (r *reconciler) forServer(ctx context.Context, workload client.Object) []client.ObjectKey {
	return r.agents(ctx, workload.GetNamespace(), func(agent *v1alpha1.JavaAgent) bool {
		return agent.Spec.Server.WorkloadRef != nil && agent.Spec.Server.WorkloadRef.Name == workload.GetName()
	})
}

func (r *reconciler) agents(ctx context.Context, namespace string, keep func(*v1alpha1.JavaAgent) bool) []client.ObjectKey {
	var list v1alpha1.JavaAgentList
	if err := r.cache.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list JavaAgents")
	}
	var keys []client.ObjectKey
	for i := range list.Items {
		if keep(&list.Items[i]) {
			keys = append(keys, client.ObjectKeyFromObject(&list.Items[i]))
		}
	}
	return keys
}
