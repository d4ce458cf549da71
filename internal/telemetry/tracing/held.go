package tracing

import (
	"context"
	"hash/maphash"
	"sync"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// maxHeld bounds the spans of one reconcile that has changed nothing so far.
const maxHeld = 2048

// processor passes ended spans to the queue, but those of a reconcile to its heldTrace.
type processor struct {
	queue *queue
	// held maps the ID of each running span of a reconcile to its heldTrace.
	held sync.Map
}

func (p *processor) OnStart(ctx context.Context, span sdktrace.ReadWriteSpan) {
	p.hold(ctx, span.SpanContext())
}

func (p *processor) hold(ctx context.Context, span trace.SpanContext) {
	if t := heldTraceOf(ctx, span); t != nil {
		p.held.Store(span.SpanID(), t)
	}
}

func (p *processor) OnEnd(span sdktrace.ReadOnlySpan) {
	if t, held := p.held.LoadAndDelete(span.SpanContext().SpanID()); held {
		t.(*heldTrace).add(span)
		return
	}
	p.queue.add(span)
}

func (*processor) ForceFlush(context.Context) error { return nil }
func (*processor) Shutdown(context.Context) error   { return nil }

// heldTrace holds back a reconcile's spans until the reconcile proves worth exporting.
type heldTrace struct {
	queue *queue
	id    trace.TraceID

	mu    sync.Mutex
	spans []sdktrace.ReadOnlySpan
	// overflow counts the spans past maxHeld. They count as dropped only if the trace is exported.
	overflow uint64
	kept     bool
	// failure is a digest of the errors so far, or zero.
	failure uint64
}

type heldTraceKey struct{}

// heldTraceOf returns nil outside a reconcile, and for a span of another trace that began inside one.
func heldTraceOf(ctx context.Context, span trace.SpanContext) *heldTrace {
	if t, ok := ctx.Value(heldTraceKey{}).(*heldTrace); ok && t.id == span.TraceID() {
		return t
	}
	return nil
}

var failureSeed = maphash.MakeSeed()

func (t *heldTrace) add(span sdktrace.ReadOnlySpan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if status := span.Status(); status.Code == codes.Error {
		// A sum does not depend on the order in which parallel steps end.
		t.failure += maphash.String(failureSeed, status.Description) | 1
	}
	switch {
	case t.kept:
		t.queue.add(span)
	case len(t.spans) < maxHeld || !span.Parent().IsValid():
		t.spans = append(t.spans, span)
	default:
		t.overflow++
	}
}

func (t *heldTrace) keep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, span := range t.spans {
		t.queue.add(span)
	}
	t.queue.dropped.Add(t.overflow)
	t.spans, t.overflow, t.kept = nil, 0, true
}

func (t *heldTrace) failureDigest() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}
