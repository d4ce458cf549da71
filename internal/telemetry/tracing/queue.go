package tracing

import (
	"slices"
	"sync"
	"sync/atomic"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// queue holds spans until a collector has taken them. It has one reader.
//
// The SDK's batch processor cannot keep what docs/tracing.md promises while the collector is down. It drops a batch whose
// export fails, so the start-up trace would not outlast a slow Jaeger, and it does not tell how many spans wait or were lost.
type queue struct {
	limit int
	// filled is signalled when spans arrive.
	filled            chan struct{}
	dropped, exported atomic.Uint64

	mu    sync.Mutex
	spans []sdktrace.ReadOnlySpan
}

func newQueue(limit int) *queue { return &queue{limit: limit, filled: make(chan struct{}, 1)} }

// add never waits. A full queue refuses the new span.
func (q *queue) add(span sdktrace.ReadOnlySpan) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.spans) >= q.limit {
		q.dropped.Add(1)
		return
	}
	q.spans = append(q.spans, span)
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
