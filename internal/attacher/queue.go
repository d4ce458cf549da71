package attacher

import (
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// newQueue returns the queue of pods, and a function that adds one ahead of the others, as for a slot that stands free for it.
func newQueue() (queue workqueue.TypedRateLimitingInterface[string], addAhead func(pod string)) {
	order := &lanes{}
	queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](200*time.Millisecond, time.Minute),
		workqueue.TypedRateLimitingQueueConfig[string]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[string]{Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Queue: order})},
		)},
	)
	return queue, func(pod string) {
		order.urgent.Store(pod, true)
		queue.Add(pod)
	}
}

// lanes is a workqueue.Queue. The work queue's lock guards the two slices.
type lanes struct {
	urgent     sync.Map
	fast, slow []string
}

func (l *lanes) Push(pod string) {
	if _, urgent := l.urgent.LoadAndDelete(pod); urgent {
		l.fast = append(l.fast, pod)
	} else {
		l.slow = append(l.slow, pod)
	}
}

// Touch is for a pod that is added while it is in a lane.
func (l *lanes) Touch(pod string) {
	if _, urgent := l.urgent.LoadAndDelete(pod); !urgent {
		return
	}
	if i := slices.Index(l.slow, pod); i >= 0 {
		l.slow, l.fast = slices.Delete(l.slow, i, i+1), append(l.fast, pod)
	}
}

func (l *lanes) Len() int { return len(l.fast) + len(l.slow) }

func (l *lanes) Pop() (pod string) {
	lane := &l.slow
	if len(l.fast) > 0 {
		lane = &l.fast
	}
	pod, *lane = (*lane)[0], (*lane)[1:]
	return pod
}
