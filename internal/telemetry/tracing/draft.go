package tracing

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// draft is a span of a reconcile, noted as cheaply as can be. Most reconciles change nothing and
// are never exported, and the SDK's spans would add a quarter to their time. A draft becomes one
// of the SDK's, with the same IDs and times, only once its trace is kept.
type draft struct {
	noop.Span

	trace      *heldTrace
	id, parent trace.SpanID
	start      time.Time

	mu          sync.Mutex
	name        string
	end         time.Time
	attrs       []attribute.KeyValue
	code        codes.Code
	description string
	// err is recorded only on export, since scrubbing it costs more than all the rest.
	err error
	// later holds the rare calls, to repeat on the SDK's span.
	later []func(trace.Span)
}

func (d *draft) child(name string, attrs []attribute.KeyValue) *draft {
	return &draft{trace: d.trace, id: newSpanID(), parent: d.id, start: time.Now(), name: name, attrs: attrs[:len(attrs):len(attrs)]}
}

// change applies f unless the span has ended, after which nothing writes to it.
func (d *draft) change(f func()) (applied bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.end.IsZero() {
		return false
	}
	f()
	return true
}

func (d *draft) postpone(call func(trace.Span)) { d.change(func() { d.later = append(d.later, call) }) }

func (d *draft) SpanContext() trace.SpanContext { return sampled(ids{d.trace.id, d.id}) }

func (d *draft) IsRecording() bool { return d.change(func() {}) }

func (d *draft) SetName(name string) { d.change(func() { d.name = name }) }

func (d *draft) SetAttributes(attrs ...attribute.KeyValue) {
	d.change(func() { d.attrs = append(d.attrs, attrs...) })
}

func (d *draft) SetStatus(code codes.Code, description string) {
	d.change(func() { d.code, d.description = code, description })
}

func (d *draft) AddLink(link trace.Link) { d.postpone(func(span trace.Span) { span.AddLink(link) }) }

func (d *draft) AddEvent(name string, options ...trace.EventOption) {
	options = append([]trace.EventOption{trace.WithTimestamp(time.Now())}, options...)
	d.postpone(func(span trace.Span) { span.AddEvent(name, options...) })
}

func (d *draft) RecordError(err error, options ...trace.EventOption) {
	options = append([]trace.EventOption{trace.WithTimestamp(time.Now())}, options...)
	d.postpone(func(span trace.Span) { span.RecordError(err, options...) })
}

func (d *draft) End(...trace.SpanEndOption) {
	if d.change(func() { d.end = time.Now() }) {
		d.trace.ended(d)
	}
}

// export repeats an ended draft through the SDK.
func (d *draft) export(tracer trace.Tracer) {
	ctx := context.WithValue(context.Background(), dictatedIDs{}, ids{d.trace.id, d.id})
	if d.parent.IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, sampled(ids{d.trace.id, d.parent}))
	}
	_, span := tracer.Start(ctx, d.name, trace.WithTimestamp(d.start), trace.WithAttributes(d.attrs...))
	if d.err != nil {
		record(span, d.err, d.end)
	} else {
		span.SetStatus(d.code, d.description)
	}
	for _, call := range d.later {
		call(span)
	}
	span.End(trace.WithTimestamp(d.end))
}
