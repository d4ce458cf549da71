// Package kube is the operator's access to the API server: its caches, lookups and status writes. The caches keep the
// operator's memory independent of what else is in the cluster.
//
// Whole objects are cached only if Remora made them. Of users' workloads and namespaces it keeps trimmed
// metadata, and of users' pods only the metadata of those that have one of Remora's annotations.
package kube

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
)

// Watched is the namespaces that the operator acts in. Empty means all.
type Watched []string

// Has reports whether the operator acts in a namespace.
func (w Watched) Has(namespace string) bool { return len(w) == 0 || slices.Contains(w, namespace) }

// NewCache returns the manager's cache for the watched namespaces and the operator's own.
// Of the kinds in made, and of Pods and Secrets, it holds the objects with Remora's label. newPods may be nil.
func NewCache(watched Watched, own string, made []client.Object, newPods *NewPods, access *Access) cache.NewCacheFunc {
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		ours, err := labels.Parse(v1alpha1.LabelComponent)
		if err != nil {
			return nil, err
		}
		httpClient := *options.HTTPClient
		httpClient.Transport = observed{Access: access, next: cmp.Or(httpClient.Transport, http.DefaultTransport)}
		options.HTTPClient = &httpClient
		options.DefaultNamespaces = namespaces(watched, own)
		options.NewInformer = informers{skipForbidden: len(watched) > 0, newPods: newPods}.new

		metadataOptions := options
		metadataOptions.DefaultTransform = trim
		metadata, err := cache.New(config, metadataOptions)
		if err != nil {
			return nil, err
		}

		options.DefaultTransform = cache.TransformStripManagedFields()
		options.ByObject = map[client.Object]cache.ByObject{
			&v1alpha1.JVMReport{}:   {Namespaces: namespaces(watched)},
			&coordinationv1.Lease{}: {Namespaces: map[string]cache.Config{own: {}}},
			&corev1.Node{}:          {Transform: trim},
		}
		for _, object := range append([]client.Object{&corev1.Pod{}, &corev1.Secret{}}, made...) {
			options.ByObject[object] = cache.ByObject{Label: ours}
		}
		whole, err := cache.New(config, options)
		return &split{Cache: whole, metadata: metadata, optional: newOptionalKinds()}, err
	}
}

func namespaces(watched Watched, more ...string) map[string]cache.Config {
	if len(watched) == 0 {
		return nil
	}
	configs := map[string]cache.Config{}
	for _, name := range append(more, watched...) {
		configs[name] = cache.Config{}
	}
	return configs
}

// split sends requests for metadata to a cache of their own, since a cache has one filter for each kind.
type split struct {
	cache.Cache

	metadata cache.Cache
	optional optionalKinds
}

func (s *split) pick(object any) cache.Cache {
	switch object.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return s.metadata
	}
	return s.Cache
}

func (s *split) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if kind := object.GetObjectKind().GroupVersionKind().Kind; s.optional.lacks(kind) {
		return apierrors.NewNotFound(request.Workloads[kind].GroupResource(), key.Name)
	}
	return s.pick(object).Get(ctx, key, object, options...)
}

func (s *split) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if s.optional.lacks(strings.TrimSuffix(list.GetObjectKind().GroupVersionKind().Kind, "List")) {
		return nil
	}
	return s.pick(list).List(ctx, list, options...)
}

func (s *split) GetInformer(ctx context.Context, object client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	return s.pick(object).GetInformer(ctx, object, options...)
}

func (s *split) RemoveInformer(ctx context.Context, object client.Object) error {
	return s.pick(object).RemoveInformer(ctx, object)
}

func (s *split) IndexField(ctx context.Context, object client.Object, field string, extract client.IndexerFunc) error {
	return s.pick(object).IndexField(ctx, object, field, extract)
}

func (s *split) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Cache.Start(ctx) })
	group.Go(func() error { return s.metadata.Start(ctx) })
	group.Go(func() error { s.optional.discover(ctx, s.metadata); return nil })
	return group.Wait()
}

func (s *split) WaitForCacheSync(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-s.optional.tried:
	}
	return s.Cache.WaitForCacheSync(ctx) && s.metadata.WaitForCacheSync(ctx)
}
