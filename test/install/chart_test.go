package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/test/tools"
)

var everyOption = []string{
	"--set=watchNamespaces={shop,billing},tracing.sidecar.enabled=true,networkPolicy.enabled=true",
	"--set=webhook.certManager.enabled=true,images.pullSecrets={mirror},podLabels.team=a,priorityClassName=high",
}

func TestChartRendersTheSameBytesEachTime(t *testing.T) {
	for _, flags := range [][]string{nil, everyOption} {
		first := string(output(t, template(t, flags...)))
		assert.Equal(t, first, string(output(t, template(t, append(flags, "--is-upgrade")...))))
		assert.NotContains(t, first, "caBundle:")
	}
}

func TestChartRefusesBadValuesByName(t *testing.T) {
	for value, name := range map[string]string{
		"watchNamespace=shop":                "watchNamespace",
		"watchNamespaces=shop":               "watchNamespaces",
		"watchNamespaces={Shop}":             "watchNamespaces",
		"publisherNamespaces={Shop}":         "publisherNamespaces",
		"logLevel=verbose":                   "logLevel",
		"images.presets.criostat=x":          "criostat",
		"images.registryPrefix=https://m.io": "registryPrefix",
		"resources.limit.memory=1Gi":         "limit",
		"env[0].name=POD_NAMESPACE":          "POD_NAMESPACE",
	} {
		_, err := try(template(t, "--set="+value))
		require.Error(t, err, value)
		assert.Regexp(t, `\nError: (?s:.*)`+name, err.Error())
	}
}

func TestChartSchemaIsClosed(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(tools.Root(), chart, "values.schema.json"))
	require.NoError(t, err)
	var schema map[string]any
	require.NoError(t, json.Unmarshal(data, &schema))

	var walk func(path string, node map[string]any)
	walk = func(path string, node map[string]any) {
		if node["properties"] != nil {
			assert.Equal(t, false, node["additionalProperties"], path)
		}
		for key, child := range node {
			if child, ok := child.(map[string]any); ok {
				walk(path+"/"+key, child)
			}
		}
	}
	walk("", schema)
}

func TestChartValuesBecomeVariables(t *testing.T) {
	objects := render(t, "--set=watchNamespaces={shop,billing,shop},liveAttach=false,logLevel=debug,tracing.endpoint=otel:4317",
		`--set=images.pullSecrets={a,b},proxy.httpsProxy=http://proxy:3128,proxy.noProxy=.svc\,10.0.0.0/8`,
		"--set=env[0].name=TRACING_ENABLED,env[1].name=OTEL_SERVICE_NAME,env[1].value=r", "--set-string=env[0].value=false")
	pod := operatorPod(t, objects).Spec
	assert.Subset(t, variables(t, pod.Containers[0]), map[string]string{
		"WATCH_NAMESPACE": "billing,shop", "LIVE_ATTACH": "false", "LOG_LEVEL": "debug", "JAEGER_AGENT_HOSTPORT": "otel:4317",
		"IMAGE_PULL_SECRETS": "a,b", "HTTPS_PROXY": "http://proxy:3128", "NO_PROXY": ".svc,10.0.0.0/8",
		"TRACING_ENABLED": "false", "OTEL_SERVICE_NAME": "r",
	})
	assert.Len(t, pod.ImagePullSecrets, 2)
}

func TestOnlyAUserOrGrafanaExposesJaeger(t *testing.T) {
	const grafana = "monitoring.dashboard.enabled=true,monitoring.dashboard.kind=GrafanaDashboard"
	for values, want := range map[string]string{
		"logLevel=info":                     "",
		"monitoring.dashboard.enabled=true": "",
		"tracing.exposeQuery=true":          "true",
		grafana:                             "true",
		grafana + ",monitoring.dashboard.jaegerURL=http://jaeger.example.com": "",
	} {
		assert.Equal(t, want, variables(t, operatorPod(t, render(t, "--set="+values)).Spec.Containers[0])["EXPOSE_JAEGER_QUERY"], values)
	}
}

func TestChartAndOperatorAgreeOnImages(t *testing.T) {
	for _, test := range []struct{ prefix, image string }{
		{"", ""},
		{"m.io:5000/cache/", ""},
		{"m.io", "team/remora:1"},
		{"m.io", "localhost/remora@sha256:ab"},
		{"m.io/cache", "m.io/cache/remora:1"},
	} {
		want := images.Parse([]string{"IMAGE_REGISTRY_PREFIX=" + test.prefix, "RELATED_IMAGE_REMORA=" + test.image})
		pod := operatorPod(t, render(t, "--set=tracing.sidecar.enabled=true,images.registryPrefix="+test.prefix+",images.remora="+test.image)).Spec
		var environ []string
		for name, value := range variables(t, pod.Containers[0]) {
			environ = append(environ, name+"="+value)
		}
		got := images.Parse(environ)
		assert.Equal(t, []string{want.Remora(), want.Jaeger()}, []string{pod.Containers[0].Image, pod.Containers[1].Image}, test)
		assert.Equal(t, []string{want.Remora(), want.Jaeger()}, []string{got.Remora(), got.Jaeger()}, test)
	}
	for name := range preset.Images() {
		pod := operatorPod(t, render(t, "--set=images.presets."+name+"=m.io/agent")).Spec
		assert.Equal(t, "m.io/agent", variables(t, pod.Containers[0])[images.Variable(name)])
	}
}

func TestOperatorPodIsRestrictedAndOutOfTheMesh(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	pod := operatorPod(t, render(t, everyOption...))

	restricted := psa.LevelVersion{Level: psa.LevelRestricted, Version: psa.LatestVersion()}
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec))
	assert.True(t, result.Allowed, result.ForbiddenDetail())

	assert.Nil(t, pod.Spec.SecurityContext.RunAsUser, "OpenShift assigns the UID")
	assert.Nil(t, pod.Spec.SecurityContext.FSGroup)
	for _, container := range pod.Spec.Containers {
		assert.Nil(t, container.SecurityContext.RunAsUser, container.Name)
	}
	assert.Subset(t, pod.Labels, map[string]string{"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none", "team": "a"})
	assert.Equal(t, "disabled", pod.Annotations["linkerd.io/inject"])
}
