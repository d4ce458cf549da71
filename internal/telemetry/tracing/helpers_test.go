package tracing

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

const patience, tick = time.Minute, 5 * time.Millisecond

// cleanEnv hides the developer's own variables, and sets NAME=VALUE pairs.
func cleanEnv(t testing.TB, pairs ...string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "TRACING_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// setup turns tracing on. Without an endpoint, spans stay in the queue.
func setup(t testing.TB, o Options, env ...string) *Provider {
	cleanEnv(t, append([]string{"OTEL_BSP_SCHEDULE_DELAY=1"}, env...)...)
	p, err := Setup(o)
	require.NoError(t, err)
	t.Cleanup(func() { p.Shutdown(context.Background()) })
	return p
}

func queued(p *Provider) []sdktrace.ReadOnlySpan { return p.queue.peek(p.queue.limit) }

func queuedNames(p *Provider) (names []string) {
	for _, span := range queued(p) {
		names = append(names, span.Name())
	}
	return names
}

func emit(name string) {
	_, span := Start(context.Background(), name)
	End(span, nil)
}

// sink is an OTLP server whose answer a test chooses.
type sink struct {
	coltracepb.UnimplementedTraceServiceServer
	address string
	// partial is part of each answer that is no error.
	partial *coltracepb.ExportTracePartialSuccess

	mu      sync.Mutex
	answer  func(context.Context) error
	names   []string
	headers metadata.MD
}

func newSink(t *testing.T) *sink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s, server := &sink{address: listener.Addr().String()}, grpc.NewServer()
	coltracepb.RegisterTraceServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

func (s *sink) Export(ctx context.Context, req *coltracepb.ExportTraceServiceRequest) (*coltracepb.ExportTraceServiceResponse, error) {
	s.mu.Lock()
	answer := s.answer
	s.mu.Unlock()
	if answer != nil {
		return nil, answer(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.headers, _ = metadata.FromIncomingContext(ctx)
	for _, resource := range req.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				s.names = append(s.names, span.GetName())
			}
		}
	}
	return &coltracepb.ExportTraceServiceResponse{PartialSuccess: s.partial}, nil
}

func (s *sink) answerWith(answer func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// waitFor waits until the sink has taken exactly these spans, and returns the last call's headers.
func (s *sink) waitFor(t *testing.T, names ...string) metadata.MD {
	t.Helper()
	require.Eventually(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.names) >= len(names) && Stats().Queued == 0
	}, patience, tick)
	s.mu.Lock()
	defer s.mu.Unlock()
	require.Equal(t, names, s.names)
	return s.headers
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
