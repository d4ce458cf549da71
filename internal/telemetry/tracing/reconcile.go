package tracing

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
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
	t := &heldTrace{provider: p, id: newTraceID(), object: object{kind, namespace, name}}
	if p.config.samples {
		// Only the SDK knows the sampler's verdict. This span never ends, so it is never exported.
		probed, probe := p.tracer.Start(ctx, "reconcile "+kind, trace.WithNewRoot())
		if !probe.IsRecording() {
			return probed, func(error) {}
		}
		t.id = probe.SpanContext().TraceID()
	}
	t.spans, t.root = t.room[:0], draft{trace: t, id: newSpanID(), start: time.Now()}
	return logTraceID(trace.ContextWithSpan(ctx, &t.root), t.id), t.finish
}

// Keep marks the reconcile in ctx as worth exporting. Outside a reconcile it does nothing.
func Keep(ctx context.Context) {
	if d, ok := trace.SpanFromContext(ctx).(*draft); ok {
		d.trace.keep()
	}
}

type object struct{ kind, namespace, name string }

// heldTrace holds back a reconcile's spans until it proves worth a place among the collector's traces.
type heldTrace struct {
	provider *Provider
	id       trace.TraceID
	object   object
	root     draft

	mu    sync.Mutex
	spans []*draft
	// room spares a usual reconcile the growing of spans.
	room [8]*draft
	// overflow counts the spans past maxHeld. They count as dropped only if the trace is exported.
	overflow uint64
	kept     bool
	// failure is a digest of the errors so far, or zero.
	failure uint64
}

var failureSeed = maphash.MakeSeed()

func (t *heldTrace) ended(d *draft) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d.code == codes.Error {
		// A sum does not depend on the order in which parallel steps end.
		t.failure += maphash.String(failureSeed, d.description) | 1
	}
	switch {
	case t.kept:
		t.export(d)
	case len(t.spans) < maxHeld || d == &t.root:
		t.spans = append(t.spans, d)
	default:
		t.overflow++
	}
}

func (t *heldTrace) keep() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range t.spans {
		t.export(d)
	}
	t.provider.queue.dropped.Add(t.overflow)
	t.spans, t.overflow, t.kept = nil, 0, true
}

func (t *heldTrace) export(d *draft) {
	if o := t.object; d == &t.root {
		d.name = "reconcile " + o.kind
		d.attrs = append([]attribute.KeyValue{KeyKind.String(o.kind), KeyNamespace.String(o.namespace), KeyName.String(o.name)}, d.attrs...)
	}
	d.export(t.provider.tracer)
}

func (t *heldTrace) finish(err error) {
	End(&t.root, err)
	t.mu.Lock()
	digest := t.failure
	t.mu.Unlock()
	if t.provider.failures.isNews(t.object, digest, t.root.start) {
		t.keep()
	}
}

type failure struct {
	digest uint64
	traced time.Time
}

// failures remembers how each object's last reconcile failed.
type failures struct {
	mu   sync.Mutex
	last map[object]failure
}

// isNews records an outcome, zero for success, and reports whether it is a failure worth a trace.
func (f *failures) isNews(o object, digest uint64, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if digest == 0 {
		delete(f.last, o)
		return false
	}
	if last := f.last[o]; last.digest == digest && now.Sub(last.traced) < repeatFailureAfter {
		return false
	}
	if f.last == nil || len(f.last) >= maxFailures {
		f.last = map[object]failure{}
	}
	f.last[o] = failure{digest, now}
	return true
}
