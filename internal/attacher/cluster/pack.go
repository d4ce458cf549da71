package cluster

import (
	goruntime "runtime"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
)

// namespaceBytes is the most memory that the pods of one namespace may take. That is some 15,000 ordinary pods. Of any more, the
// cache keeps only the names, and each use of one asks the API server.
const namespaceBytes = 64 << 20

// packedPod is a pod as the cache holds it. Its metadata has only what identifies it.
type packedPod struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	// body is nil for a pod that its namespace has no room for.
	body *podBody
	// These spare a search among the pods the unpacking of each. controller is a digest of its UID, and filesOf names the carrier whose files the pod holds.
	controller string
	ready      bool
	filesOf    string
}

type podBody struct {
	// trimmed is in protobuf, which takes a quarter of the memory.
	trimmed []byte
	facts   look.Facts
}

// DeepCopyObject shares the body, which never changes.
func (p *packedPod) DeepCopyObject() runtime.Object { return new(*p) }

// budgets counts the bytes that each namespace's pods hold. The zero value is ready for use.
type budgets struct{ used sync.Map }

func (b *budgets) pack(item runtime.Object) *packedPod {
	pod, whole := item.(*corev1.Pod)
	if !whole {
		return item.(*packedPod)
	}
	packed := &packedPod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
		ready:      podstatus.Ready(pod),
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		packed.controller = names.LongHash(string(owner.UID))
	}
	if pod.Labels[v1alpha1.LabelComponent] == v1alpha1.ComponentFiles {
		packed.filesOf = pod.Labels[v1alpha1.LabelCarrier]
	}
	trimmed, err := TrimPod(pod).Marshal()
	utilruntime.Must(err)
	body := &podBody{trimmed: trimmed, facts: look.FactsOf(pod)}
	if b.admit(pod.Namespace, body) {
		packed.body = body
	}
	return packed
}

// admit counts a body toward its namespace for as long as it is in memory, if there is room for it.
func (b *budgets) admit(namespace string, body *podBody) bool {
	counter, _ := b.used.LoadOrStore(namespace, new(atomic.Int64))
	used, size := counter.(*atomic.Int64), body.size()
	if used.Add(size) > namespaceBytes {
		used.Add(-size)
		return false
	}
	goruntime.AddCleanup(body, func(size int64) { used.Add(-size) }, size)
	return true
}

func (b *podBody) size() int64 {
	const perContainer, perEntry = 200, 16
	size := len(b.trimmed)
	for _, container := range b.facts.Containers {
		size += perContainer + perEntry*len(container.Ports)
		for _, agent := range container.Agents {
			size += perEntry + len(agent)
		}
		if container.NotAtStart != nil {
			size += len(container.NotAtStart.Detail)
		}
	}
	return int64(size)
}

func (b *podBody) unpack() *Pod {
	pod := &corev1.Pod{}
	utilruntime.Must(pod.Unmarshal(b.trimmed))
	return &Pod{Pod: pod, Facts: b.facts}
}
