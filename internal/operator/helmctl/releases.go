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
	chart   *embeddedChart
	clients helmclient.ActionClientGetter
	// writer reads from the cache, and live does not.
	writer client.Client
	live   client.Reader

	mu sync.Mutex
	// settled remembers the releases that are deployed and whose objects no one has touched since,
	// so that a reconcile with nothing to do makes no API call.
	settled map[types.NamespacedName]*settled
}

type settled struct {
	// digest is empty until the release is deployed.
	digest   string
	revision int
	kinds    []string
}

func newReleases(mgr manager.Manager, chart *embeddedChart) (*releases, error) {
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
	return &releases{chart: chart, clients: clients, writer: mgr.GetClient(), live: mgr.GetAPIReader(), settled: map[types.NamespacedName]*settled{}}, nil
}

// ensure makes the owner's release match values, and returns its revision.
func (r *releases) ensure(ctx context.Context, owner client.Object, name string, values []byte) (int, error) {
	digest := names.LongHash(string(r.chart.digest), string(values), string(owner.GetUID()))
	run := &run{releases: r, owner: owner, name: name, values: values, digest: digest}
	state := r.stateOf(client.ObjectKeyFromObject(owner))
	var err error
	if state.digest != digest {
		*state = settled{}
		if err = run.converge(ctx); err == nil {
			*state = settled{digest: digest, revision: run.revision, kinds: run.rendered.kinds()}
		}
	}
	if err == nil {
		err = run.prune(ctx, state.kinds)
	}
	if problem := new(reason.Problem); errors.As(err, &problem) {
		return 0, problem
	} else if err != nil {
		return 0, reason.ReleaseFailed.With("release %s: %v", name, err)
	}
	return state.revision, nil
}

// stateOf makes the entry before any work, so that an edit during the work removes it. Only its owner's reconcile uses it.
func (r *releases) stateOf(key types.NamespacedName) *settled {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.settled[key] == nil {
		r.settled[key] = &settled{}
	}
	return r.settled[key]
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
