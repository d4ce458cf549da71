//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/rig"
)

// TestTracingAttach needs a kubelet, and installs the chart with its defaults. The other tracing tests are in the package below this one.
func TestTracingAttach(t *testing.T) {
	r := env.Exclusive(t)
	ns := r.Namespace("traced")
	shop, locked := rig.Deployment(ns, "shop", r.AppImage(), 1), rig.Deployment(ns, "locked", r.AppImage(), 1)
	locked.Spec.Template.Spec.Containers[0].Command = rig.AppCommand("-XX:+DisableAttachMechanism")
	r.Create(shop, locked)
	// A replica that took the lead in the next install would provision Jaeger again.
	t.Cleanup(r.Uninstall)
	r.JaegerImage()
	r.InstallDefaults()
	r.Create(r.BytemanAgent(ns))
	good, bad := r.Ready(shop)[0], r.Ready(locked)[0]

	r.Kubectl("annotate", "deployment/locked", "--namespace", ns, v1alpha1.AnnotationInjectAgent+"=true")
	var failed podstatus.Status
	r.Eventually("the refusal of "+bad.Name, func() error {
		if failed, _ = podstatus.Get(r.Pods(ns, "app=locked")[0].Annotations, "byteman"); failed.Reason != reason.AttachDisabled.Code {
			return fmt.Errorf("its status is %s", failed)
		}
		return nil
	})
	query := r.Jaeger()
	attach := spanWithID(t, r, query, failed)
	assert.Equal(t, "true", attach.Tag("error"))
	assert.Equal(t, reason.AttachDisabled.Code, attach.Tag("remora.reason"))
	assert.Contains(t, attach.Tag("otel.status_description"), reason.AttachDisabled.Fix)

	r.Kubectl("annotate", "deployment/shop", "--namespace", ns, v1alpha1.AnnotationInjectAgent+"=true")
	loaded := r.WaitStatus(good, "byteman", podstatus.Loaded)
	assert.NotEqual(t, failed.TraceID, loaded.TraceID)
	r.WaitByteman(good)
	trace := r.WaitTrace(query, loaded.TraceID, "attach > find", "attach > copy", "attach > load")
	t.Logf("The trace of the annotation:\n%s", strings.Join(trace.Paths(), "\n"))
	root := slices.IndexFunc(trace.Spans, func(s jaeger.Span) bool { return trace.Path(s) == s.Name })
	assert.Equal(t, tracing.ServiceOperator, trace.Service(trace.Spans[root]))
	attach = spanWithID(t, r, query, loaded)
	assert.Equal(t, tracing.ServiceAttacher, trace.Service(trace.Named("load")[0]))
	assert.Equal(t, good.Name, attach.Tag("k8s.pod.name"))
	assert.Empty(t, attach.Tag("error"))
	r.Eventually("an Event with the trace ID", func() error {
		if !slices.ContainsFunc(r.Events(ns), func(e corev1.Event) bool { return strings.Contains(e.Message, loaded.TraceID) }) {
			return fmt.Errorf("none has %s", loaded.TraceID)
		}
		return nil
	})
	assert.Contains(t, r.Kubectl("logs", "--namespace", rig.OperatorNamespace, "--selector", rig.AttacherPods, "--tail=-1"), loaded.TraceID)

	if path := os.Getenv("REMORA_TEST_SCREENSHOT"); path != "" {
		require.NoError(t, jaeger.Screenshot(t.Context(), r.TraceURL(query, loaded.TraceID), path))
	}

	t.Run("no pod reads the traces unless the user says so", func(t *testing.T) {
		r := env.For(t)
		read := func(url string) (string, error) {
			return r.TryKubectl("exec", good.Name, "--namespace", ns, "--container=app", "--", "wget", "-qO-", url)
		}
		jaegerPod := r.WaitPods(rig.OperatorNamespace, "app.kubernetes.io/instance=remora-tracing-default", 1)[0]
		for _, port := range []string{"16685", "16686"} {
			_, err := read("http://" + net.JoinHostPort(jaegerPod.Status.PodIP, port) + "/api/services")
			assert.ErrorContains(t, err, "Connection refused", port)
		}
		r.Kubectl("patch", "tracinginstance/default", "--namespace", rig.OperatorNamespace, "--type=merge", `--patch={"spec":{"exposeQuery":true}}`)
		r.Eventually("a pod to reach the queries", func() error {
			_, err := read("http://" + rig.JaegerQueryAddress + "/api/services")
			return err
		})
	})
}

// spanWithID waits for the span that a pod's status names.
func spanWithID(t *testing.T, r *rig.Rig, query jaeger.Query, status podstatus.Status) (span jaeger.Span) {
	require.NotEmpty(t, status.SpanID)
	r.Eventually("the span "+status.SpanID, func() error {
		spans := r.WaitTrace(query, status.TraceID).Spans
		i := slices.IndexFunc(spans, func(s jaeger.Span) bool { return s.ID == status.SpanID })
		if i < 0 {
			return fmt.Errorf("the trace has %d others", len(spans))
		}
		span = spans[i]
		return nil
	})
	return span
}
