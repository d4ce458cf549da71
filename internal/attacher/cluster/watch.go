package cluster

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
)

// Listener is told what has changed. Its methods must not block.
type Listener interface {
	// PodChanged is for an app's pod.
	PodChanged(namespace, name string, gone bool)
	// FilesChanged is for a pod that holds a carrier's files.
	FilesChanged(namespace, carrier string)
	// CarrierChanged is also for a change to the state of the carrier's JavaAgent. Each carrier has one call at the start.
	CarrierChanged(namespace, name string)
	ReportChanged(namespace, name string)
	// RequestsChanged is for the annotations of a namespace, or of a workload in it.
	RequestsChanged(namespace string)
}

// Watch fills the caches for these namespaces, or with none, for all. It returns false if ctx ends first.
func (c *Cluster) Watch(ctx context.Context, namespaces []string, to Listener) bool {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	c.pods = newStore(namespaces, kind[*packedPod]{
		example: &corev1.Pod{}, source: sourceOf(c.Core, "pods"), trim: c.budgets.pack,
		changed: func(before, after *packedPod) { podChanged(to, before, after) },
	})
	c.carriers = newStore(namespaces, kind[*v1alpha1.AgentCarrier]{
		example: &v1alpha1.AgentCarrier{}, source: sourceOf(c.Remora, "agentcarriers"), trim: trimming(trimCarrier),
		changed: func(before, after *v1alpha1.AgentCarrier) { carrierChanged(to, before, after) },
	})
	c.agents = newStore(namespaces, kind[*v1alpha1.JavaAgent]{
		example: &v1alpha1.JavaAgent{}, source: sourceOf(c.Remora, "javaagents"), trim: trimming(trimAgent),
		changed: func(before, after *v1alpha1.JavaAgent) { c.agentChanged(to, before, after) },
	})
	c.reports = newStore(namespaces, kind[*v1alpha1.JVMReport]{
		example: &v1alpha1.JVMReport{}, source: sourceOf(c.Remora, "jvmreports"), trim: trimming(trimReport),
		changed: func(before, after *v1alpha1.JVMReport) {
			report := cmp.Or(after, before)
			to.ReportChanged(report.Namespace, report.Name)
		},
	})
	c.namespaces = newStore([]string{""}, metadataKind(c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")), to))
	c.workloads, c.watchLater = map[string]*store[*metav1.PartialObjectMetadata]{}, map[string]func(){}
	for name, resource := range request.Workloads {
		c.workloads[name] = newStore(namespaces, metadataKind(c.metadata.Resource(resource), to))
	}

	synced := slices.Concat(c.pods.start(ctx), c.carriers.start(ctx), c.agents.start(ctx), c.reports.start(ctx), c.namespaces.start(ctx))
	for name, workloads := range c.workloads {
		if !request.Optional(name) && name != request.KindReplicationController {
			synced = append(synced, workloads.start(ctx)...)
			continue
		}
		c.watchLater[name] = sync.OnceFunc(func() {
			// An annotation may have changed between the first read and the list.
			go c.announceOnceSynced(ctx, to, workloads.start(ctx))
		})
	}
	return c.announceOnceSynced(ctx, to, synced)
}

func (c *Cluster) announceOnceSynced(ctx context.Context, to Listener, synced []cache.InformerSynced) bool {
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return false
	}
	for _, carrier := range c.carriers.all() {
		to.CarrierChanged(carrier.Namespace, carrier.Name)
	}
	return true
}

func sourceOf(client rest.Interface, resource string) func(string) *cache.ListWatch {
	return func(namespace string) *cache.ListWatch {
		return cache.NewListWatchFromClient(client, resource, namespace, fields.Everything())
	}
}

func metadataKind(resource metadata.Getter, to Listener) kind[*metav1.PartialObjectMetadata] {
	return kind[*metav1.PartialObjectMetadata]{
		example: &metav1.PartialObjectMetadata{},
		source: func(namespace string) *cache.ListWatch {
			client := resource.Namespace(namespace)
			list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, options)
			}
			return &cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: client.Watch}
		},
		trim:    trimming(trimMetadata),
		changed: func(before, after *metav1.PartialObjectMetadata) { metadataChanged(to, before, after) },
	}
}

func podChanged(to Listener, before, after *packedPod) {
	pod := cmp.Or(after, before)
	if pod.filesOf != "" {
		to.FilesChanged(pod.Namespace, pod.filesOf)
	} else {
		to.PodChanged(pod.Namespace, pod.Name, after == nil)
	}
}

func carrierChanged(to Listener, before, after *v1alpha1.AgentCarrier) {
	if before != nil && after != nil {
		sameSpec := before.UID == after.UID && before.Generation == after.Generation && maps.Equal(before.Labels, after.Labels)
		if sameSpec && reflect.DeepEqual(before.Status, after.Status) {
			return
		}
	}
	carrier := cmp.Or(after, before)
	to.CarrierChanged(carrier.Namespace, carrier.Name)
}

func (c *Cluster) agentChanged(to Listener, before, after *v1alpha1.JavaAgent) {
	if before != nil && after != nil {
		if before.UID == after.UID && before.IsPaused() == after.IsPaused() {
			return
		}
	}
	agent := cmp.Or(after, before)
	for _, carrier := range c.carriers.all() {
		if key, _ := carrier.JavaAgent(); key.Namespace == agent.Namespace && key.Name == agent.Name {
			to.CarrierChanged(carrier.Namespace, carrier.Name)
		}
	}
}

func metadataChanged(to Listener, before, after *metav1.PartialObjectMetadata) {
	var was, is metav1.ObjectMeta
	if before != nil {
		was = before.ObjectMeta
	}
	if after != nil {
		is = after.ObjectMeta
	}
	adopted := before != nil && after != nil && !reflect.DeepEqual(was.OwnerReferences, is.OwnerReferences)
	if adopted || !maps.Equal(was.Annotations, is.Annotations) {
		object := cmp.Or(after, before)
		to.RequestsChanged(cmp.Or(object.Namespace, object.Name))
	}
}
