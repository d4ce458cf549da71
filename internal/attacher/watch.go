package attacher

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
)

type caches struct {
	pods             store[*packedPod]
	carriers         store[*v1alpha1.AgentCarrier]
	reports          store[*v1alpha1.JVMReport]
	tls, credentials store[*corev1.Secret]
	workloads        map[string]*store[*metav1.PartialObjectMetadata]
	// watchLater maps each rare kind of workload to what starts its watch, once a pod has such an owner.
	watchLater map[string]func()
}

// watch fills the caches. It returns false if ctx ends first.
func (a *attacher) watch(ctx context.Context) bool {
	a.pods.strip, a.pods.changed = pack, a.podChanged
	a.carriers.strip, a.carriers.changed = stripping(stripCarrier), a.carrierChanged
	a.reports.strip, a.reports.changed = stripping(stripReport), a.reportChanged
	synced := []cache.InformerSynced{
		a.pods.run(ctx, cache.NewListWatchFromClient(a.core, "pods", a.Namespace, fields.Everything()), &corev1.Pod{}),
		a.carriers.run(ctx, cache.NewListWatchFromClient(a.remora, "agentcarriers", a.Namespace, fields.Everything()), &v1alpha1.AgentCarrier{}),
		a.reports.run(ctx, cache.NewListWatchFromClient(a.remora, "jvmreports", a.Namespace, fields.Everything()), &v1alpha1.JVMReport{}),
		a.watchSecret(ctx, &a.tls, names.TLSSecret(a.Agent)),
		a.watchSecret(ctx, &a.credentials, names.CredentialsSecret(a.Agent)),
	}
	a.workloads, a.watchLater = map[string]*store[*metav1.PartialObjectMetadata]{}, map[string]func(){}
	for kind := range request.Workloads {
		a.workloads[kind] = &store[*metav1.PartialObjectMetadata]{strip: stripping(stripWorkload), changed: a.workloadChanged}
	}
	for kind := range request.Workloads {
		if !request.Optional(kind) && kind != request.KindReplicationController {
			synced = append(synced, a.watchWorkloads(ctx, kind))
			continue
		}
		a.watchLater[kind] = sync.OnceFunc(func() {
			go func() {
				// An annotation may have gone between the first read and the list.
				if cache.WaitForCacheSync(ctx.Done(), a.watchWorkloads(ctx, kind)) {
					a.enqueueAll()
				}
			}()
		})
	}
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		for len(synced) > 0 && synced[0]() {
			synced = synced[1:]
		}
		return len(synced) == 0, nil
	}) == nil
}

func (a *attacher) watchWorkloads(ctx context.Context, kind string) cache.InformerSynced {
	client := a.metadata.Resource(request.Workloads[kind]).Namespace(a.Namespace)
	return a.workloads[kind].run(ctx, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}, &metav1.PartialObjectMetadata{})
}

func (a *attacher) watchSecret(ctx context.Context, secret *store[*corev1.Secret], name string) cache.InformerSynced {
	secret.strip, secret.changed = stripping(stripSecret), func(_, _ *corev1.Secret) { a.enqueueAll() }
	return secret.run(ctx, cache.NewListWatchFromClient(a.core, "secrets", a.Namespace, fields.OneTermEqualSelector("metadata.name", name)), &corev1.Secret{})
}

func (a *attacher) podChanged(before, after *packedPod) {
	if after != nil {
		a.queue.Add(after.Name)
		return
	}
	a.queue.Add(before.Name)
	a.queue.Add(haltsKey)
}

func (a *attacher) carrierChanged(before, after *v1alpha1.AgentCarrier) {
	a.queue.Add(stopKey)
	if before == nil || after == nil || before.Generation != after.Generation || !reflect.DeepEqual(forPods(before.Status), forPods(after.Status)) {
		a.enqueueAll()
	}
}

func (a *attacher) reportChanged(before, after *v1alpha1.JVMReport) {
	name := cmp.Or(after, before).Name
	for pod, state := range a.retryStates.Range {
		if state.(*retryState).report == name {
			a.queue.Add(pod.(string))
		}
	}
}

// forPods is a status without what only checkStop reads.
func forPods(status v1alpha1.AgentCarrierStatus) v1alpha1.AgentCarrierStatus {
	status.Heartbeat, status.PausedGeneration = metav1.Time{}, 0
	return status
}

func (a *attacher) workloadChanged(before, after *metav1.PartialObjectMetadata) {
	var was, is metav1.ObjectMeta
	if before != nil {
		was = before.ObjectMeta
	}
	if after != nil {
		is = after.ObjectMeta
	}
	adopted := before != nil && after != nil && !reflect.DeepEqual(was.OwnerReferences, is.OwnerReferences)
	if adopted || !maps.Equal(was.Annotations, is.Annotations) {
		a.enqueueAll()
	}
}

func (a *attacher) enqueueAll() {
	for _, pod := range slices.SortedFunc(slices.Values(a.pods.list()), func(a, b *packedPod) int { return strings.Compare(a.Name, b.Name) }) {
		a.queue.Add(pod.Name)
	}
	a.queue.Add(haltsKey)
}

// lookup is a request.Lookup. A pod can arrive before its owner does, so a miss is read live.
func (a *attacher) lookup(ctx context.Context, kind, _, name string) (metav1.Object, error) {
	if kind == request.KindNamespace {
		carrier := a.carriers.get(a.Agent)
		if carrier == nil || carrier.Status.Namespace == nil {
			return nil, nil
		}
		return &metav1.ObjectMeta{Name: name, UID: carrier.Status.Namespace.UID, Annotations: carrier.Status.Namespace.Annotations}, nil
	}
	if workload := a.workloads[kind].get(name); workload != nil {
		return workload, nil
	}
	workload, err := a.metadata.Resource(request.Workloads[kind]).Namespace(a.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if watch := a.watchLater[kind]; err == nil && watch != nil {
		watch()
	}
	return workload, err
}
