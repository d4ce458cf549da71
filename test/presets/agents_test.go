//go:build linux

package presets

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// realAgent is a preset whose agent Maven Central serves. Its sample and its tool have its name.
type realAgent struct {
	name string
	// quiet turns off what the agent sends to others, and shortens its intervals.
	quiet []string
	// job prepares the other side, and returns the check that the agent has done its job.
	job func(p *pod) func(c *assert.CollectT)
	// mistake is an ordinary one, for which the status gives this reason and this detail.
	mistake func(p *pod)
	why     reason.Reason
	detail  string
}

// sends is the job of an agent that sends a request with these parts to a port.
func sends(port int, answer string, parts ...string) func(*pod) func(*assert.CollectT) {
	return func(p *pod) func(*assert.CollectT) {
		r := &receiver{answer: answer}
		serve(p.t, port, nil, r)
		return func(c *assert.CollectT) { r.got(c, parts...) }
	}
}

func serves(url, part string) func(*pod) func(*assert.CollectT) {
	return func(*pod) func(*assert.CollectT) {
		return func(c *assert.CollectT) { assert.Contains(c, get(c, url), part) }
	}
}

func withProperty(line string) func(*pod) {
	return func(p *pod) { p.properties = append(p.properties, line) }
}

var realAgents = []realAgent{
	{
		name: "opentelemetry",
		quiet: []string{
			"otel.resource.providers.aws.enabled=false", "otel.resource.providers.gcp.enabled=false", "otel.resource.providers.azure.enabled=false",
			"otel.bsp.schedule.delay=200",
		},
		job:     sends(4318, "", "POST /v1/traces", "GET /orders", "service.name\x12\n\n\b"+workload, "k8s.deployment.name", "production"),
		mistake: withProperty("otel.traces.exporter=otpl"), why: reason.AgentNotWorking, detail: "otpl",
	},
	{
		name:    "jolokia",
		job:     serves("http://127.0.0.1:8778/jolokia/read/java.lang:type=Threading/ThreadCount", `"status":200`),
		mistake: func(p *pod) { serve(p.t, 8778, nil, &receiver{}) }, why: reason.AgentNotWorking, detail: "BindException",
	},
	{
		name:    "jmx-exporter",
		job:     serves("http://127.0.0.1:9404/metrics", `app_threads{workload="`+workload+`"}`),
		mistake: func(p *pod) { p.text["rules.yaml"] = "rules:\n  - pattern: [" + token + "\n" }, why: reason.AgentExited, detail: "line 2",
	},
	{
		name:    "datadog",
		quiet:   []string{"dd.instrumentation.telemetry.enabled=false", "dd.remote_configuration.enabled=false", "dd.crashtracking.enabled=false"},
		job:     sends(8126, "{}", "PUT /v0.4/traces", "GET /orders", "\xa7service\xa8"+workload, "production"),
		mistake: withProperty("dd.trace.agent.url=datadog-agent:8126"), why: reason.AgentSettingsInvalid, detail: "dd.trace.agent.url is not a URL",
	},
	{
		name:    "elastic",
		quiet:   []string{"elastic.apm.cloud_provider=NONE", "elastic.apm.central_config=false", "elastic.apm.api_request_time=1s"},
		job:     sends(8200, `{"version":"8.15.0"}`, "POST /intake/v2/events", "Bearer "+token, `"name":"`+workload+`"`, `"transaction"`, "/orders"),
		mistake: func(p *pod) { p.agent.Spec.Server.URL = "http://apm.monitoring.svc:8200" }, why: reason.ServerNotReached, detail: "does not resolve",
	},
	{
		name:  "pyroscope",
		quiet: []string{"pyroscope.upload.interval=2s"},
		job: func(p *pod) func(*assert.CollectT) {
			p.agent.Spec.Server.CredentialsSecretRef.Name = "login"
			p.properties = append(p.properties, "pyroscope.basic.auth.user=user")
			return sends(4040, "", "POST /ingest", "name="+workload, "namespace%3Dshop", "format=jfr", base64.StdEncoding.EncodeToString([]byte("user:"+token)))(p)
		},
		mistake: func(p *pod) { p.agent.Spec.Server.URL = "http://pyroscope.monitoring.svc:4100" }, why: reason.ServerNotReached, detail: "takes no connection",
	},
	{
		name: "newrelic",
		quiet: []string{
			"newrelic.config.utilization.detect_aws=false", "newrelic.config.utilization.detect_azure=false", "newrelic.config.utilization.detect_gcp=false",
			"newrelic.config.utilization.detect_pcf=false", "newrelic.config.metric_ingest_uri=https://localhost:8443", "newrelic.config.event_ingest_uri=https://localhost:8443",
		},
		job:     newRelicJob,
		mistake: func(p *pod) { p.agent.Spec.Server.URL = "https://localhost:8444" }, why: reason.ServerNotReached, detail: "has not taken it",
	},
}

// newRelicJob stands in for New Relic's collector. Its answer to connect has the agent send its events each second.
func newRelicJob(p *pod) func(*assert.CollectT) {
	files, config := identity(p.t, "localhost")
	r := &receiver{answer: `{"return_value": {"redirect_host": "localhost", "agent_run_id": "1", "collect_errors": true, "collect_traces": true,
		"data_report_period": 60, "event_harvest_config": {"report_period_ms": 1000, "harvest_limits": {"analytic_event_data": 100}}}}`}
	serve(p.t, 8443, config, r)
	bundle := filepath.Join(p.dir, "ca.crt")
	require.NoError(p.t, os.WriteFile(bundle, files[preset.CAFile], 0o644))
	p.agent.Spec.Server.URL, p.properties = "https://localhost:8443", append(p.properties, "newrelic.config.ca_bundle_path="+bundle)
	return func(c *assert.CollectT) {
		r.got(c, "method=connect", "license_key="+token, `"app_name":["`+workload+`"]`)
		r.got(c, "method=analytic_event_data", "orders")
	}
}

func (a realAgent) pod(t testing.TB) *pod {
	return newPod(t, a.name, tools.Path(t, a.name), a.quiet...)
}

// ways lists those that the preset allows.
func (a realAgent) ways(t testing.TB) []wire.Way {
	agent := a.pod(t).agent
	resolved, err := preset.Resolve(new(plan.CarrierSpec(&agent, agent.Spec.Agent.Image)), preset.Features{})
	require.NoError(t, err)
	if ptr.Deref(resolved.Live, true) {
		return []wire.Way{wire.Startup, wire.Live}
	}
	return []wire.Way{wire.Startup}
}

// work starts the Spring Boot app, and sends it requests until the agent has done its job.
func (a realAgent) work(t testing.TB, way wire.Way) *pod {
	p := a.pod(t)
	done := a.job(p)
	p.start(way, tools.Path(t, "spring-shop"))
	eventually(t, func(c *assert.CollectT) {
		p.order(c)
		done(c)
	})
	return p
}

func (p *pod) order(c require.TestingT) {
	assert.Equal(c, "no orders", get(c, "http://127.0.0.1:"+p.Await("\nport ")+"/orders"))
}

func TestPresets(t *testing.T) {
	t.Parallel()
	for _, agent := range realAgents {
		// The runs of one agent share its ports.
		t.Run(agent.name, func(t *testing.T) {
			t.Parallel()
			assert.Contains(t, preset.Known(v1alpha1.Agent{}), agentjar.Describe(tools.Path(t, agent.name)).PremainClass, "remora attach knows the JAR")
			for _, way := range agent.ways(t) {
				t.Run("job, "+string(way), func(t *testing.T) {
					p := agent.work(t, way)
					p.awaitVerified()
					assert.NotContains(t, p.Output(), "remora: ")
					assert.NotContains(t, p.Output(), "Read-only file system")
				})
				t.Run("mistake, "+string(way), func(t *testing.T) {
					p := agent.pod(t)
					agent.mistake(p)
					p.start(way, jvms.App(t))
					message := p.awaitProblem(agent.why.Code, agent.detail)
					t.Log(message)
					assert.NotContains(t, message, token[:8], "a status quotes no Secret or ConfigMap")
					assert.NotEmpty(t, p.Property("java.version"), "the app lives")
					assert.Empty(t, p.Property("elastic.apm.secret_token"))
				})
			}
		})
	}
}

func TestEveryPresetIsTested(t *testing.T) {
	tested := []string{"cryostat", preset.Custom}
	for _, agent := range realAgents {
		tested = append(tested, agent.name)
	}
	assert.ElementsMatch(t, preset.Names(), tested)
}

// WildFly does not start if an agent has set up java.util.logging before it.
func TestTheJMXExporterWaitsForWildFly(t *testing.T) {
	t.Parallel()
	p, home := newPod(t, "jmx-exporter", tools.Path(t, "jmx-exporter")), tools.Path(t, "wildfly")
	p.agent.Spec.Agent.Port = 9405
	base := filepath.Join(p.dir, "standalone")
	require.NoError(t, os.CopyFS(base, os.DirFS(filepath.Join(home, "standalone"))))
	p.env = []string{"JAVA_HOME=" + tools.JDK(t, jvms.Default), "JBOSS_BASE_DIR=" + base}
	p.command = []string{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", filepath.Join(home, "bin", "standalone.sh")}
	p.initialize()
	p.run("", true)
	assert.NotContains(t, p.Await("WFLYSRV0025"), "with errors")
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, get(c, "http://127.0.0.1:9405/metrics"), "app_threads") })
	assert.NotContains(t, p.Output(), "remora: ")
}
