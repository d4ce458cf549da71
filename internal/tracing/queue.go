package tracing

import (
	"slices"
	"sync"
	"sync/atomic"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// queue holds ended spans until a collector has taken them. When full it refuses new spans,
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

// add never waits.
func (q *queue) add(spans ...sdktrace.ReadOnlySpan) {
	q.mu.Lock()
	defer q.mu.Unlock()
	room := min(len(spans), q.limit-len(q.spans))
	q.spans = append(q.spans, spans[:room]...)
	q.dropped.Add(uint64(len(spans) - room))
	signal(q.filled)
}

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
