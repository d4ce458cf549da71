package tracing

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
)

const (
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
	ctx, root := p.tracer.Start(ctx, "reconcile "+kind, trace.WithNewRoot(),
		trace.WithAttributes(KeyKind.String(kind), KeyNamespace.String(namespace), KeyName.String(name)))
	if !root.IsRecording() {
		return ctx, func(error) {}
	}
	t := &heldTrace{queue: p.queue, id: root.SpanContext().TraceID()}
	ctx = context.WithValue(ctx, heldTraceKey{}, t)
	p.processor.hold(ctx, root.SpanContext())
	return logTraceID(ctx, t.id), func(err error) {
		End(root, err)
		if p.failures.isNews(object{kind, namespace, name}, t.failureDigest(), time.Now()) {
			t.keep()
		}
	}
}

// Keep marks the reconcile in ctx as worth exporting. Outside a reconcile it does nothing.
func Keep(ctx context.Context) {
	if t := heldTraceOf(ctx, trace.SpanContextFromContext(ctx)); t != nil {
		t.keep()
	}
}

type object struct{ kind, namespace, name string }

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
