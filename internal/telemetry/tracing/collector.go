package tracing

import (
	"context"
	"reflect"
	"sync"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// collector is an OTLP client whose target can change. It connects on first use, and afresh after
// a failure: gRPC alone would stay on a hung connection, and waits up to two minutes before it
// looks up a Service that did not exist yet.
type collector struct {
	mu     sync.Mutex
	target Target
	client otlptrace.Client
}

var errNoTarget = status.Error(codes.Unavailable, "no collector is configured")

func (*collector) Start(context.Context) error { return nil }

func (c *collector) Stop(context.Context) error {
	c.retarget(Target{})
	return nil
}

func (c *collector) retarget(target Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !reflect.DeepEqual(target, c.target) {
		c.target = target
		c.disconnect()
	}
}

func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	client, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if err = client.UploadTraces(ctx, spans); err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != client {
		return status.Errorf(codes.Unavailable, "the connection was replaced: %v", err)
	}
	c.disconnect()
	return err
}

func (c *collector) connect(ctx context.Context) (otlptrace.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return c.client, nil
	}
	if c.target.Address == "" {
		return nil, errNoTarget
	}
	options, err := c.target.clientOptions()
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	// This spares a DNS query for a TXT record, which some clusters answer only by timing out.
	dial := []grpc.DialOption{grpc.WithDisableServiceConfig(), grpc.WithUnaryInterceptor(screenAnswer(c.target.hasHeaders()))}
	client := otlptracegrpc.NewClient(append(options,
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: false}), otlptracegrpc.WithDialOption(dial...))...)
	if err := client.Start(ctx); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	c.client = client
	return client, nil
}

// screenAnswer keeps only the code of a refusal by a collector that was sent headers: it may quote them, in any encoding.
// Errors from before the request left, such as a failed handshake, keep their text. A mere warning is no failure.
func screenAnswer(sentHeaders bool) grpc.UnaryClientInterceptor {
	const withheld = "the collector's words are withheld, since they may quote a header"
	return func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		var reached peer.Peer
		err := invoke(ctx, method, req, reply, conn, append(options, grpc.Peer(&reached))...)
		if response := reply.(*coltracepb.ExportTraceServiceResponse); response.GetPartialSuccess().GetRejectedSpans() == 0 {
			response.PartialSuccess = nil
		} else if sentHeaders {
			response.PartialSuccess.ErrorMessage = withheld
		}
		if err == nil || !sentHeaders || reached.Addr == nil {
			return err
		}
		answer := status.Convert(err).Proto()
		answer.Message = withheld
		return status.ErrorProto(answer)
	}
}

// disconnect cuts off any export in flight. The caller holds the lock.
func (c *collector) disconnect() {
	if c.client != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = c.client.Stop(now) // It reports only that now is cancelled.
		c.client = nil
	}
}

// spansAtFault reports whether the same spans would be refused again. Anything else, such as a
// wrong token, can be put right while they wait.
func spansAtFault(err error) bool {
	s, fromGRPC := status.FromError(err)
	if !fromGRPC {
		return true // A partial success, or a request over the client's own size limit.
	}
	tooLarge := s.Code() == codes.ResourceExhausted && len(s.Details()) == 0
	return s.Code() == codes.InvalidArgument || s.Code() == codes.Internal || tooLarge
}
