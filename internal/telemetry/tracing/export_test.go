package tracing

import (
	"context"
	"encoding/base64"
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/ports"
)

func TestSpansWaitForACollectorAndTheOldestSurvive(t *testing.T) {
	p := setup(t, Options{}, "OTEL_BSP_MAX_QUEUE_SIZE=3", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=2")
	for i := range 5 {
		emit(strconv.Itoa(i))
	}
	assert.Equal(t, Counts{Queued: 3, Dropped: 2}, Stats())

	s := newSink(t)
	p.Retarget(Target{Address: s.address, Headers: map[string]string{"Authorization": "Bearer x"}})
	assert.Equal(t, []string{"Bearer x"}, s.waitFor(t, "0", "1", "2").Get("authorization"))
	assert.Equal(t, Counts{Exported: 3, Dropped: 2}, Stats())
}

func TestHeadersFromVariablesGoOnlyToTheirEndpoint(t *testing.T) {
	external, own := newSink(t), newSink(t)
	p := setup(t, Options{}, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+external.address, "OTEL_EXPORTER_OTLP_HEADERS=token=x")
	p.Retarget(Target{Address: own.address})
	emit("a")
	assert.Equal(t, []string{"x"}, external.waitFor(t, "a").Get("token"))

	p = setup(t, Options{}, "OTEL_EXPORTER_OTLP_HEADERS=token=x")
	p.Retarget(Target{Address: own.address})
	emit("b")
	assert.Empty(t, own.waitFor(t, "b").Get("token"))
}

func TestExportResumes(t *testing.T) {
	for name, answer := range map[string]func(context.Context) error{
		"unavailable": func(context.Context) error { return status.Error(codes.Unavailable, "busy") },
		"wrong token": func(context.Context) error { return status.Error(codes.Unauthenticated, "who?") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSink(t)
			s.answerWith(answer)
			p := setup(t, Options{Endpoint: s.address})
			changes := make(chan error, 2)
			p.OnHealthChange(func() { changes <- p.Health() })
			emit("a")
			assert.Error(t, <-changes)

			s.answerWith(nil)
			s.waitFor(t, "a")
			assert.NoError(t, <-changes)
		})
	}
}

func TestRefusedSpansDoNotBlockTheRest(t *testing.T) {
	s := newSink(t)
	s.answerWith(func(context.Context) error { return status.Error(codes.InvalidArgument, "bad span") })
	p := setup(t, Options{Endpoint: s.address})
	assert.True(t, reason.NotChecked.Is(p.Health()), "nothing was sent yet")
	emit("bad")
	require.Eventually(t, func() bool { return Stats().Dropped == 1 }, patience, tick)
	assert.True(t, reason.SpansRefused.Is(p.Health()))
	assert.ErrorContains(t, p.Health(), "bad span")

	s.answerWith(nil)
	emit("good")
	s.waitFor(t, "good")
	assert.NoError(t, p.Health())
}

func TestAWarningIsNoRefusal(t *testing.T) {
	s := newSink(t)
	s.partial = &coltracepb.ExportTracePartialSuccess{ErrorMessage: "this attribute is deprecated"}
	p := setup(t, Options{Endpoint: s.address})
	emit("a")
	s.waitFor(t, "a")
	assert.NoError(t, p.Health())
	assert.Equal(t, Counts{Exported: 1}, Stats())
}

func TestACollectorCannotQuoteAHeader(t *testing.T) {
	const key = "k3y-0f-ours"
	quote := "bad key " + key + ", or " + base64.StdEncoding.EncodeToString([]byte(key))
	for name, test := range map[string]struct {
		code    codes.Code
		fromEnv bool
		want    string
	}{
		"an outage":             {code: codes.Unauthenticated, want: "Unauthenticated"},
		"a refusal":             {code: codes.InvalidArgument, want: "InvalidArgument"},
		"a partial success":     {want: "1 spans rejected"},
		"a header by variables": {code: codes.PermissionDenied, fromEnv: true, want: "PermissionDenied"},
	} {
		t.Run(name, func(t *testing.T) {
			s, lines := newSink(t), make(chan string, 10)
			s.partial = &coltracepb.ExportTracePartialSuccess{RejectedSpans: 1, ErrorMessage: quote}
			if test.code != codes.OK {
				s.answerWith(func(context.Context) error { return status.Error(test.code, quote) })
			}
			var variables []string
			if test.fromEnv {
				variables = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + s.address, "OTEL_EXPORTER_OTLP_HEADERS=x-team=" + key}
			}
			p := setup(t, Options{Log: funcr.New(func(_, line string) { lines <- line }, funcr.Options{})}, variables...)
			p.Retarget(Target{Address: s.address, Headers: map[string]string{"x-team": key}})
			emit("a")
			for _, told := range []string{<-lines, p.Health().Error()} {
				assert.Contains(t, told, test.want)
				assert.NotContains(t, told, "bad key")
			}
		})
	}

	p := setup(t, Options{})
	p.Retarget(Target{Address: ports.For(t).String(), Headers: map[string]string{"x-team": key}})
	emit("a")
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorContains(c, p.Health(), "connection refused") }, patience, tick)
}

// stuckProvider returns a provider whose export is stuck in a sink that never answers.
func stuckProvider(t *testing.T) *Provider {
	s, called := newSink(t), make(chan struct{}, 1)
	s.answerWith(func(ctx context.Context) error { signal(called); return hang(ctx) })
	const never = "3600000"
	p := setup(t, Options{}, "OTEL_BSP_EXPORT_TIMEOUT="+never, "OTEL_EXPORTER_OTLP_TIMEOUT="+never)
	p.Retarget(Target{Address: s.address})
	emit("a")
	<-called
	return p
}

func TestRetargetLeavesAHangingCollector(t *testing.T) {
	p := stuckProvider(t)
	next := newSink(t)
	p.Retarget(Target{Address: next.address})
	next.waitFor(t, "a")
}

func TestShutdownLeavesAHangingCollector(t *testing.T) {
	p := stuckProvider(t)
	p.Shutdown(t.Context())
	assert.EqualValues(t, 1, p.queue.dropped.Load())
}

func TestShutdownFlushes(t *testing.T) {
	s := newSink(t)
	p := setup(t, Options{Endpoint: s.address}, "OTEL_BSP_SCHEDULE_DELAY=3600000")
	p.config.flush = patience
	emit("last")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	p.Shutdown(cancelled)
	s.waitFor(t, "last")
}

func TestMemoryStaysBoundedWhileTheCollectorHangs(t *testing.T) {
	p := stuckProvider(t)
	heapAfter := func(reconciles int) int64 {
		for i := range reconciles {
			reconcileWith(strconv.Itoa(i), func(context.Context) error { return fmt.Errorf("failure %d", i) })
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	empty, full := heapAfter(0), heapAfter(p.queue.limit)
	t.Logf("A full queue takes %d KiB", (full-empty)>>10)

	assert.Less(t, heapAfter(5*p.queue.limit)-full, (full-empty)/2)
	assert.Equal(t, p.queue.limit, Stats().Queued)
	assert.LessOrEqual(t, len(p.failures.last), maxFailures)
}
