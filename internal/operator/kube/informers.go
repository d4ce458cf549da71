package kube

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	_, isNode := example.(*corev1.Node)
	kind := example.GetObjectKind().GroupVersionKind().Kind
	usersPods := isMetadata && kind == request.KindPod
	namespaced := kind != request.KindNamespace && !isNode

	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if isMetadata || isNode {
				// Given a resource version, the API server may ignore the limit and send every object at once.
				options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
			}
			list, err := inner.ListWithContext(ctx, options)
			notOurs := i.skipForbidden && namespaced && apierrors.IsForbidden(err)
			unavailable := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err)
			if notOurs || (unavailable && request.Optional(kind)) {
				return &metav1.List{}, nil
			}
			if page, ok := list.(*metav1.PartialObjectMetadataList); ok && err == nil {
				i.shrink(page, usersPods)
			}
			if page, ok := list.(*corev1.NodeList); ok && err == nil {
				for n := range page.Items {
					page.Items[n] = *trimNode(&page.Items[n])
				}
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

func annotated(object *metav1.PartialObjectMetadata) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(object.Annotations)), request.IsRemoraKey)
}

func trim(in any) (any, error) {
	if object, ok := in.(*metav1.PartialObjectMetadata); ok {
		trimMetadata(object)
	}
	if node, ok := in.(*corev1.Node); ok {
		return trimNode(node), nil
	}
	return in, nil
}

func trimMetadata(object *metav1.PartialObjectMetadata) {
	if object.Kind == request.KindPod {
		object.ObjectMeta = request.TrimPod(object.ObjectMeta)
	} else {
		object.ObjectMeta = request.Trim(object.ObjectMeta)
	}
}

// trimNode keeps a node's name, its system and its kubelet's version.
func trimNode(node *corev1.Node) *corev1.Node {
	info := corev1.NodeSystemInfo{OperatingSystem: node.Status.NodeInfo.OperatingSystem, KubeletVersion: node.Status.NodeInfo.KubeletVersion}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion}, Status: corev1.NodeStatus{NodeInfo: info}}
}
