//go:build e2e

package tracing

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coltracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/telemetry/tracing"
)

// tokenOf returns a token of a ServiceAccount, which it creates if need be. With no audience it is for the API server.
func tokenOf(t *testing.T, namespace, name string, audiences ...string) string {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	require.NoError(t, client.IgnoreAlreadyExists(api.Create(t.Context(), account)))
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	require.NoError(t, api.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

// awaitRelay offers the relay an attacher's span, named attach, until it gives this answer.
func awaitRelay(t *testing.T, relay, token string, want codes.Code) {
	t.Helper()
	conn, err := grpc.NewClient(relay, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	ctx := t.Context()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	id, now := []byte(rand.Text()), uint64(time.Now().UnixNano())
	service := &commonpb.KeyValue{Key: "service.name", Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: tracing.ServiceAttacher}}}
	request := &coltracepb.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: []*commonpb.KeyValue{service}},
		ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{{TraceId: id[:16], SpanId: id[16:24], Name: "attach", StartTimeUnixNano: now, EndTimeUnixNano: now}}}},
	}}}
	eventually(t, "the relay to answer "+want.String(), func() error {
		if _, err := coltracepb.NewTraceServiceClient(conn).Export(ctx, request); status.Code(err) != want {
			return fmt.Errorf("it says %v", status.Convert(err))
		}
		return nil
	})
}
