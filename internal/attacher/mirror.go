package attacher

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
)

type object interface {
	comparable
	metav1.Object
	runtime.Object
}

// mirror is a cache of one kind, by name. Unlike an informer's store it also takes the answers to our own
// writes, so a decision never rests on a state that we have already replaced.
type mirror[T object] struct {
	strip func(T) T
	// changed is told of each change that the watch brings. One of the two is nil for an addition or a deletion.
	changed func(before, after T)

	mu    sync.RWMutex
	items map[string]T
}

// run starts the watch, and returns a function that reports whether the mirror has been filled.
func (m *mirror[T]) run(ctx context.Context, source cache.ListerWatcher, example T) cache.InformerSynced {
	var none T
	m.items = map[string]T{}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    example,
		Transform: func(item any) (any, error) {
			if typed, ok := item.(T); ok {
				return m.strip(typed), nil
			}
			return item, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) {
				m.put(item.(T), true)
				m.changed(none, item.(T))
			},
			UpdateFunc: func(before, after any) {
				m.put(after.(T), true)
				m.changed(before.(T), after.(T))
			},
			DeleteFunc: func(item any) {
				if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
					item = missed.Obj
				}
				m.remove(item.(T).GetName())
				m.changed(item.(T), none)
			},
		},
	})
	go informer.RunWithContext(ctx)
	return informer.HasSynced
}

// wrote takes the API server's answer to a write.
func (m *mirror[T]) wrote(item T) { m.put(m.strip(item), false) }

func (m *mirror[T]) put(item T, watched bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	held, exists := m.items[item.GetName()]
	if !exists || held.GetUID() != item.GetUID() {
		// Only the watch knows in which order objects came and went.
		if watched {
			m.items[item.GetName()] = item
		}
		return
	}
	if order, err := resourceversion.CompareResourceVersion(item.GetResourceVersion(), held.GetResourceVersion()); err != nil || order >= 0 {
		m.items[item.GetName()] = item
	}
}

func (m *mirror[T]) remove(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.items, name)
}

// get returns nil for a name that it does not hold. The object must not be changed.
func (m *mirror[T]) get(name string) T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.items[name]
}

func (m *mirror[T]) list() []T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	items := make([]T, 0, len(m.items))
	for _, item := range m.items {
		items = append(items, item)
	}
	return items
}
