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
	_, span := p.tracer.Start(context.WithValue(ctx, rootIDsKey{}, causeIDs(cause)), name,
		trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(attrs...))
	return logTraceID(trace.ContextWithSpan(ctx, span), span), span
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
	return trace.ContextWithRemoteSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: parent.trace, SpanID: parent.span, TraceFlags: trace.FlagsSampled,
	}))
}

type ids struct {
	trace trace.TraceID
	span  trace.SpanID
}

func causeIDs(cause string) ids {
	sum := sha256.Sum256([]byte("remora.dev/cause\x00" + cause))
	return ids{trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])}
}

type rootIDsKey struct{}

// idGenerator draws random IDs, unless the context dictates those of a root span.
type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	if root, ok := ctx.Value(rootIDsKey{}).(ids); ok {
		return root.trace, root.span
	}
	var id trace.TraceID
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id, g.NewSpanID(ctx, id)
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) trace.SpanID {
	var id trace.SpanID
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
