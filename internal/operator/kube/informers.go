package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"remora.dev/remora/internal/agent/request"
)

// pageSize bounds what a first list holds in memory before it is filtered.
const pageSize = 200

type informers struct {
	// skipForbidden lets a namespace in which the operator has no Role count as empty, so that it does not keep
	// the cache from syncing. The informer goes on trying.
	skipForbidden bool
	newPods       *NewPods
}

func (i informers) new(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.ToListerWatcherWithContext(source)
	_, isMetadata := example.(*metav1.PartialObjectMetadata)
	kind := example.GetObjectKind().GroupVersionKind().Kind
	usersPods := isMetadata && kind == request.KindPod

	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if isMetadata {
				// Given a resource version, the API server may ignore the limit and send every object at once.
				options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
			}
			list, err := inner.ListWithContext(ctx, options)
			if i.skipForbidden && kind != request.KindNamespace && apierrors.IsForbidden(err) {
				return &metav1.List{}, nil
			}
			if page, ok := list.(*metav1.PartialObjectMetadataList); ok && err == nil {
				i.shrink(page, usersPods)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			w, err := inner.WatchWithContext(ctx, options)
			if err != nil || !usersPods {
				return w, err
			}
			return watch.Filter(w, i.onlyAnnotated), nil
		},
	}, example, resync, indexers)
}

// shrink drops what the cache would drop, before the pages of a list pile up.
func (i informers) shrink(page *metav1.PartialObjectMetadataList, usersPods bool) {
	var kept []metav1.PartialObjectMetadata
	for n := range page.Items {
		object := &page.Items[n]
		if usersPods {
			i.newPods.saw(object)
		}
		if !usersPods || annotated(object) {
			trimMetadata(object)
			kept = append(kept, *object)
		}
	}
	page.Items = kept
}

// onlyAnnotated does for annotations what the API server does only for labels.
func (i informers) onlyAnnotated(event watch.Event) (watch.Event, bool) {
	pod, ok := event.Object.(*metav1.PartialObjectMetadata)
	if ok && event.Type == watch.Added {
		i.newPods.saw(pod)
	}
	if !ok || event.Type == watch.Bookmark || annotated(pod) {
		return event, true
	}
	if event.Type == watch.Added {
		return event, false
	}
	// It may just have lost its last annotation. The cache ignores the deletion of a pod that it does not hold.
	event.Type = watch.Deleted
	return event, true
}

func isRemoras(key string) bool {
	return strings.HasPrefix(key, "remora.dev/") || strings.Contains(key, ".remora.dev/")
}

func annotated(object *metav1.PartialObjectMetadata) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(object.Annotations)), isRemoras)
}

// AssignedUIDs is the annotation of a namespace in which OpenShift picks the UIDs.
const AssignedUIDs = "openshift.io/sa.scc.uid-range"

func trim(in any) (any, error) {
	if object, ok := in.(*metav1.PartialObjectMetadata); ok {
		trimMetadata(object)
	}
	return in, nil
}

// trimMetadata keeps what Remora reads.
func trimMetadata(object *metav1.PartialObjectMetadata) {
	object.Annotations = only(object.Annotations, func(key string) bool { return isRemoras(key) || key == AssignedUIDs })
	// Namespaces, the only objects here outside a namespace, keep their labels for selectors.
	if object.Namespace != "" {
		object.Labels = only(object.Labels, isRemoras)
	}
	object.Finalizers = nil
	changed := LastChanged(object)
	object.ManagedFields = nil
	if object.Annotations != nil {
		object.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: changed}}}
	}
}

// LastChanged is when an annotated object's spec or metadata was last written.
func LastChanged(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

func only(all map[string]string, keep func(key string) bool) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if keep(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
