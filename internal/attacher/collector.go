package attacher

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/telemetry/tracing"
)

// followInstance sends the attacher's spans where the operator sends its own: to the TracingInstance "default" beside them.
// While there is none, the spans wait.
func followInstance(ctx context.Context, api *cluster.Cluster, namespace string, provider *tracing.Provider) {
	follow := func(item any) {
		instance := item.(*v1alpha1.TracingInstance)
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		// The last good target stays after an error. The operator reports it, in the instance's status.
		if target, err := tracing.TargetOf(ctx, api.Core, instance); err == nil {
			provider.Retarget(target)
		} else {
			logr.FromContextOrDiscard(ctx).Info("Cannot find the collector yet", "cause", err.Error())
		}
	}
	own := fields.OneTermEqualSelector("metadata.name", v1alpha1.OwnTracingInstance)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.Remora, "tracinginstances", namespace, own),
		ObjectType:    &v1alpha1.TracingInstance{},
		ResyncPeriod:  tracing.SecretPeriod,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    follow,
			UpdateFunc: func(_, after any) { follow(after) },
			DeleteFunc: func(any) { provider.Retarget(tracing.Target{}) },
		},
	})
	informer.RunWithContext(ctx)
}
