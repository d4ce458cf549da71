package kube

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/internal/agent/request"
)

// recentPod is the age up to which a pod counts as new when the watch first shows it.
const recentPod = 5 * time.Minute

// NewPods passes on the trimmed metadata of each new pod, also of those that the cache does not keep.
// The watch of pods runs only on the leader. The zero value is ready for use.
type NewPods struct {
	mu      sync.Mutex
	deliver func(*metav1.PartialObjectMetadata)
	// early holds the pods that came before the subscriber.
	early []*metav1.PartialObjectMetadata
}

// Subscribe names the one receiver, which must not block.
func (n *NewPods) Subscribe(deliver func(*metav1.PartialObjectMetadata)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, pod := range n.early {
		deliver(pod)
	}
	n.deliver, n.early = deliver, nil
}

func (n *NewPods) saw(pod *metav1.PartialObjectMetadata) {
	if n == nil || time.Since(pod.CreationTimestamp.Time) > recentPod {
		return
	}
	trimmed := *pod
	trimmed.ObjectMeta = request.TrimPod(trimmed.ObjectMeta)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.deliver == nil {
		n.early = append(n.early, &trimmed)
	} else {
		n.deliver(&trimmed)
	}
}
