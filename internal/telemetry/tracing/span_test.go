package tracing

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"

	"remora.dev/remora/internal/reason"
)

func TestOffDoesNothing(t *testing.T) {
	p := setup(t, Options{Disabled: true})
	ctx, finish := Reconcile(t.Context(), "Kind", "ns", "name")
	ctx, span := Start(Caused(ctx, "cause"), "step")
	traceID, spanID := IDs(ctx)
	End(span, errors.New("failed"))
	finish(nil)
	p.Retarget(Target{Address: "127.0.0.1:1"})

	assert.Empty(t, traceID+spanID)
	assert.Equal(t, "Loaded", Cite(ctx, "Loaded"))
	assert.NoError(t, p.Health())
	assert.Zero(t, Stats())
}

func TestEndRecordsTheCause(t *testing.T) {
	p := setup(t, Options{})
	for _, err := range []error{reason.Paused.With("agent x is paused"), (*reason.Problem)(nil)} {
		assert.Equal(t, err, Step(t.Context(), "step", func(context.Context) error { return err }))
	}

	failed, fine := queued(p)[0], queued(p)[1]
	assert.Equal(t, codes.Error, failed.Status().Code)
	assert.Equal(t, "agent x is paused. "+reason.Paused.Fix, failed.Status().Description)
	assert.Contains(t, failed.Attributes(), KeyReason.String("Paused"))
	assert.Equal(t, codes.Unset, fine.Status().Code)
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		"GET https://joe:hunter2@host/x":                                      "GET https://[redacted]@host/x",
		"sent Bearer abcdef.123456 twice":                                     "sent Bearer [redacted] twice",
		"args user=joe,password=hunter2,port=1":                               "args user=joe,password=[redacted],port=1",
		`{"api_key": "hunter2"}`:                                              `{"api_key": "[redacted]"}`,
		"a -----BEGIN EC PRIVATE KEY-----\nx\n-----END EC PRIVATE KEY----- b": "a [redacted] b",
		"cut -----BEGIN PRIVATE KEY-----\nx":                                  "cut [redacted]",
		"Secret db has no token: pull image@sha256:ab":                        "Secret db has no token: pull image@sha256:ab",
		"bad \xff byte":                "bad ? byte",
		strings.Repeat("x", 2*maxText): strings.Repeat("x", maxText-3) + "...",
	} {
		assert.Equal(t, want, scrub(text))
	}
}

func TestCauseJoinsTwoProcesses(t *testing.T) {
	operator := setup(t, Options{})
	reconcile, finish := Reconcile(t.Context(), "Kind", "ns", "name")
	ctx, span := StartCause(reconcile, "uid/true", "annotate")
	End(span, nil)
	finish(nil)
	require.Equal(t, []string{"annotate"}, queuedNames(operator), "the cause is exported without its idle reconcile")
	root := queued(operator)[0]
	assert.False(t, root.Parent().IsValid())

	attacher := setup(t, Options{})
	traceID, spanID := IDs(ctx)
	for _, parent := range []context.Context{
		Caused(t.Context(), "uid/true"), Continue(t.Context(), traceID, spanID),
		Caused(t.Context(), "uid/other"), Continue(t.Context(), "", "junk"),
	} {
		_, span := Start(parent, "attach")
		End(span, nil)
	}
	for i, span := range queued(attacher) {
		assert.Equal(t, i < 2, span.SpanContext().TraceID() == root.SpanContext().TraceID(), i)
		assert.Equal(t, i < 2, span.Parent().SpanID() == root.SpanContext().SpanID(), i)
	}

	next, finish := Reconcile(ctx, "Kind", "ns", "name")
	defer finish(nil)
	nextID, _ := IDs(next)
	assert.NotEqual(t, traceID, nextID, "a cause's IDs must not leak into later traces")
}

func TestLogsCarryTheTraceIDOnce(t *testing.T) {
	setup(t, Options{})
	var line string
	ctx := logr.NewContext(t.Context(), funcr.New(func(_, args string) { line = args }, funcr.Options{}))
	ctx, finish := Reconcile(ctx, "Kind", "ns", "name")
	defer finish(nil)
	ctx, _ = StartCause(ctx, "cause", "annotation")
	ctx, _ = Start(ctx, "step")

	logr.FromContextOrDiscard(ctx).WithName("part").WithValues("a", 1).Info("hello")

	traceID, _ := IDs(ctx)
	require.Len(t, traceID, 32)
	assert.Contains(t, line, `"traceID"="`+traceID+`"`)
	assert.Equal(t, 1, strings.Count(line, "traceID"), line)
}

func TestStandardVariables(t *testing.T) {
	p := setup(t, Options{Service: ServiceOperator}, "OTEL_SERVICE_NAME=mine", "OTEL_RESOURCE_ATTRIBUTES=cluster=prod")
	emit("span")
	assert.Regexp(t, "cluster=prod,.*service.name=mine,", queued(p)[0].Resource().String())

	p = setup(t, Options{}, "OTEL_TRACES_SAMPLER=always_off")
	ctx, span := Start(t.Context(), "span")
	End(span, nil)
	assert.Equal(t, "Loaded", Cite(ctx, "Loaded"))
	assert.Empty(t, queued(p))

	assert.False(t, setup(t, Options{}, "OTEL_SDK_DISABLED=TRUE").Enabled())
}
