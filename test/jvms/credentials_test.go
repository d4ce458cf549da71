//go:build linux

package jvms_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

const token = "made-up-4711"

// planned is what a preset gives a workload whose JavaAgent has credentials.
func planned(t *testing.T, jar string, spec v1alpha1.AgentCarrierSpec, properties string) injected {
	t.Helper()
	spec.Agent.Image, spec.Server.Credentials = "example.com/agent:1", true
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Annotations: map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationProperties: properties}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}},
	}
	p := plan.Make(pod, look.FactsOf(pod), request.Chain{request.SourceOf(request.KindPod, pod)}, []v1alpha1.AgentCarrier{{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: spec,
		Status: v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{SHA256: agentjar.Describe(jar).SHA256}},
	}}, nil)
	require.Empty(t, p.Refusals)
	return injected{p.Agents[0].Targets[0].Settings, jar}
}

// startWith starts the app with an agent and its credentials. Each of the app's own settings is an option or a variable.
func startWith(t *testing.T, agent injected, credentials string, own ...string) *jvms.Process {
	t.Helper()
	v := inject(t, agent)
	dir := v.path(settings.SecretsDir(agent.Name))
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, preset.CredentialsFile), []byte(credentials), 0o644))
	options, variables := []string{"-Xmx256m"}, []string{}
	for _, setting := range own {
		if strings.HasPrefix(setting, "-") {
			options = append(options, setting)
		} else {
			variables = append(variables, setting)
		}
	}
	cmd := v.on(jvms.Command(t, 17, options...))
	cmd.Env = append(cmd.Env, variables...)
	return jvms.StartCommand(t, cmd)
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "own.properties")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestCredentialsGoOnlyToTheJavaAgentsServer(t *testing.T) {
	t.Parallel()
	const server, other, configFile = "https://server.example.com", "https://other.example.com", "otel.javaagent.configuration-file"
	for name, test := range map[string]struct {
		preset, annotation, own string
		given                   bool
	}{
		"no settings":               {preset: "opentelemetry", given: true},
		"the same server":           {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_ENDPOINT=" + server + "/", given: true},
		"a path on it":              {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + server + "/v1/traces", given: true},
		"a file with no endpoint":   {preset: "opentelemetry", own: "-D" + configFile + "=" + fileWith(t, "otel.service.name=till"), given: true},
		"a file that is missing":    {preset: "opentelemetry", own: "-D" + configFile + "=/none", given: true},
		"a variable":                {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_ENDPOINT=" + other},
		"a longer host":             {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_ENDPOINT=" + server + ".example.org"},
		"an empty variable":         {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_ENDPOINT=", given: true},
		"one signal":                {preset: "opentelemetry", own: "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT=" + other},
		"another spelling":          {preset: "opentelemetry", own: "-Dotel.exporter.otlp.Traces-Endpoint=" + other},
		"the app's file":            {preset: "opentelemetry", own: "OTEL_JAVAAGENT_CONFIGURATION_FILE=" + fileWith(t, "otel.exporter.otlp.metrics.endpoint="+other)},
		"the annotation":            {preset: "opentelemetry", annotation: "otel.exporter.otlp.traces.endpoint=" + other},
		"the annotation, respelt":   {preset: "opentelemetry", annotation: "otel.exporter.otlp.traces-endpoint=" + other},
		"Elastic":                   {preset: "elastic", given: true},
		"Elastic by the app's file": {preset: "elastic", own: "ELASTIC_APM_CONFIG_FILE=" + fileWith(t, "server_url="+other)},
		"Cryostat":                  {preset: "cryostat", given: true},
		"Cryostat by a variable":    {preset: "cryostat", own: "CRYOSTAT_AGENT_BASEURI=" + other},
		"Cryostat by annotation":    {preset: "cryostat", annotation: "cryostat.agent.baseuri=" + other},
		"a custom agent":            {preset: "custom", given: true},
		"a custom agent elsewhere":  {preset: "custom", annotation: "remora.probe.server-url=" + other},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent := planned(t, jvms.Agent(t, "probe"), v1alpha1.AgentCarrierSpec{Preset: test.preset, Server: v1alpha1.CarrierServer{URL: server}}, test.annotation)
			app := startWith(t, agent, token, strings.Fields(test.own)...)
			require.Equal(t, "1", app.Property("probe.loads"))
			assert.Empty(t, app.Property("otel.exporter.otlp.headers"))
			received := app.Property("cryostat.agent.authorization")
			for _, property := range []string{configFile, "elastic.apm.config_file", "remora.probe.credentials-file"} {
				text, _ := os.ReadFile(app.Property(property))
				received += string(text)
			}
			assert.Equal(t, test.given, strings.Contains(received, token))
			assert.Equal(t, !test.given, strings.Contains(app.Output(), "gets no credentials"), app.Output())
		})
	}
}

// collector keeps the Authorization header of each request.
type collector struct {
	*httptest.Server

	mu      sync.Mutex
	headers []string
	bodies  string
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.headers, c.bodies = append(c.headers, r.Header.Get("Authorization")), c.bodies+string(body)
	}))
	t.Cleanup(c.Close)
	return c
}

// first waits for a request, and returns its header and all bodies so far.
func (c *collector) first(t *testing.T) (header, bodies string) {
	t.Helper()
	eventually(t, "a request to the collector", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.headers) > 0 {
			header, bodies = c.headers[0], c.bodies
		}
		return len(c.headers) > 0
	})
	return header, bodies
}

func TestTheRealOpenTelemetryAgentTakesItsCredentialsByFile(t *testing.T) {
	t.Parallel()
	ours, theirs := newCollector(t), newCollector(t)
	spec := v1alpha1.AgentCarrierSpec{Preset: "opentelemetry", Server: v1alpha1.CarrierServer{URL: ours.URL}}
	spec.Agent.Properties = map[string]string{"otel.metric.export.interval": "500"}
	for _, cloud := range []string{"aws", "gcp", "azure"} {
		spec.Agent.Properties["otel.resource.providers."+cloud+".enabled"] = "false"
	}
	agent := planned(t, tools.Path(t, "opentelemetry"), spec, "")

	app := startWith(t, agent, "Authorization=Bearer "+token, "OTEL_JAVAAGENT_CONFIGURATION_FILE="+fileWith(t, "otel.service.name=tïll"))
	header, bodies := ours.first(t)
	assert.Equal(t, "Bearer "+token, header)
	assert.Contains(t, bodies, "tïll", "the app's own file still counts")
	assert.Empty(t, app.Property("otel.exporter.otlp.headers"))
	file, err := os.Stat(app.Property("otel.javaagent.configuration-file"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, file.Mode())
	app.Stop()

	startWith(t, agent, "Authorization=Bearer "+token, "OTEL_EXPORTER_OTLP_ENDPOINT="+theirs.URL)
	header, _ = theirs.first(t)
	assert.Empty(t, header)
}

func TestTheRealJolokiaTakesItsPasswordByFile(t *testing.T) {
	t.Parallel()
	for _, way := range []wire.Way{wire.Startup, wire.Live} {
		t.Run(string(way), func(t *testing.T) {
			t.Parallel()
			port := freePort(t)
			spec := v1alpha1.AgentCarrierSpec{Preset: "jolokia", Agent: v1alpha1.Agent{Port: int32(port), Args: "host=127.0.0.1,config=" + fileWith(t, "agentContext=/own")}}
			agent := planned(t, tools.Path(t, "jolokia"), spec, "")
			var app *jvms.Process
			if way == wire.Startup {
				app = startWith(t, agent, token)
			} else {
				app = jvms.Start(t, 17)
				c := attaching(t, agent.jar, app.PID)
				c.Agent, c.Secrets = agent.Agent, map[string][]byte{preset.CredentialsFile: []byte(token)}
				requireOutcome(t, wire.Loaded, c.through(t))
			}
			eventually(t, "Jolokia", func() bool { return app.Property("jolokia.agent") != "" })

			for password, want := range map[string]int{token: http.StatusOK, "guess": http.StatusUnauthorized} {
				response, err := http.Get(fmt.Sprintf("http://jolokia:%s@127.0.0.1:%d/own/read/java.lang:type=Runtime/SystemProperties", password, port))
				require.NoError(t, err)
				body, err := io.ReadAll(response.Body)
				require.NoError(t, errors.Join(err, response.Body.Close()))
				assert.Equal(t, want, response.StatusCode)
				assert.Equal(t, want == http.StatusOK, strings.Contains(string(body), "jolokia.user"))
				assert.NotContains(t, string(body), token)
			}
		})
	}
}

func TestAFileWithCredentialsIsNotWrittenForAnotherServer(t *testing.T) {
	t.Parallel()
	app := startWith(t, planned(t, jvms.Agent(t, "probe"), v1alpha1.AgentCarrierSpec{Preset: "newrelic"}, ""), token, "NEW_RELIC_HOST=other.example.com")
	requireProblem(t, wire.NotLoaded, reason.AgentSettingsInvalid, inspecting("probe", app.PID).inProcess(t), "NEW_RELIC_HOST names another server")
	assertUntouched(t, app)
}

func TestAnAgentsErrorHidesTheAppsSecrets(t *testing.T) {
	t.Parallel()
	cmd := jvms.Command(t, jvms.Default, "-Ddb.password=pw1", "-Dapi.key=k2", "-Durl=jdbc:db://shop:pw3@db/shop?token=t4&ssl=on", "-Dregion=north")
	cmd.Args = append(cmd.Args, "--client-secret=s5", "--password", "p7")
	cmd.Env = []string{"MYSQL_PWD=p6", "PWD=/", "ZONE=west", `CONFIG={"db":{"password": "p8"}}`}
	app := jvms.StartCommand(t, cmd)
	c := probe(t, app.PID)
	c.Agent.Args = "throw pw1 k2 pw3 t4 s5 p6 p7 p8 north west a/b"
	requireProblem(t, wire.Failed, reason.AgentThrew, c.inProcess(t), "told to throw *** *** *** *** *** *** *** *** north west a/b")
}
