package tracing

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	// maxHeld bounds the spans of one reconcile that has changed nothing so far.
	maxHeld = 2048
	// maxFailures bounds the objects whose last failure is remembered.
	maxFailures = 4096
	// repeatFailureAfter is how often a lasting failure is traced again, in case Jaeger has lost it.
	repeatFailureAfter = 30 * time.Minute
)

// Reconcile begins the trace of one reconcile, and adds its ID to the logger in ctx. Call finish
// with the outcome. The trace is exported only if something in it wrote to the API, called Keep, or
// failed in another way than this object's last reconcile.
func Reconcile(ctx context.Context, kind, namespace, name string) (_ context.Context, finish func(error)) {
	p := current.Load()
	if p == nil {
		return ctx, func(error) {}
	}
	ctx, span := p.tracer.Start(ctx, "reconcile "+kind, trace.WithNewRoot(),
		trace.WithAttributes(KeyKind.String(kind), KeyNamespace.String(namespace), KeyName.String(name)))
	id := span.SpanContext().TraceID()
	p.gate.hold(id)
	return logTraceID(ctx, span), func(err error) {
		End(span, err)
		p.gate.release(id, object{kind, namespace, name}, time.Now())
	}
}

// Keep marks the reconcile in ctx as worth exporting. Outside a reconcile it does nothing.
func Keep(ctx context.Context) {
	if p := current.Load(); p != nil {
		p.gate.keep(trace.SpanContextFromContext(ctx).TraceID())
	}
}

type object struct{ kind, namespace, name string }

type heldTrace struct {
	spans []sdktrace.ReadOnlySpan
	// overflow counts the spans past maxHeld. They count as dropped only if the trace is exported.
	overflow int
	kept     bool
	// failure is a digest of the errors so far, or zero.
	failure uint64
}

type failure struct {
	digest uint64
	traced time.Time
}

// gate is the span processor. It holds back a reconcile's spans until the reconcile proves
// worth a place among the collector's traces, and passes all other spans on.
type gate struct {
	queue *queue
	seed  maphash.Seed

	mu       sync.Mutex
	held     map[trace.TraceID]*heldTrace
	failures map[object]failure
}

func newGate(q *queue) *gate {
	return &gate{queue: q, seed: maphash.MakeSeed(), held: map[trace.TraceID]*heldTrace{}, failures: map[object]failure{}}
}

func (g *gate) hold(id trace.TraceID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held[id] = &heldTrace{}
}

func (g *gate) keep(id trace.TraceID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.held[id]; t != nil {
		g.export(t)
	}
}

func (g *gate) export(t *heldTrace) {
	g.queue.add(t.spans...)
	g.queue.dropped.Add(uint64(t.overflow))
	t.spans, t.overflow, t.kept = nil, 0, true
}

func (g *gate) release(id trace.TraceID, obj object, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.held[id]
	delete(g.held, id)
	if t == nil {
		return
	}
	if t.failure == 0 {
		delete(g.failures, obj)
		return
	}
	if last := g.failures[obj]; last.digest == t.failure && now.Sub(last.traced) < repeatFailureAfter {
		return
	}
	if len(g.failures) >= maxFailures {
		clear(g.failures)
	}
	g.failures[obj] = failure{t.failure, now}
	g.export(t)
}

func (g *gate) OnEnd(span sdktrace.ReadOnlySpan) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.held[span.SpanContext().TraceID()]
	if status := span.Status(); t != nil && status.Code == codes.Error {
		// A sum does not depend on the order in which parallel steps end.
		t.failure += maphash.String(g.seed, status.Description) | 1
	}
	switch {
	case t == nil || t.kept:
		g.queue.add(span)
	case len(t.spans) < maxHeld || !span.Parent().IsValid():
		t.spans = append(t.spans, span)
	default:
		t.overflow++
	}
}

func (*gate) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (*gate) ForceFlush(context.Context) error                { return nil }
func (*gate) Shutdown(context.Context) error                  { return nil }
