package tracing

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// StartCause begins the root span of a cause's trace, linked to the span in ctx. Its IDs derive
// from cause alone, so another process joins the trace through Caused with no message between them.
func StartCause(ctx context.Context, cause, name string, attrs ...attribute.KeyValue) (context.Context, trace.Span) {
	p := current.Load()
	if p == nil {
		return ctx, noSpan
	}
	_, span := p.tracer.Start(context.WithValue(ctx, dictatedIDs{}, causeIDs(cause)), name,
		trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(attrs...))
	return logTraceID(trace.ContextWithSpan(ctx, span), span.SpanContext().TraceID()), span
}

// Caused returns a context whose spans hang under the root span of cause.
func Caused(ctx context.Context, cause string) context.Context {
	return join(ctx, causeIDs(cause))
}

// Continue returns a context whose spans hang under the span that IDs named. With empty or
// malformed IDs it returns ctx.
func Continue(ctx context.Context, traceID, spanID string) context.Context {
	t, traceErr := trace.TraceIDFromHex(traceID)
	s, spanErr := trace.SpanIDFromHex(spanID)
	if traceErr != nil || spanErr != nil {
		return ctx
	}
	return join(ctx, ids{t, s})
}

func join(ctx context.Context, parent ids) context.Context {
	if current.Load() == nil {
		return ctx
	}
	return trace.ContextWithRemoteSpanContext(ctx, sampled(parent))
}

func sampled(id ids) trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id.trace, SpanID: id.span, TraceFlags: trace.FlagsSampled})
}

type ids struct {
	trace trace.TraceID
	span  trace.SpanID
}

func causeIDs(cause string) ids {
	sum := sha256.Sum256([]byte("remora.dev/cause\x00" + cause))
	return ids{trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])}
}

// dictatedIDs is the context key of the IDs that the next root span must have.
type dictatedIDs struct{}

// idGenerator draws random IDs, unless the context dictates them.
type idGenerator struct{}

func (idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	if id, ok := ctx.Value(dictatedIDs{}).(ids); ok {
		return id.trace, id.span
	}
	return newTraceID(), newSpanID()
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) trace.SpanID { return newSpanID() }

// An ID of all zeros is invalid, hence the bit that is always set.
func newTraceID() (id trace.TraceID) {
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

func newSpanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
