package tracing

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reconcileWith(name string, work func(context.Context) error) {
	ctx, finish := Reconcile(context.Background(), "Kind", "ns", name)
	// As with a hook whose error becomes a condition, the reconcile itself succeeds.
	_ = Step(ctx, "hook", work)
	finish(nil)
}

func TestOnlyUsefulReconcilesAreExported(t *testing.T) {
	p := setup(t, Options{})
	fails := func(message string) func(context.Context) error {
		return func(context.Context) error { return errors.New(message) }
	}
	idles := func(context.Context) error { return nil }
	for _, step := range []struct {
		what, object string
		work         func(context.Context) error
		exported     bool
	}{
		{"nothing to do", "a", idles, false},
		{"kept", "a", func(ctx context.Context) error { Keep(ctx); return nil }, true},
		{"cited in an Event", "a", func(ctx context.Context) error { Cite(ctx, "Loaded"); return nil }, true},
		{"first failure", "a", fails("x"), true},
		{"the same failure", "a", fails("x"), false},
		{"the same failure elsewhere", "b", fails("x"), true},
		{"another failure", "a", fails("y"), true},
		{"recovery", "a", idles, false},
		{"relapse", "a", fails("y"), true},
	} {
		before := len(queued(p))
		reconcileWith(step.object, step.work)
		if added := queuedNames(p)[before:]; step.exported {
			assert.Equal(t, []string{"hook", "reconcile Kind"}, added, step.what)
		} else {
			assert.Empty(t, added, step.what)
		}
	}
	assert.Zero(t, Stats().Dropped, "an idle reconcile is not a loss")
}

func TestLastingFailureIsTracedAgain(t *testing.T) {
	var f failures
	start := time.Now()
	assert.True(t, f.isNews(object{}, 1, start))
	assert.False(t, f.isNews(object{}, 1, start.Add(repeatFailureAfter-time.Second)))
	assert.True(t, f.isNews(object{}, 1, start.Add(repeatFailureAfter)))
}

func TestHeldSpansKeepTheirIDsTimesAndErrors(t *testing.T) {
	p := setup(t, Options{})
	ctx, finish := Reconcile(t.Context(), "Kind", "ns", "name")
	inner, span := Start(ctx, "step", KeyAgent.String("a"))
	End(span, errors.New("password=x"))
	span.End()
	ended := time.Now()
	finish(nil)

	require.Len(t, queued(p), 2)
	step, root := queued(p)[0], queued(p)[1]
	traceID, spanID := IDs(inner)
	assert.Equal(t, traceID+spanID, step.SpanContext().TraceID().String()+step.SpanContext().SpanID().String())
	assert.Equal(t, root.SpanContext(), step.Parent())
	assert.False(t, root.Parent().IsValid())
	assert.WithinRange(t, step.EndTime(), root.StartTime(), ended)
	assert.WithinRange(t, step.Events()[0].Time, step.StartTime(), step.EndTime())
	assert.Equal(t, "password=[redacted]", step.Status().Description)
	assert.Contains(t, step.Attributes(), KeyAgent.String("a"))
	assert.Contains(t, root.Attributes(), KeyName.String("name"))
}

func TestSampledReconcilesAreWhole(t *testing.T) {
	p := setup(t, Options{}, "OTEL_TRACES_SAMPLER=traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.5")
	const reconciles = 100
	named := 0
	for range reconciles {
		reconcileWith("a", func(ctx context.Context) error {
			if Cite(ctx, "") != "" {
				named++
			}
			return nil
		})
	}
	assert.Len(t, queued(p), 2*named)
	assert.Positive(t, named)
	assert.Less(t, named, reconciles)
}

func TestHeldSpansAreBounded(t *testing.T) {
	p := setup(t, Options{})
	ctx, finish := Reconcile(t.Context(), "Kind", "ns", "name")
	for range maxHeld + 10 {
		_, span := Start(ctx, "step")
		End(span, nil)
	}
	finish(errors.New("x"))

	assert.Equal(t, Counts{Queued: maxHeld + 1, Dropped: 10}, Stats())
	assert.Equal(t, "reconcile Kind", queuedNames(p)[maxHeld])
}

func TestTransport(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.Header.Get("Answer"))
		w.WriteHeader(code)
	}))
	defer api.Close()
	client := &http.Client{Transport: Transport(api.Client().Transport)}
	for _, c := range []struct {
		method, path string
		answer       int
		// span is empty if the reconcile must not be exported.
		span string
	}{
		{"POST", "/api/v1/namespaces/a/secrets", 201, "create secrets"},
		{"PUT", "/api/v1/namespaces/a/status", 200, "update namespaces/status"},
		{"DELETE", "/api/v1/namespaces/api", 200, "delete namespaces"},
		{"PATCH", "/k8s/c1/apis/remora.dev/v1alpha1/namespaces/a/javaagents/b/status", 200, "patch javaagents/status"},
		{"POST", "/api/v1/namespaces/a/pods/b/exec?command=hunter2", 200, "create pods/exec"},
		{"POST", "/apis/apps/v1/namespaces/a/deployments", 403, "create deployments"},
		{"GET", "/api/v1/namespaces/a/pods", 200, ""},
		{"DELETE", "/api/v1/namespaces/a/pods/b", 404, ""},
		{"POST", "/api/v1/namespaces/a/pods?dryRun=All", 201, ""},
		{"POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", 201, ""},
		{"PUT", "/apis/coordination.k8s.io/v1/namespaces/a/leases/b", 200, ""},
	} {
		t.Run(c.method+c.path, func(t *testing.T) {
			p := setup(t, Options{})
			send := func(ctx context.Context) error {
				req, err := http.NewRequestWithContext(ctx, c.method, api.URL+c.path, strings.NewReader("hunter2"))
				require.NoError(t, err)
				req.Header.Set("Answer", strconv.Itoa(c.answer))
				resp, err := client.Do(req)
				require.NoError(t, err)
				return resp.Body.Close()
			}
			require.NoError(t, send(t.Context()))
			require.Empty(t, queued(p), "a write outside a trace starts none")

			reconcileWith("a", send)
			if c.span == "" {
				assert.Empty(t, queued(p))
				return
			}
			require.Equal(t, []string{c.span, "hook", "reconcile Kind"}, queuedNames(p))
			for _, attr := range queued(p)[0].Attributes() {
				assert.NotContains(t, attr.Value.AsString(), "hunter2")
			}
		})
	}
}
