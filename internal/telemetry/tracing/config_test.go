package tracing

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseEndpoint(t *testing.T) {
	for endpoint, want := range map[string]Target{
		"jaeger.ops.svc:4317":      {Address: "jaeger.ops.svc:4317"},
		" 10.0.0.1:4317 ":          {Address: "10.0.0.1:4317"},
		"[fd00::1]:4317":           {Address: "[fd00::1]:4317"},
		"fd00:10::1:4317":          {Address: "[fd00:10::1]:4317"},
		"http://collector:4317/":   {Address: "collector:4317"},
		"https://otlp.example.com": {Address: "otlp.example.com:443", TLS: true},
		"https://[fd00::1]":        {Address: "[fd00::1]:443", TLS: true},
	} {
		got, err := ParseEndpoint(endpoint)
		assert.NoError(t, err, endpoint)
		assert.Equal(t, want, got, endpoint)
	}
	for endpoint, want := range map[string]string{
		"":                           "is not HOST:PORT",
		"jaeger":                     "is not HOST:PORT",
		":4317":                      "is not HOST:PORT",
		"fd00::1":                    "is not HOST:PORT",
		"$(HOST_IP):4317":            "is not HOST:PORT",
		"jaeger:0":                   "no port from 1 to 65535",
		"jaeger:otlp":                "no port from 1 to 65535",
		"udp://jaeger:4317":          "has the scheme udp",
		"jaeger:6831":                "use OTLP over gRPC, usually jaeger:4317",
		":6831":                      "use OTLP over gRPC",
		"udp://jaeger:6831":          "use OTLP over gRPC",
		"jaeger:4318":                "OTLP over HTTP",
		"https://jaeger/v1/traces":   "OTLP over HTTP",
		"https://joe:hunter2@jaeger": "pass credentials as headers",
	} {
		_, err := ParseEndpoint(endpoint)
		if assert.ErrorContains(t, err, want, endpoint) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestBadValueNamesItself(t *testing.T) {
	for _, pair := range []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=jaeger:6831", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=x",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_TRACES_EXPORTER=zipkin",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=/no/such/file", "OTEL_BSP_MAX_QUEUE_SIZE=0", "OTEL_BSP_EXPORT_TIMEOUT=5s",
		"OTEL_RESOURCE_ATTRIBUTES=novalue", "OTEL_TRACES_SAMPLER=sometimes", EnvSidecar + "=x",
	} {
		t.Run(pair, func(t *testing.T) {
			cleanEnv(t, pair)
			name, _, _ := strings.Cut(pair, "=")
			_, err := Setup(Options{})
			assert.ErrorContains(t, err, name+":")
		})
	}
	_, err := Setup(Options{Endpoint: "jaeger:6831", Disabled: true})
	assert.ErrorContains(t, err, "--jaeger-agent-hostport")
}

func TestRoutes(t *testing.T) {
	const sidecar = EnvSidecar + "=127.0.0.1:4317"
	own := Target{Address: "own:4317", Managed: true}
	withHeaders := Target{Address: "far:4317", Headers: map[string]string{"authorization": "x"}}
	for _, c := range []struct {
		name, flag string
		env        []string
		instance   Target
		want       string
	}{
		{name: "no collector", env: []string{sidecar}},
		{"own Jaeger", "", nil, own, "own:4317"},
		{"own Jaeger by sidecar", "", []string{sidecar}, own, "127.0.0.1:4317"},
		{"flag by sidecar", "far:4317", []string{sidecar}, Target{}, "127.0.0.1:4317"},
		{"instance unknown to the sidecar", "", []string{sidecar}, Target{Address: "far:4317"}, "far:4317"},
		{"credentials", "", []string{sidecar}, withHeaders, "far:4317"},
		{"credentials in variables", "far:4317", []string{sidecar, "OTEL_EXPORTER_OTLP_HEADERS=a=b"}, Target{}, "far:4317"},
		{"flag wins", "far:4317", []string{"OTEL_EXPORTER_OTLP_ENDPOINT=other:4317"}, Target{}, "far:4317"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cleanEnv(t, c.env...)
			config, err := readConfig(Options{Endpoint: c.flag})
			require.NoError(t, err)
			if config.external.Address != "" {
				c.instance = config.external
			}
			assert.Equal(t, c.want, config.routeTo(c.instance).Address)
		})
	}
}
