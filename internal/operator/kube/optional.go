package kube

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"remora.dev/remora/internal/agent/request"
)

// discoveryPeriod is how soon an API that is installed after Remora is noticed.
const discoveryPeriod = 15 * time.Second

// optionalKinds knows which of the request.Optional kinds are in the cache. Until one is, it has no objects.
type optionalKinds struct {
	// cached has a channel for each kind, which is closed then. tried is closed once each has been looked for.
	cached map[string]chan struct{}
	tried  chan struct{}
}

func newOptionalKinds() optionalKinds {
	o := optionalKinds{cached: map[string]chan struct{}{}, tried: make(chan struct{})}
	for kind := range request.Workloads {
		if request.Optional(kind) {
			o.cached[kind] = make(chan struct{})
		}
	}
	return o
}

func (o optionalKinds) lacks(kind string) bool {
	select {
	case <-o.cached[kind]:
		return false
	default:
		return o.cached[kind] != nil
	}
}

func (o optionalKinds) discover(ctx context.Context, metadata cache.Cache) {
	find := func(ctx context.Context) {
		for kind, cached := range o.cached {
			if !o.lacks(kind) {
				continue
			}
			// An aggregated API that is down must not keep the operator from starting.
			limited, cancel := context.WithTimeout(ctx, discoveryPeriod)
			if _, err := metadata.GetInformer(limited, Metadata(kind)); err == nil {
				close(cached)
			} else if !meta.IsNoMatchError(err) && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot watch a kind of workload", "kind", kind)
			}
			cancel()
		}
	}
	if metadata.WaitForCacheSync(ctx) {
		find(ctx)
	}
	close(o.tried)
	wait.UntilWithContext(ctx, find, discoveryPeriod)
}

// Watch is a controller's source for the metadata of one of the request.SourceKinds. For an optional kind it starts once that exists.
func Watch[R comparable](c cache.Cache, kind string, h handler.TypedEventHandler[client.Object, R], predicates ...predicate.Predicate) source.TypedSource[R] {
	watch := source.TypedKind[client.Object](c, Metadata(kind), h, predicates...)
	if !request.Optional(kind) {
		return watch
	}
	return source.TypedFunc[R](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[R]) error {
		go func() {
			select {
			case <-ctx.Done():
			case <-c.(*split).optional.cached[kind]:
				if err := errors.Join(watch.Start(ctx, queue), watch.WaitForSync(ctx)); err != nil {
					log.FromContext(ctx).Error(err, "Cannot watch a kind of workload", "kind", kind)
				}
			}
		}()
		return nil
	})
}
