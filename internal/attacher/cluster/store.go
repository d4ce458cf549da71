package cluster

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// pageSize bounds what a list holds in memory before it is trimmed.
const pageSize = 100

type object interface {
	comparable
	metav1.Object
	runtime.Object
}

// kind says how a store is filled.
type kind[T object] struct {
	example runtime.Object
	source  func(namespace string) *cache.ListWatch
	// trim turns what the API server sends into what is kept, and leaves that as it is.
	trim func(runtime.Object) T
	// changed is told of each change after the first list. One of the two is nil for an addition or a deletion.
	changed func(before, after T)
}

// store is the cache of one kind. It also takes the answers to the attacher's own writes, so no decision rests on a state that
// the attacher has already replaced.
type store[T object] struct {
	kind[T]

	// parts maps each watched namespace, or "" for all, to its cache.
	parts map[string]part
}

type part struct {
	informer cache.SharedIndexInformer
	recent   cache.MutationCache
}

func newStore[T object](namespaces []string, k kind[T]) *store[T] {
	s := &store[T]{kind: k, parts: map[string]part{}}
	for _, namespace := range namespaces {
		source := k.source(namespace)
		paged := &cache.ListWatch{ListWithContextFunc: s.pages(source, namespace), WatchFuncWithContext: source.WatchWithContext}
		informer := cache.NewSharedIndexInformer(paged, k.example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		recent := cache.NewIntegerResourceVersionMutationCacheWithOptions(klog.Background(), informer.GetStore(),
			cache.MutationCacheOptions{TTL: time.Minute, IncludeAdds: true, MaxCacheSize: 4096})
		utilruntime.Must(informer.SetTransform(func(item any) (any, error) { return k.trim(item.(runtime.Object)), nil }))
		_, err := informer.AddEventHandler(s.handler(recent))
		utilruntime.Must(err)
		s.parts[namespace] = part{informer, recent}
	}
	return s
}

func (s *store[T]) handler(recent cache.MutationCache) cache.ResourceEventHandler {
	var none T
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(item any, inFirstList bool) {
			if !inFirstList {
				recent.OnAddOrUpdate(item.(T))
				s.changed(none, item.(T))
			}
		},
		UpdateFunc: func(before, after any) {
			recent.OnAddOrUpdate(after.(T))
			s.changed(before.(T), after.(T))
		},
		DeleteFunc: func(item any) {
			if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = missed.Obj
			}
			recent.OnDelete(item.(T))
			s.changed(item.(T), none)
		},
	}
}

// pages trims each page of a list before the next arrives. A namespace in which the attacher lacks its Role counts as empty, so that
// it holds up no other. The informer goes on trying.
func (s *store[T]) pages(source *cache.ListWatch, namespace string) cache.ListWithContextFunc {
	return func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// Given a resource version, the API server may ignore the limit and send every object at once.
		options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
		page, err := source.ListWithContext(ctx, options)
		if namespace != "" && apierrors.IsForbidden(err) {
			return &metainternalversion.List{}, nil
		}
		if err != nil {
			return nil, err
		}
		listed, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		trimmed := &metainternalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listed.GetResourceVersion(), Continue: listed.GetContinue()}}
		return trimmed, meta.EachListItem(page, func(item runtime.Object) error {
			trimmed.Items = append(trimmed.Items, s.trim(item))
			return nil
		})
	}
}

// start begins to watch, and returns functions that report whether the store has been filled.
func (s *store[T]) start(ctx context.Context) (synced []cache.InformerSynced) {
	for _, p := range s.parts {
		go p.informer.RunWithContext(ctx)
		synced = append(synced, p.informer.HasSynced)
	}
	return synced
}

func (s *store[T]) partOf(namespace string) (part, bool) {
	if all, found := s.parts[""]; found {
		return all, true
	}
	p, found := s.parts[namespace]
	return p, found
}

// wrote takes the API server's answer to a write.
func (s *store[T]) wrote(item runtime.Object) {
	kept := s.trim(item)
	if p, watched := s.partOf(kept.GetNamespace()); watched {
		p.recent.Mutation(kept)
	}
}

// get returns nil for an object that it does not hold.
func (s *store[T]) get(namespace, name string) (found T) {
	if p, watched := s.partOf(namespace); watched {
		item, _, _ := p.recent.GetByKey(cache.NewObjectName(namespace, name).String()) // An informer's store never fails.
		found, _ = item.(T)
	}
	return found
}

// list returns the objects of a namespace, as the watch has brought them.
func (s *store[T]) list(namespace string) []T {
	p, watched := s.partOf(namespace)
	if !watched {
		return nil
	}
	items, _ := p.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	return typed[T](items)
}

func (s *store[T]) all() (all []T) {
	for _, p := range s.parts {
		all = append(all, typed[T](p.informer.GetStore().List())...)
	}
	return all
}

func typed[T any](items []any) []T {
	list := make([]T, len(items))
	for i, item := range items {
		list[i] = item.(T)
	}
	return list
}
