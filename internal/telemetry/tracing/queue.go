package tracing

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// queue is the span processor. It holds spans until a collector has taken them. When full it refuses new spans,
// so that the start-up trace outlasts a slow Jaeger. It has one reader.
type queue struct {
	limit int
	// filled is signalled when spans arrive.
	filled            chan struct{}
	dropped, exported atomic.Uint64

	mu    sync.Mutex
	spans []sdktrace.ReadOnlySpan
}

func newQueue(limit int) *queue { return &queue{limit: limit, filled: make(chan struct{}, 1)} }

// OnEnd never waits.
func (q *queue) OnEnd(span sdktrace.ReadOnlySpan) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.spans) >= q.limit {
		q.dropped.Add(1)
		return
	}
	q.spans = append(q.spans, span)
	signal(q.filled)
}

func (*queue) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (*queue) ForceFlush(context.Context) error                { return nil }
func (*queue) Shutdown(context.Context) error                  { return nil }

// peek returns up to n of the oldest spans, which stay queued until remove.
func (q *queue) peek(n int) []sdktrace.ReadOnlySpan {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.spans[:min(n, len(q.spans))])
}

// remove takes the n oldest spans out, and adds them to a count.
func (q *queue) remove(n int, count *atomic.Uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	count.Add(uint64(n))
	if q.spans = slices.Delete(q.spans, 0, n); len(q.spans) == 0 {
		q.spans = nil
	}
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.spans)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
