package tracinginstance

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// provisioner creates the operator's own instance, once in the leader's life. Its spec is empty,
// so that defaults follow the operator's version and whatever a user adds stays.
type provisioner struct {
	client client.Client
	live   client.Reader
	own    types.NamespacedName
	log    logr.Logger
}

// Start retries, because the create passes through this operator's own validating webhook, which
// the API server cannot reach in the first seconds.
func (p provisioner) Start(ctx context.Context) error {
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		ctx, finish := tracing.Reconcile(logr.NewContext(ctx, p.log), "OwnInstance", p.own.Namespace, p.own.Name)
		err := p.ensure(ctx)
		finish(err)
		if err == nil {
			return nil
		}
		logr.FromContextOrDiscard(ctx).Info("Cannot create the operator's own TracingInstance yet", "cause", err.Error())
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

func (p provisioner) ensure(ctx context.Context) error {
	if err := p.live.Get(ctx, p.own, &instance{}); !apierrors.IsNotFound(err) {
		return err
	}
	return client.IgnoreAlreadyExists(p.client.Create(ctx, &instance{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.own.Namespace, Name: p.own.Name,
		Labels: map[string]string{v1alpha1.LabelComponent: "jaeger"},
	}}))
}
