package tracing

import (
	"context"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/trace"
)

func logTraceID(ctx context.Context, id trace.TraceID) context.Context {
	log, err := logr.FromContext(ctx)
	if err != nil || log.GetSink() == nil {
		return ctx
	}
	sink := log.GetSink()
	if outer, ok := sink.(tracedSink); ok {
		sink = outer.LogSink
	}
	return logr.NewContext(ctx, log.WithSink(tracedSink{sink, id}))
}

// tracedSink adds the innermost trace's ID to each line. Unlike WithValues, it costs nothing
// until a line is written, and does not repeat the key when one trace begins inside another.
type tracedSink struct {
	logr.LogSink

	id trace.TraceID
}

func (s tracedSink) withID(values []any) []any {
	return append([]any{"traceID", s.id.String()}, values...)
}

func (s tracedSink) Info(level int, message string, values ...any) {
	s.LogSink.Info(level, message, s.withID(values)...)
}

func (s tracedSink) Error(err error, message string, values ...any) {
	s.LogSink.Error(err, message, s.withID(values)...)
}

func (s tracedSink) WithValues(values ...any) logr.LogSink {
	return tracedSink{s.LogSink.WithValues(values...), s.id}
}

func (s tracedSink) WithName(name string) logr.LogSink {
	return tracedSink{s.LogSink.WithName(name), s.id}
}
