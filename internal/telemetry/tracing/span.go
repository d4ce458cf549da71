// Package tracing records what the operator and the attacher do, and exports it over OTLP.
//
// Every function is cheap and safe to call before Setup, and with tracing off. The attacher
// links this package, so it imports neither controller-runtime nor Helm.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"remora.dev/remora/internal/reason"
)

// The attributes by which users search for traces.
const (
	KeyNamespace = attribute.Key("k8s.namespace.name")
	KeyPod       = attribute.Key("k8s.pod.name")
	KeyContainer = attribute.Key("k8s.container.name")
	KeyKind      = attribute.Key("remora.kind")
	KeyName      = attribute.Key("remora.name")
	KeyAgent     = attribute.Key("remora.agent")
	KeyWorkload  = attribute.Key("remora.workload")
	KeyReason    = attribute.Key("remora.reason")
	// KeyFailed is true on each span with an error. The memory store of Jaeger 2.12 finds nothing for error=true.
	KeyFailed = attribute.Key("remora.failed")
)

var noSpan trace.Span = noop.Span{}

// Start begins a span under the one in ctx, or a new trace if there is none. The first span of a
// trace in this process also adds the trace ID to the logger in ctx.
func Start(ctx context.Context, name string, attrs ...attribute.KeyValue) (context.Context, trace.Span) {
	p := current.Load()
	if p == nil {
		return ctx, noSpan
	}
	outer := trace.SpanFromContext(ctx)
	ctx, span := p.tracer.Start(ctx, name, trace.WithAttributes(attrs...))
	if parent := outer.SpanContext(); span.IsRecording() && (!parent.IsValid() || parent.IsRemote()) {
		ctx = logTraceID(ctx, span.SpanContext().TraceID())
	}
	return ctx, span
}

// End ends a span, and records err with its reason code. A nil *reason.Problem counts as no error.
func End(span trace.Span, err error) {
	if problem := reason.Of(err); problem != nil && span.IsRecording() {
		message := scrub(err.Error())
		span.SetAttributes(KeyReason.String(problem.Code), KeyFailed.Bool(true))
		span.AddEvent("exception", trace.WithAttributes(attribute.String("exception.type", problem.Code), attribute.String("exception.message", message)))
		span.SetStatus(codes.Error, message)
	}
	span.End()
}

// Step runs f in a span of its own, and returns its error.
func Step(ctx context.Context, name string, f func(context.Context) error) error {
	ctx, span := Start(ctx, name)
	err := f(ctx)
	End(span, err)
	return err
}

// IDs returns the hex IDs of the span in ctx. They are empty when it is not traced.
func IDs(ctx context.Context) (traceID, spanID string) {
	sc := trace.SpanContextFromContext(ctx)
	if !sc.IsValid() || !sc.IsSampled() {
		return "", ""
	}
	return sc.TraceID().String(), sc.SpanID().String()
}

// Cite appends the trace ID to an Event's message, and keeps the trace so that the ID leads somewhere.
func Cite(ctx context.Context, message string) string {
	traceID, _ := IDs(ctx)
	if traceID == "" {
		return message
	}
	Keep(ctx)
	return message + " (trace " + traceID + ")"
}
