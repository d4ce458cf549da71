package helmctl

import (
	"context"
	"errors"
	"net/http"
	"sync"

	helmclient "github.com/operator-framework/helm-operator-plugins/pkg/client"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// releases keeps the Helm releases of one kind.
type releases struct {
	chart   *Chart
	clients helmclient.ActionClientGetter

	mu sync.Mutex
	// settled remembers the releases that are deployed and whose objects no one has touched since,
	// so that a reconcile with nothing to do makes no API call.
	settled map[types.NamespacedName]*settled
}

type settled struct {
	digest   string
	revision int
}

func newReleases(mgr manager.Manager, chartPath string) (*releases, error) {
	chart, err := ReadChart(chartPath)
	if err != nil {
		return nil, err
	}
	configs, err := helmclient.NewActionConfigGetter(mgr.GetConfig(), mgr.GetRESTMapper(),
		helmclient.ClientRestConfigMapper(bindSpan), helmclient.StorageRestConfigMapper(bindSpan))
	if err != nil {
		return nil, err
	}
	// The library's rollback is forced, which would replace running objects.
	clients, err := helmclient.NewActionClientGetter(configs, helmclient.WithFailureRollbacks(false))
	if err != nil {
		return nil, err
	}
	return &releases{chart: chart, clients: clients, settled: map[types.NamespacedName]*settled{}}, nil
}

// ensure makes the owner's release match values, and returns its revision.
func (r *releases) ensure(ctx context.Context, owner client.Object, name string, values []byte) (int, error) {
	key := client.ObjectKeyFromObject(owner)
	digest := names.LongHash(string(r.chart.digest), string(values), string(owner.GetUID()))
	r.mu.Lock()
	state := r.settled[key]
	if state != nil && state.digest == digest {
		r.mu.Unlock()
		return state.revision, nil
	}
	// The entry is made first, so that an edit during the work removes it.
	state = &settled{digest: digest}
	r.settled[key] = state
	r.mu.Unlock()

	run := &run{releases: r, owner: owner, name: name, values: values, digest: digest}
	revision, err := run.converge(ctx)
	if err != nil {
		r.forget(key)
		if problem := new(reason.Problem); errors.As(err, &problem) {
			return 0, problem
		}
		return 0, reason.ReleaseFailed.With("release %s: %v", name, err)
	}
	state.revision = revision
	return revision, nil
}

func (r *releases) forget(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.settled, key)
}

// client returns a Helm client whose requests belong to the span in ctx.
func (r *releases) client(ctx context.Context, owner client.Object) (helmclient.ActionInterface, error) {
	helm, err := r.clients.ActionClientFor(ctx, owner)
	if err != nil {
		return nil, err
	}
	// Our charts do not ask for capabilities, and finding them resets the discovery cache.
	helm.Config().Capabilities = chartutil.DefaultCapabilities
	return helm, nil
}

// bindSpan gives requests the reconcile's context, which Helm drops.
func bindSpan(ctx context.Context, _ client.Object, base *rest.Config) (*rest.Config, error) {
	config := rest.CopyConfig(base)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			return next.RoundTrip(request.WithContext(ctx))
		})
	})
	return config, nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
