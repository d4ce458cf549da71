// Package schedule shares the attacher's time among namespaces, so that none can hold up another.
package schedule

import (
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"remora.dev/remora/internal/clock"
)

// Key names one piece of work for one agent in one namespace.
type Key struct {
	Namespace, Agent string
	// Item is a pod's name, or a name that no pod can have.
	Item string
}

// Queue is a work queue in which namespaces take turns.
type Queue struct {
	workqueue.TypedRateLimitingInterface[Key]

	lanes *lanes
}

// NewQueue returns an empty Queue.
func NewQueue() Queue {
	order := &lanes{byNamespace: map[string]*lane{}}
	plain := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[Key]{Queue: order})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[Key]{Queue: plain, Clock: clock.Source})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[Key](200*time.Millisecond, time.Minute)
	return Queue{workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[Key]{DelayingQueue: delaying}), order}
}

// AddAhead adds a key ahead of the others of its namespace, as when a slot is kept for it.
func (q Queue) AddAhead(key Key) {
	q.lanes.urgent.Store(key, true)
	q.Add(key)
}

// lanes is a workqueue.Queue. The work queue's lock guards all but urgent.
type lanes struct {
	urgent      sync.Map
	byNamespace map[string]*lane
	// turns lists the namespaces that have work, in the order in which they are served.
	turns  []string
	length int
}

type lane struct{ fast, slow []Key }

func (l *lanes) Push(key Key) {
	own := l.byNamespace[key.Namespace]
	if own == nil {
		own = &lane{}
		l.byNamespace[key.Namespace] = own
		l.turns = append(l.turns, key.Namespace)
	}
	if _, urgent := l.urgent.LoadAndDelete(key); urgent {
		own.fast = append(own.fast, key)
	} else {
		own.slow = append(own.slow, key)
	}
	l.length++
}

// Touch is for a key that is added while it is in a lane.
func (l *lanes) Touch(key Key) {
	if _, urgent := l.urgent.LoadAndDelete(key); !urgent {
		return
	}
	own := l.byNamespace[key.Namespace]
	if i := slices.Index(own.slow, key); i >= 0 {
		own.slow = slices.Delete(own.slow, i, i+1)
		own.fast = append(own.fast, key)
	}
}

func (l *lanes) Len() int { return l.length }

func (l *lanes) Pop() Key {
	namespace := l.turns[0]
	l.turns = l.turns[1:]
	own := l.byNamespace[namespace]
	keys := &own.slow
	if len(own.fast) > 0 {
		keys = &own.fast
	}
	key := (*keys)[0]
	*keys = (*keys)[1:]
	l.length--
	if len(own.fast)+len(own.slow) > 0 {
		l.turns = append(l.turns, namespace)
	} else {
		delete(l.byNamespace, namespace)
	}
	return key
}
