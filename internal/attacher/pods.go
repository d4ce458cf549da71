package attacher

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"remora.dev/remora/internal/agent/podstatus"
)

// packedPod is a stripped pod in protobuf, which takes a quarter of the memory. Its metadata has what identifies it.
type packedPod struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	data []byte
	// These spare a search among the pods the unpacking of each.
	controller types.UID
	ready      bool
}

// DeepCopyObject shares the data, which never changes.
func (p *packedPod) DeepCopyObject() runtime.Object { return new(*p) }

func pack(item runtime.Object) *packedPod {
	pod, whole := item.(*corev1.Pod)
	if !whole {
		return item.(*packedPod)
	}
	data, err := stripPod(pod).Marshal()
	utilruntime.Must(err)
	packed := &packedPod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion}, data: data, ready: podstatus.Ready(pod)}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		packed.controller = owner.UID
	}
	return packed
}

// unpack returns nil for nil.
func (p *packedPod) unpack() *corev1.Pod {
	if p == nil {
		return nil
	}
	pod := &corev1.Pod{}
	utilruntime.Must(pod.Unmarshal(p.data))
	return pod
}

// eachPod unpacks one pod at a time.
func (a *attacher) eachPod() iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, packed := range a.pods.list() {
			if !yield(packed.unpack()) {
				return
			}
		}
	}
}

// peers lists the pods that the guard may compare one with: that of its trial, and some of its controller's that are not ready.
func (a *attacher) peers(v *view) (peers []*corev1.Pod) {
	const limit = 100
	trial, own := v.plan.Trial(v.name()).Pod, a.pods.get(v.pod.Name)
	for _, packed := range a.pods.list() {
		if packed.Name == trial || (own != nil && packed.controller == own.controller && !packed.ready && len(peers) < limit) {
			peers = append(peers, packed.unpack())
		}
	}
	return peers
}
