package operator

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/operator/kube"
)

func TestFlagWinsOverVariable(t *testing.T) {
	t.Setenv("LOG_LEVEL", "error")
	t.Setenv("TRACING_ENABLED", " fAlse ")
	t.Setenv("PROVISION_OWN_INSTANCE", "")
	t.Setenv("WATCH_NAMESPACE", " a, b,a,")
	var o Options
	flags := o.Flags()
	require.NoError(t, flags.Parse([]string{"--log-level=debug"}))
	require.NoError(t, ReadEnvironment(flags))
	assert.Equal(t, "debug", o.LogLevel)
	assert.False(t, o.TracingEnabled)
	assert.True(t, o.ProvisionOwnInstance)
	assert.Equal(t, kube.Watched{"a", "b"}, o.watched())
}

func TestBadValueNamesItself(t *testing.T) {
	for _, test := range []struct{ variable, value, want string }{
		{"TRACING_ENABLED", "maybe", `TRACING_ENABLED (--tracing-enabled) is "maybe"`},
		{"WEBHOOK_PORT", "70000", `WEBHOOK_PORT (--webhook-port) is "70000"`},
		{"LOG_LEVEL", "loud", `LOG_LEVEL (--log-level) is "loud"`},
		{"WATCH_NAMESPACE", "a,Shop", `WATCH_NAMESPACE (--watch-namespace) has "Shop"`},
		{"PUBLISHER_NAMESPACES", "*", `PUBLISHER_NAMESPACES (--publisher-namespaces) has "*"`},
		{"METRICS_BIND_ADDRESS", "8080", "METRICS_BIND_ADDRESS"},
		{"JAEGER_AGENT_HOSTPORT", "localhost:6831", "OTLP"},
	} {
		t.Run(test.variable, func(t *testing.T) {
			t.Setenv("KUBECONFIG", t.TempDir()+"/none")
			t.Setenv("KUBERNETES_SERVICE_HOST", "")
			t.Setenv(test.variable, test.value)
			var o Options
			err := ReadEnvironment(o.Flags())
			if err == nil {
				err = Run(t.Context(), o, io.Discard)
			}
			assert.ErrorContains(t, err, test.want)
		})
	}
}
