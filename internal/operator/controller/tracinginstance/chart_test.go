package tracinginstance

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/names"
)

const root = "../../../../"

func render(t *testing.T, values, template string, into any) {
	chart, err := loader.Load(root + "helm-charts/tracing-instance")
	require.NoError(t, err)
	parsed, err := chartutil.ReadValues([]byte(values))
	require.NoError(t, err)
	all, err := chartutil.ToRenderValues(chart, parsed, chartutil.ReleaseOptions{Name: "release", Namespace: "ops"}, nil)
	require.NoError(t, err)
	files, err := engine.Render(chart, all)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict([]byte(files["tracing-instance/templates/"+template]), into))
}

func renderPod(t *testing.T, values string) corev1.PodTemplateSpec {
	var d appsv1.Deployment
	render(t, values, "deployment.yaml", &d)
	return d.Spec.Template
}

func TestChartDefaults(t *testing.T) {
	pod := renderPod(t, "{}")
	container := pod.Spec.Containers[0]
	assert.Equal(t, images.DefaultJaeger, container.Image)
	assert.Equal(t, "256Mi 500m", fmt.Sprint(container.Resources.Limits.Memory(), container.Resources.Limits.Cpu()))
	assert.Equal(t, "false", pod.Labels["sidecar.istio.io/inject"])
	assert.Nil(t, pod.Spec.SecurityContext.RunAsUser, "OpenShift assigns the UID")
	assert.Nil(t, container.SecurityContext.RunAsUser)

	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	restricted := psa.LevelVersion{Level: psa.LevelRestricted, Version: psa.LatestVersion()}
	verdict := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec))
	assert.True(t, verdict.Allowed, verdict.ForbiddenDetail())

	var config corev1.ConfigMap
	render(t, "{}", "config.yaml", &config)
	assert.Contains(t, config.Data["config.yaml"], "max_traces: 1000\n")
	var service corev1.Service
	render(t, "{}", "service.yaml", &service)
	assert.Equal(t, corev1.ServiceTypeClusterIP, service.Spec.Type)
}

func TestQueriesAreOnLoopbackUnlessExposed(t *testing.T) {
	for values, host := range map[string]string{"{}": "127.0.0.1", "exposeQuery: true": "", "runtime: {exposeQuery: true}": ""} {
		var config corev1.ConfigMap
		render(t, values, "config.yaml", &config)
		for _, port := range []string{"16685", "16686"} {
			assert.Contains(t, config.Data["config.yaml"], `endpoint: "`+host+":"+port+`"`, values)
		}
	}
}

func TestChartValues(t *testing.T) {
	pod := renderPod(t, `
maxTraces: 5
priorityClassName: "x\n      hostPID: true"
podLabels: {remora.dev/component: other, team: "{{ .Release.Name }}"}
resources: {limits: {memory: 1Gi}}
imagePullSecrets: [{name: mine}, {name: both}]
runtime: {imagePullSecrets: [both, operators]}
`)
	assert.False(t, pod.Spec.HostPID)
	assert.Equal(t, "jaeger", pod.Labels[v1alpha1.LabelComponent])
	assert.Equal(t, "{{ .Release.Name }}", pod.Labels["team"])
	assert.Len(t, pod.Spec.Containers[0].Resources.Limits, 1)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "mine"}, {Name: "both"}, {Name: "operators"}}, pod.Spec.ImagePullSecrets)
	assert.NotEqual(t, renderPod(t, "{}").Annotations, pod.Annotations, "a new configuration must restart Jaeger")
}

func TestCopiesOfNamesAndVersionsAgree(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(root + path)
		require.NoError(t, err)
		return string(text)
	}
	assert.Contains(t, read("helm-charts/remora/templates/_sidecar.tpl"), "\n"+names.Tracing(v1alpha1.OwnTracingInstance)+".")
	assert.Contains(t, read("config/samples/tracing-node-collector.yaml"), images.DefaultJaeger)

	// Jaeger's Go module calls the release 2.N.P v1.(N+63).P.
	tested := regexp.MustCompile(`jaegertracing/jaeger v1\.(\d+)\.(\d+)`).FindStringSubmatch(read("hack/tools/jaeger/go.mod"))
	require.NotNil(t, tested)
	minor, err := strconv.Atoi(tested[1])
	require.NoError(t, err)
	_, tag, _ := strings.Cut(images.DefaultJaeger, ":")
	assert.Equal(t, fmt.Sprintf("2.%d.%s", minor-63, tested[2]), tag, "the tests must run the Jaeger that users get")
}
