package tracing

import (
	"context"
	"fmt"
	"net"
	"time"

	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// The relay's limits bound what its callers can cost the operator.
const (
	relayConnections = 32
	relayMessageSize = 1 << 20
	relayPatience    = 5 * time.Second
)

// relay passes attachers' spans on to the operator's collector. It stores nothing: while the
// collector is down, spans wait in each attacher's own queue.
type relay struct {
	coltracepb.UnimplementedTraceServiceServer
	provider *Provider
}

func (p *Provider) startRelay() error {
	address := p.config.relay
	if address == "" {
		return nil
	}
	if !isLoopback(address) {
		_, port, _ := net.SplitHostPort(address)
		address = ":" + port
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%s: %w", EnvRelay, err)
	}
	r := relay{provider: p}
	p.relay = grpc.NewServer(
		grpc.InTapHandle(r.admit), grpc.MaxRecvMsgSize(relayMessageSize), grpc.MaxConcurrentStreams(1),
		grpc.ConnectionTimeout(relayPatience),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			MaxConnectionIdle: time.Second, MaxConnectionAge: relayPatience, MaxConnectionAgeGrace: p.config.timeout,
		}))
	coltracepb.RegisterTraceServiceServer(p.relay, r)
	go func() { _ = p.relay.Serve(netutil.LimitListener(listener, relayConnections)) }() // It ends with Shutdown.
	return nil
}

// admit refuses a call before its body is read, unless attachers need the relay.
func (r relay) admit(ctx context.Context, _ *tap.Info) (context.Context, error) {
	if !r.provider.currentRoute().relayed {
		return nil, status.Error(codes.Unavailable, "the relay is not in use")
	}
	return ctx, nil
}

func (r relay) Export(ctx context.Context, req *coltracepb.ExportTraceServiceRequest) (*coltracepb.ExportTraceServiceResponse, error) {
	for _, spans := range req.GetResourceSpans() {
		if !fromAttacher(spans) {
			return nil, status.Error(codes.InvalidArgument, "the relay takes only spans of the service "+ServiceAttacher)
		}
	}
	// A caller that hangs up must not break the connection that everyone shares.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.provider.config.timeout)
	defer cancel()
	// The collector's own answer stays here, since it may describe the operator's credentials.
	switch err := r.provider.collector.UploadTraces(ctx, req.GetResourceSpans()); {
	case err == nil:
		return &coltracepb.ExportTraceServiceResponse{}, nil
	case spansAtFault(err):
		return nil, status.Error(codes.InvalidArgument, "the collector refused the spans")
	default:
		return nil, status.Error(codes.Unavailable, "the operator cannot reach the collector")
	}
}

func fromAttacher(spans *tracepb.ResourceSpans) bool {
	for _, attr := range spans.GetResource().GetAttributes() {
		if attr.GetKey() == "service.name" {
			return attr.GetValue().GetStringValue() == ServiceAttacher
		}
	}
	return false
}
