//go:build e2e

package tracing

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/prometheus/common/model"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/scrape"
)

const ownRelease = "remora-tracing-default"

func ownService(namespace string) string { return ownRelease + "." + namespace + ".svc:4317" }

func TestTracingJaegerStartsAMinuteLate(t *testing.T) {
	ns, otlp := createNamespace(t), freeAddress(t)
	op := startOperator(t, ns, serviceProxy(t, ownService(ns), otlp))
	aMinuteLater := time.After(time.Minute)
	t.Parallel() // Only now, so that the other tests run within that minute.

	own := ownInstance(ns)
	waitReason(t, own, v1alpha1.ConditionDeployed, v1alpha1.ConditionDeployed)
	waitReason(t, own, v1alpha1.ConditionSpanExport, reason.CollectorUnreachable.Code)
	assert.Equal(t, ownService(ns), own.Status.OTLPAddress)
	assert.Equal(t, "http://localhost:16686", own.Status.UIAddress)
	var config corev1.ConfigMap
	require.NoError(t, api.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: ownRelease}, &config))

	<-aMinuteLater
	require.Zero(t, op.metric(t, spansExported))
	j := startJaeger(t, config.Data["config.yaml"], otlp)

	startup := j.waitTrace(t, operatorService, "startup", "")
	assert.Greater(t, len(startup.Spans), 1)
	j.waitTrace(t, operatorService, "reconcile OwnInstance", own.Name, "create tracinginstances")
	provisioning := j.waitTrace(t, operatorService, reconcileSpan, own.Name, installPath,
		"helm install > create services", "helm install > create secrets", "hook span export", "patch tracinginstances/status")
	t.Logf("Start-up: %q\nProvisioning: %q", startup.Paths(), provisioning.Paths())
	waitReason(t, own, v1alpha1.ConditionSpanExport, v1alpha1.ConditionSpanExport)
	assert.Zero(t, op.metric(t, spansDropped))
}

func TestTracingIdleReconcilesStayOut(t *testing.T) {
	ns, otlp := newNamespace(t), freeAddress(t)
	j := startJaeger(t, chartConfig(t), otlp)
	op := startOperator(t, ns, "--jaeger-agent-hostport="+otlp)
	idle := instance(ns, "idle")
	deploy(t, ns, idle.Name)

	const pokes = 20
	reconciles := scrape.Series{Name: "controller_runtime_reconcile_total", Labels: model.LabelSet{"controller": "tracinginstance"}}
	for i := range pokes {
		before := op.metric(t, reconciles)
		poke := fmt.Appendf(nil, `{"metadata":{"annotations":{"poke":"%d"}}}`, i)
		require.NoError(t, api.Patch(t.Context(), idle, client.RawPatch("application/merge-patch+json", poke)))
		op.waitMetric(t, reconciles, func(n float64) bool { return n > before })
	}
	// Spans leave in order, so whatever the pokes left is there before this.
	deploy(t, ns, "last")
	j.waitTrace(t, operatorService, reconcileSpan, "last", installPath)

	traces, err := j.Find(operatorService, reconcileSpan)
	require.NoError(t, err)
	assert.Less(t, len(traces), pokes/2)
}

func TestTracingKeepsEditsAndFollowsTheImage(t *testing.T) {
	ns := newNamespace(t)
	own, key := ownInstance(ns), client.ObjectKey{Namespace: ns, Name: ownRelease}
	waitImage := func(want string) {
		eventually(t, "the image "+want, func() error {
			var d appsv1.Deployment
			if err := api.Get(t.Context(), key, &d); err != nil {
				return err
			}
			if got := d.Spec.Template.Spec.Containers[0].Image; got != want {
				return fmt.Errorf("it is %s", got)
			}
			return nil
		})
	}
	old := startOperator(t, ns, "RELATED_IMAGE_JAEGER=registry.test/jaeger:1")
	waitImage("registry.test/jaeger:1")
	patchSpec(t, own, `{"maxTraces": 1000000}`)
	waitReason(t, own, v1alpha1.ConditionDeployed, v1alpha1.ConditionDeployed)
	old.kill()

	startOperator(t, ns, "RELATED_IMAGE_JAEGER=registry.test/jaeger:2")
	waitImage("registry.test/jaeger:2")
	var config corev1.ConfigMap
	require.NoError(t, api.Get(t.Context(), key, &config))
	assert.Contains(t, config.Data["config.yaml"], "max_traces: 1000000\n")

	patchSpec(t, own, `{"image": "registry.test/mine:3"}`)
	waitImage("registry.test/mine:3")
	assert.Equal(t, v1alpha1.TracingInstanceSpec{MaxTraces: 1000000, Image: "registry.test/mine:3"}, own.Spec)
}

func TestTracingSwitchesPreventProvisioning(t *testing.T) {
	for _, setting := range []string{"--provision-own-instance=false", "TRACING_ENABLED=false"} {
		t.Run(setting, func(t *testing.T) {
			ns := newNamespace(t)
			startOperator(t, ns, setting)
			deploy(t, ns, "users")
			requireNoOwnInstance(t, ns)
		})
	}
}

func TestTracingBadValueFailsAtOnce(t *testing.T) {
	ns := newNamespace(t)
	for setting, want := range map[string]string{
		"--jaeger-agent-hostport=jaeger:6831":       "--jaeger-agent-hostport.*6831.*use OTLP",
		"JAEGER_AGENT_HOSTPORT=jaeger":              "JAEGER_AGENT_HOSTPORT.*HOST:PORT",
		"TRACING_ENABLED=perhaps":                   "TRACING_ENABLED.*perhaps",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf": "OTEL_EXPORTER_OTLP_PROTOCOL.*grpc",
	} {
		op := launchOperator(t, ns, setting)
		assert.NotZero(t, op.waitExit(t), setting)
		assert.Regexp(t, want, op.output())
	}
	thrift := ownInstance(ns)
	thrift.Spec.External = &v1alpha1.ExternalCollector{Endpoint: "jaeger:6831"}
	assert.ErrorContains(t, api.Create(t.Context(), thrift), "use OTLP")
}
