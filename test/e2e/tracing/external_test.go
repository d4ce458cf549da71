//go:build e2e

package tracing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/tools"
)

func TestTracingExternalEndpoint(t *testing.T) {
	for _, setting := range []string{"--jaeger-agent-hostport=", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"} {
		t.Run(strings.Split(setting, "=")[0], func(t *testing.T) {
			ns, otlp := newNamespace(t), freeAddress(t)
			j := startJaeger(t, chartConfig(t), otlp)
			startOperator(t, ns, setting+otlp)
			deploy(t, ns, "users")

			j.waitTrace(t, operatorService, "startup", "")
			j.waitTrace(t, operatorService, reconcileSpan, "users", installPath)
			requireNoOwnInstance(t, ns)
		})
	}
}

// guardedJaeger makes Jaeger demand a client certificate, and copy the header x-team to each span.
const guardedJaeger = `
receivers:
  otlp:
    protocols:
      grpc:
        include_metadata: true
        tls: {cert_file: %[1]s/tls.crt, key_file: %[1]s/tls.key, client_ca_file: %[1]s/tls.crt}
processors:
  attributes:
    actions: [{key: team, from_context: metadata.x-team, action: insert}]
service:
  pipelines:
    traces:
      processors: [attributes]
`

func TestTracingExternalInstanceWithTLSAndHeaders(t *testing.T) {
	ns, otlp := newNamespace(t), freeAddress(t)
	dir, cert, key := selfSigned(t, "collector.test")
	j := startJaeger(t, chartConfig(t), otlp, fmt.Sprintf(guardedJaeger, dir))
	startOperator(t, ns, "LEADER_ELECT=true", "OTEL_SERVICE_NAME=leader")
	own := ownInstance(ns)
	waitReason(t, own, v1alpha1.ConditionDeployed, v1alpha1.ConditionDeployed)
	startOperator(t, ns, "LEADER_ELECT=true", "OTEL_SERVICE_NAME=standby")
	startAttacher(t, ns)

	patchSpec(t, own, fmt.Sprintf(`{"external": {"endpoint": %q, "headersSecretRef": {"name": "headers"},
		"tls": {"serverName": "collector.test", "caSecretRef": {"name": "tls"}, "clientCertSecretRef": {"name": "tls"}}}}`, otlp))
	assert.Contains(t, waitReason(t, own, v1alpha1.ConditionReady, reason.CollectorSecretInvalid.Code), "Secret headers does not exist")
	for name, data := range map[string]map[string][]byte{
		"headers": {"x-team": []byte("shop\n")}, "tls": {"ca.crt": cert, "tls.crt": cert, "tls.key": key},
	} {
		require.NoError(t, api.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name}, Data: data}))
	}
	patchSpec(t, own, `{"external": {"uiURL": "https://jaeger.example.com"}}`)
	waitReason(t, own, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	assert.Equal(t, otlp, own.Status.OTLPAddress)
	assert.Equal(t, "https://jaeger.example.com", own.Status.UIAddress)
	var deployments appsv1.DeploymentList
	require.NoError(t, api.List(t.Context(), &deployments, client.InNamespace(ns)))
	assert.Empty(t, deployments.Items, "an external instance runs nothing")

	for _, service := range []string{"leader", "standby", tracing.ServiceAttacher} {
		assert.Equal(t, "shop", j.waitTrace(t, service, "startup", "").Named("startup")[0].Tag("team"), service)
	}
}

// envOf returns a container's literal variables as the kubelet would set them in a namespace.
func envOf(container corev1.Container, namespace string) map[string]string {
	env := map[string]string{}
	for _, v := range container.Env {
		env[v.Name] = strings.ReplaceAll(v.Value, "$(POD_NAMESPACE)", namespace)
	}
	return env
}

func TestTracingSidecar(t *testing.T) {
	ns, otlp, local := newNamespace(t), freeAddress(t), freeAddress(t)
	var deployment appsv1.Deployment
	require.NoError(t, jaeger.Render(&deployment, "remora", "deployment.yaml", "--set=tracing.sidecar.enabled=true"))
	containers := deployment.Spec.Template.Spec.Containers
	require.Len(t, containers, 2)
	operatorEnv, sidecarEnv := envOf(containers[0], ns), envOf(containers[1], ns)
	assert.Equal(t, operatorEnv["RELATED_IMAGE_JAEGER"], containers[1].Image)
	require.NotEmpty(t, operatorEnv[tracing.EnvSidecar])
	require.Contains(t, sidecarEnv["COLLECTOR_CONFIG"], "endpoint: "+operatorEnv[tracing.EnvSidecar]+"\n")

	// Only the sidecar can reach the Service, and Jaeger comes last, as it does in a cluster.
	env := []string{serviceProxy(t, ownService(ns), otlp)}
	for name, value := range sidecarEnv {
		env = append(env, name+"="+value)
	}
	run(t, tools.Path(t, "jaeger"), append(containers[1].Args, jaeger.ReceiverFlag+local), env).waitListening(t, local)
	op := startOperator(t, ns, tracing.EnvSidecar+"="+local)
	op.waitMetric(t, spansExported, func(n float64) bool { return n > 0 })
	j := startJaeger(t, chartConfig(t), otlp)

	j.waitTrace(t, operatorService, "startup", "")
	j.waitTrace(t, operatorService, reconcileSpan, v1alpha1.OwnTracingInstance, installPath)
}

func TestTracingNodeCollectorSample(t *testing.T) {
	ns, otlp, node := newNamespace(t), freeAddress(t), freeAddress(t)
	text, err := os.ReadFile(filepath.Join(tools.Root(), "config", "samples", "tracing-node-collector.yaml"))
	require.NoError(t, err)
	var config corev1.ConfigMap
	documents := strings.Split(string(text), "\n---\n")
	for i, object := range []client.Object{&config, &appsv1.DaemonSet{}} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(documents[i]), object))
		object.SetNamespace(ns)
		require.NoError(t, api.Create(t.Context(), object))
	}

	j := startJaeger(t, chartConfig(t), otlp)
	run(t, tools.Path(t, "jaeger"), []string{"--config=env:CONFIG", jaeger.ReceiverFlag + node},
		[]string{"CONFIG=" + config.Data["config.yaml"], "FORWARD_TO=" + otlp}).waitListening(t, node)
	startOperator(t, ns, "JAEGER_AGENT_HOSTPORT="+node)

	j.waitTrace(t, operatorService, "startup", "")
}
