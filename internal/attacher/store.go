package attacher

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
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

// store is a cache of one kind, by name. Unlike an informer's own, it also takes the answers to our own
// writes, so a decision never rests on a state that we have already replaced.
type store[T object] struct {
	// strip turns what the API server sends into what is kept, and leaves that as it is.
	strip func(runtime.Object) T
	// changed is told of each change that the watch brings. One of the two is nil for an addition or a deletion.
	changed func(before, after T)

	mu    sync.RWMutex
	items map[string]T
}

// pageSize bounds what a list holds in memory before it is stripped.
const pageSize = 100

// run starts the watch, and returns a function that reports whether the store has been filled.
func (s *store[T]) run(ctx context.Context, source *cache.ListWatch, example runtime.Object) cache.InformerSynced {
	var none T
	s.mu.Lock()
	s.items = map[string]T{}
	s.mu.Unlock()
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{ListWithContextFunc: s.pages(source), WatchFuncWithContext: source.WatchWithContext},
		ObjectType:    example,
		Transform: func(item any) (any, error) {
			if object, ok := item.(runtime.Object); ok {
				return s.strip(object), nil
			}
			return item, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) {
				s.put(item.(T), true)
				s.changed(none, item.(T))
			},
			UpdateFunc: func(before, after any) {
				s.put(after.(T), true)
				s.changed(before.(T), after.(T))
			},
			DeleteFunc: func(item any) {
				if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
					item = missed.Obj
				}
				s.remove(item.(T).GetName())
				s.changed(item.(T), none)
			},
		},
	})
	go informer.RunWithContext(ctx)
	return informer.HasSynced
}

// pages strips each page of a list before the next arrives.
func (s *store[T]) pages(source *cache.ListWatch) cache.ListWithContextFunc {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// Given a resource version, the API server may ignore the limit and send every object at once.
		options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		listed, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		stripped := &metainternalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listed.GetResourceVersion(), Continue: listed.GetContinue()}}
		return stripped, meta.EachListItem(page, func(item runtime.Object) error {
			stripped.Items = append(stripped.Items, s.strip(item))
			return nil
		})
	}
}

// stripping is the strip of a store that keeps the type that it is sent.
func stripping[T object](strip func(T) T) func(runtime.Object) T {
	return func(item runtime.Object) T { return strip(item.(T)) }
}

// wrote takes the API server's answer to a write.
func (s *store[T]) wrote(item runtime.Object) { s.put(s.strip(item), false) }

func (s *store[T]) put(item T, watched bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held, exists := s.items[item.GetName()]
	if !exists || held.GetUID() != item.GetUID() {
		// Only the watch knows in which order objects came and went.
		if watched {
			s.items[item.GetName()] = item
		}
		return
	}
	if order, err := resourceversion.CompareResourceVersion(item.GetResourceVersion(), held.GetResourceVersion()); err != nil || order >= 0 {
		s.items[item.GetName()] = item
	}
}

func (s *store[T]) remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.items, name)
}

// get returns nil for a name that it does not hold. The object must not be changed.
func (s *store[T]) get(name string) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.items[name]
}

func (s *store[T]) list() []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	items := make([]T, 0, len(s.items))
	for _, item := range s.items {
		items = append(items, item)
	}
	return items
}
