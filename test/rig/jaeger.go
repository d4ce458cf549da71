package rig

import (
	"context"
	"net"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/test/jaeger"
)

// jaegerTag is known before the image is built, so that an install need not wait for that.
var jaegerTag = "jaeger:" + images.Split(images.DefaultJaeger).Tag

// JaegerImageName is the name under which JaegerImage pushes.
func (r *Rig) JaegerImageName() string { return r.Registry + "/" + jaegerTag }

// JaegerImage pushes Jaeger, built from its source at the pinned version, with the UID of its
// published image.
func (r *Rig) JaegerImage() string {
	r.t.Helper()
	return r.once("jaeger", func() string {
		binary := oci.File{Path: "/jaeger", Source: r.Tool("jaeger"), Mode: 0o755}
		image, err := oci.New(platform, v1.Config{User: "10001", Entrypoint: []string{binary.Path}}, r.Layer(binary))
		r.must(err)
		return r.PushAs(jaegerTag, image)
	})
}

// JaegerQueryAddress is the query port of the Service of the operator's own Jaeger.
const JaegerQueryAddress = "remora-tracing-default." + OperatorNamespace + ".svc.cluster.local:16686"

// Jaeger waits for the operator's own TracingInstance, which is deleted when the test ends.
// Its queries go through a port forward, as the manual's do.
func (r *Rig) Jaeger() jaeger.Query {
	r.t.Helper()
	own := &v1alpha1.TracingInstance{ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: v1alpha1.OwnTracingInstance}}
	r.t.Cleanup(func() {
		if err := r.Client.Delete(r.ctx(), own); client.IgnoreNotFound(err) != nil {
			r.t.Logf("Could not delete the TracingInstance: %v", err)
		}
	})
	r.WaitCondition(own, v1alpha1.ConditionReady)
	forward := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return r.PortForward(ctx, JaegerQueryAddress)
	}
	transport := &http.Transport{DialContext: forward}
	r.t.Cleanup(transport.CloseIdleConnections)
	return jaeger.Query{URL: own.Status.UIAddress, HTTP: &http.Client{Timeout: r.HTTP.Timeout, Transport: transport}}
}

// WaitTrace waits until a trace has arrived whole, as jaeger.Trace.Whole defines it.
func (r *Rig) WaitTrace(q jaeger.Query, id string, suffixes ...string) (trace jaeger.Trace) {
	r.t.Helper()
	r.Eventually("the trace "+id, func() (err error) {
		if trace, err = q.Trace(id); err != nil {
			return err
		}
		return trace.Whole(suffixes...)
	})
	return trace
}

// TraceURL waits for a trace, and returns an address at which this machine's browser shows it
// until the test ends.
func (r *Rig) TraceURL(q jaeger.Query, id string) string {
	r.t.Helper()
	r.WaitTrace(q, id)
	ui, err := jaeger.ServeUI(r.ctx(), q)
	r.must(err)
	r.t.Cleanup(ui.Close)
	if ui.Missing != nil {
		r.t.Logf("Jaeger's pages are not to be had, so the address gives JSON: %v", ui.Missing)
	}
	return ui.TraceURL(id)
}
