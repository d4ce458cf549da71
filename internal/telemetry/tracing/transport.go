package tracing

import (
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Transport adds a span for each write to the Kubernetes API whose context is traced, and keeps
// the trace if the write changed something. Bodies, headers and queries are never recorded.
// It fits rest.Config.Wrap.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

var verbs = map[string]string{
	http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// unchanging holds the resources whose writes are questions or heartbeats.
var unchanging = map[string]bool{
	"leases": true, "tokenreviews": true, "subjectaccessreviews": true, "localsubjectaccessreviews": true,
	"selfsubjectaccessreviews": true, "selfsubjectrulesreviews": true, "selfsubjectreviews": true,
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	verb, writes := verbs[req.Method]
	if !writes || !trace.SpanFromContext(req.Context()).IsRecording() {
		return t.next.RoundTrip(req)
	}
	resource, dryRun := resourceOf(req.URL.Path), req.URL.Query().Has("dryRun")
	ctx, span := Start(req.Context(), verb+" "+resource,
		attribute.String("http.request.method", req.Method), attribute.String("url.path", req.URL.Path))
	if dryRun {
		span.SetAttributes(attribute.Bool("remora.dry_run", true))
	}
	resp, err := t.next.RoundTrip(req)
	if err == nil {
		span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode))
		alreadyGone := req.Method == http.MethodDelete && resp.StatusCode == http.StatusNotFound
		switch {
		case resp.StatusCode >= http.StatusBadRequest && !alreadyGone:
			span.SetAttributes(KeyFailed.Bool(true))
			span.SetStatus(codes.Error, resp.Status)
		case !alreadyGone && !dryRun && !unchanging[resource]:
			Keep(ctx)
		}
	}
	End(span, err)
	return resp, err
}

// WrappedRoundTripper lets client-go reach the TLS settings and idle connections underneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// resourceOf returns the resource that an API path names, with its subresource: "pods/exec".
func resourceOf(path string) string {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	// A proxy may put a prefix of its own before the API's root.
	for i, part := range parts {
		if skip := map[string]int{"api": 2, "apis": 3}[part]; skip > 0 && i+skip < len(parts) {
			parts = parts[i+skip:]
			break
		}
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		parts = parts[2:]
	}
	if len(parts) > 2 {
		return parts[0] + "/" + parts[2]
	}
	return parts[0]
}
