package helmctl

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	restfake "k8s.io/client-go/rest/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

type instance = v1alpha1.TracingInstance

// fixture reconciles one TracingInstance, and stands in for Helm.
type fixture struct {
	*reconciler[*instance]

	helmErr error
	// calls lists the hooks and the releases, in order. values are those of the last release.
	calls, events []string
	values        string
}

var key = types.NamespacedName{Namespace: "ops", Name: "traces"}

func newFixture(t *testing.T, watchFields string) *fixture {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(v1alpha1.AddToScheme(scheme), corev1.AddToScheme(scheme)))
	stored := &instance{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{"team": "a"}}}
	stored.Spec.ExposeQuery = true
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(stored).WithStatusSubresource(stored).Build()

	f := &fixture{}
	core := &restfake.RESTClient{NegotiatedSerializer: clientgoscheme.Codecs.WithoutConversion(), Client: restfake.CreateHTTPClient(func(r *http.Request) (*http.Response, error) {
		event, err := io.ReadAll(r.Body)
		f.events = append(f.events, string(event))
		return &http.Response{StatusCode: http.StatusCreated, Body: http.NoBody}, err
	})}
	watch := noteWatch(t, watchFields)
	watch.GroupVersionKind = v1alpha1.GroupVersion.WithKind(v1alpha1.KindTracingInstance)
	f.reconciler = &reconciler[*instance]{watch: watch, client: c, cache: c, releases: f, events: events.NewRecorder(core, events.Operator), kind: Kind[*instance]{
		New: func() *instance { return &instance{} }, ReleaseName: strings.ToUpper,
	}}
	return f
}

func (f *fixture) ensure(_ context.Context, _ client.Object, name string, values []byte) (int, error) {
	f.calls, f.values = append(f.calls, "release "+name), string(values)
	return 1, f.helmErr
}

func (*fixture) forget(types.NamespacedName) {}

func (f *fixture) hook(condition string, err error) Hook[*instance] {
	return Hook[*instance]{Condition: condition, Run: func(context.Context, *instance) error {
		f.calls = append(f.calls, condition)
		return err
	}}
}

// run reconciles once, and returns the reason of each stored condition.
func (f *fixture) run(t *testing.T) (map[string]string, reconcile.Result, error) {
	result, err := f.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
	reasons := map[string]string{}
	for _, condition := range f.stored(t).Status.Conditions {
		reasons[condition.Type] = condition.Reason
	}
	return reasons, result, err
}

func (f *fixture) stored(t *testing.T) *instance {
	var stored instance
	require.NoError(t, f.client.Get(t.Context(), key, &stored))
	return &stored
}

func TestAFailedHookStopsNothingAndIsPolled(t *testing.T) {
	f := newFixture(t, "reconcilePeriod: 1h")
	f.kind.Hooks.Before = []Hook[*instance]{f.hook("Checked", reason.Checking.With("not yet")), f.hook("Unused", v1alpha1.ErrNotApplicable)}
	f.kind.Hooks.After = []Hook[*instance]{f.hook("Runs", nil)}

	reasons, result, err := f.run(t)
	require.NoError(t, err)
	assert.Equal(t, []string{"Checked", "Unused", "release TRACES", "Runs"}, f.calls)
	assert.Equal(t, map[string]string{"Checked": "Checking", "Deployed": "Deployed", "Runs": "Runs", "Ready": "Checking"}, reasons)
	assert.Equal(t, problemPeriod, result.RequeueAfter)
}

func TestAnAdvisoryConditionStaysOutOfReadyAndARepeatWritesNothing(t *testing.T) {
	f := newFixture(t, "")
	advisory := f.hook("Paused", reason.PausePending.With("not yet"))
	advisory.Advisory = true
	f.kind.Hooks.Before = []Hook[*instance]{advisory}

	_, _, err := f.run(t)
	require.NoError(t, err)
	first := f.stored(t)
	assert.True(t, meta.IsStatusConditionTrue(first.Status.Conditions, v1alpha1.ConditionReady))
	_, _, err = f.run(t)
	require.NoError(t, err)
	assert.Equal(t, first.ResourceVersion, f.stored(t).ResourceVersion)
}

func TestANamespaceThatIsBeingDeletedIsLeftAlone(t *testing.T) {
	f := newFixture(t, "reconcilePeriod: 1h")
	f.kind.Hooks.Before = []Hook[*instance]{f.hook("Checked", nil)}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace, Finalizers: []string{"example.com/hold"}}}
	require.NoError(t, f.client.Create(t.Context(), namespace))
	_, _, err := f.run(t)
	require.NoError(t, err)
	require.Len(t, f.calls, 2)

	require.NoError(t, f.client.Delete(t.Context(), namespace))
	_, result, err := f.run(t)
	require.NoError(t, err)
	assert.Len(t, f.calls, 2)
	assert.Zero(t, result)
}

func TestAFailedReleaseIsRetriedWithBackoff(t *testing.T) {
	f := newFixture(t, "reconcilePeriod: 1h")
	f.helmErr = reason.ReleaseFailed.With("no quota")
	reasons, result, err := f.run(t)
	assert.ErrorContains(t, err, "no quota")
	assert.Zero(t, result)
	assert.Equal(t, "ReleaseFailed", reasons["Ready"])
}

func TestWithoutItsRuntimeValuesAReleaseIsLeftAlone(t *testing.T) {
	f := newFixture(t, "")
	f.kind.Hooks.Runtime = func(context.Context, *instance) (any, error) { return nil, errors.New("no cache") }
	reasons, _, err := f.run(t)
	assert.ErrorContains(t, err, "no cache")
	assert.Empty(t, f.calls)
	assert.Equal(t, reason.Unexpected.Code, reasons["Deployed"])
}

func TestOverridesWinOverTheSpecAndTheRuntimeValues(t *testing.T) {
	f := newFixture(t, "overrideValues: {exposeQuery: never, runtime.image: mirror/jaeger}")
	f.kind.Hooks.Runtime = func(context.Context, *instance) (any, error) {
		return map[string]string{"image": "jaeger", "kept": "yes"}, nil
	}
	_, _, err := f.run(t)
	require.NoError(t, err)
	assert.JSONEq(t, `{"exposeQuery": "never", "runtime": {"image": "mirror/jaeger", "kept": "yes"}}`, f.values)
	require.Len(t, f.events, 1)
	assert.Contains(t, f.events[0], "sets the chart values exposeQuery, runtime.image.")
}

func TestTheSelectorLeavesOtherResourcesAlone(t *testing.T) {
	for team, period := range map[string]time.Duration{"a": time.Hour, "b": 0} {
		f := newFixture(t, "reconcilePeriod: 1h, selector: {matchLabels: {team: "+team+"}}")
		reasons, result, err := f.run(t)
		require.NoError(t, err)
		assert.Equal(t, period, result.RequeueAfter)
		assert.Equal(t, team == "a", len(f.calls) > 0 || len(reasons) > 0)
	}
}
