package tracing

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// The relay's limits bound what its callers can cost the operator.
const (
	relayConnections = 32
	relayMessageSize = 1 << 20
	relayPatience    = 5 * time.Second
)

// RelayAudience is the audience of the ServiceAccount token by which an attacher proves itself to the relay.
// The token is of no use anywhere else, the API server included.
const RelayAudience = "remora.dev/span-relay"

// relayTokenFile is where the agent-carrier chart mounts that token.
const relayTokenFile = "/var/run/secrets/remora.dev/relay/token" //nolint:gosec // A path, not a credential.

// Authenticator reports whether a bearer token is an attacher's.
type Authenticator func(ctx context.Context, token string) (bool, error)

// AdmitToRelay says whose spans the relay takes. Until it is called, the relay takes none.
func (p *Provider) AdmitToRelay(authenticate Authenticator) {
	if p != nil {
		p.authenticate.Store(&authenticate)
	}
}

// relayToken presents a file's token with each call. The kubelet renews the file.
type relayToken string

func (file relayToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := os.ReadFile(string(file))
	return map[string]string{"authorization": "Bearer " + strings.TrimSpace(string(token))}, err
}

func (relayToken) RequireTransportSecurity() bool { return false }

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

// admit refuses a call before its body is read, unless attachers need the relay and it has a token.
func (r relay) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	switch {
	case !r.provider.currentRoute().relayed || r.provider.authenticate.Load() == nil:
		return nil, status.Error(codes.Unavailable, "the relay is not in use")
	case len(call.Header.Get("authorization")) != 1:
		return nil, errStranger
	}
	return ctx, nil
}

var errStranger = status.Error(codes.Unauthenticated, "the relay takes spans only from attachers")

// authenticate follows admit, which must not wait for the API server.
func (r relay) authenticate(ctx context.Context) error {
	token := strings.TrimPrefix(metadata.ValueFromIncomingContext(ctx, "authorization")[0], "Bearer ")
	switch isAttacher, err := (*r.provider.authenticate.Load())(ctx, token); {
	case err != nil:
		r.provider.log.V(1).Info("Cannot authenticate a caller of the relay", "cause", err.Error())
		return status.Error(codes.Unavailable, "the operator cannot review the token")
	case !isAttacher:
		return errStranger
	}
	return nil
}

func (r relay) Export(ctx context.Context, req *coltracepb.ExportTraceServiceRequest) (*coltracepb.ExportTraceServiceResponse, error) {
	if err := r.authenticate(ctx); err != nil {
		return nil, err
	}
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
