package tracing

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"remora.dev/remora/internal/version"
)

// current is the provider behind the package's functions. It is nil while tracing is off.
var current atomic.Pointer[Provider]

// Provider exports this process's spans. A nil Provider stands for tracing off, and all its
// methods work.
type Provider struct {
	config    config
	log       logr.Logger
	tracer    trace.Tracer
	failures  failures
	processor *processor
	queue     *queue
	collector *collector
	exporter  *otlptrace.Exporter

	retargeted, stopping, stopped chan struct{}
	abort                         context.CancelFunc
	shutdown                      sync.Once

	mu sync.Mutex
	// route is where spans go: the collector, or a sidecar on the way to it.
	route Target
	// outage is what the last export to this route ended with, once one was tried.
	outage         error
	tried          bool
	healthWatchers []func()
}

// Setup checks the options and the environment, and turns tracing on for the whole process. It
// waits for no collector. With tracing disabled it returns a nil Provider.
func Setup(o Options) (*Provider, error) {
	c, err := readConfig(o)
	if err != nil || c.disabled {
		return nil, err
	}
	res, err := describe(o.Service)
	if err != nil {
		return nil, err
	}
	p := &Provider{
		config: c, log: o.Log, queue: newQueue(c.queueSize), collector: &collector{},
		retargeted: make(chan struct{}, 1), stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
	p.processor = &processor{queue: p.queue}
	p.exporter = otlptrace.NewUnstarted(p.collector)
	limits := sdktrace.NewSpanLimits()
	if limits.AttributeValueLengthLimit < 0 {
		limits.AttributeValueLengthLimit = maxText
	}
	p.tracer = sdktrace.NewTracerProvider(
		sdktrace.WithResource(res), sdktrace.WithSpanProcessor(p.processor),
		sdktrace.WithIDGenerator(idGenerator{}), sdktrace.WithRawSpanLimits(limits),
	).Tracer("remora.dev/remora")
	p.follow(c.external)
	var ctx context.Context
	ctx, p.abort = context.WithCancel(context.Background())
	go p.export(ctx)
	current.Store(p)
	return p, nil
}

func describe(service string) (*resource.Resource, error) {
	attrs := []attribute.KeyValue{
		attribute.String("service.name", service), attribute.String("service.version", version.Version),
	}
	if pod, err := os.Hostname(); err == nil {
		attrs = append(attrs, attribute.String("service.instance.id", pod))
	}
	res, err := resource.New(context.Background(), resource.WithAttributes(attrs...), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return res, nil
}

// Enabled reports whether tracing is on.
func (p *Provider) Enabled() bool { return p != nil }

// External reports whether a flag or variable names the collector, which Retarget then leaves alone.
func (p *Provider) External() bool { return p != nil && p.config.external.Address != "" }

// Shutdown turns tracing off and sends what is queued, for one second at most. It does so even
// if ctx is already cancelled, as it is after a signal.
func (p *Provider) Shutdown(ctx context.Context) {
	if p == nil {
		return
	}
	p.shutdown.Do(func() {
		current.CompareAndSwap(p, nil)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.config.flush)
		defer cancel()
		context.AfterFunc(ctx, p.abort)
		close(p.stopping)
		<-p.stopped
		p.collector.retarget(Target{})
		if left := p.queue.len(); left > 0 {
			p.queue.remove(left, &p.queue.dropped)
			p.log.Info("Dropped spans at shutdown, since no collector took them", "spans", left)
		}
	})
}

// Counts say what became of this process's spans.
type Counts struct {
	Exported, Dropped uint64
	Queued            int
}

// Stats returns the counts since Setup. They are zero while tracing is off.
func Stats() Counts {
	p := current.Load()
	if p == nil {
		return Counts{}
	}
	return Counts{Exported: p.queue.exported.Load(), Dropped: p.queue.dropped.Load(), Queued: p.queue.len()}
}
