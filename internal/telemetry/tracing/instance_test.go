package tracing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

func TestExternalTarget(t *testing.T) {
	secrets := map[string]map[string][]byte{
		"headers":   {"authorization": []byte("Bearer hunter2\n")},
		"two-lines": {"authorization": []byte("hunter2\nmore")},
		"junk":      {"ca.crt": []byte("hunter2"), "tls.crt": []byte("hunter2"), "tls.key": []byte("hunter2")},
	}
	parse := func(spec string) *v1alpha1.ExternalCollector {
		external := &v1alpha1.ExternalCollector{Endpoint: "collector:4317"}
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), external))
		return external
	}

	target, err := externalTarget(parse(`{tls: {}, headersSecretRef: {name: headers}}`), secrets)
	require.NoError(t, err)
	assert.True(t, target.TLS)
	assert.Equal(t, map[string]string{"authorization": "Bearer hunter2"}, target.Headers)

	for _, c := range []struct {
		spec   string
		reason reason.Reason
		detail string
	}{
		{`{endpoint: "collector:14268"}`, reason.InvalidSpec, "use OTLP"},
		{`{endpoint: "http://collector:4317", tls: {}}`, reason.InvalidSpec, "starts with http://"},
		{`{tls: {caSecretRef: {name: headers}}}`, reason.CollectorSecretInvalid, "Secret headers has no ca.crt"},
		{`{tls: {caSecretRef: {name: junk}}}`, reason.CollectorSecretInvalid, "no PEM certificate"},
		{`{tls: {clientCertSecretRef: {name: junk}}}`, reason.CollectorSecretInvalid, "client certificate"},
		{`{headersSecretRef: {name: two-lines}}`, reason.CollectorSecretInvalid, `header "authorization"`},
	} {
		_, err := externalTarget(parse(c.spec), secrets)
		require.ErrorContains(t, err, c.detail, c.spec)
		assert.True(t, c.reason.Is(err), c.spec)
		assert.NotContains(t, err.Error(), "hunter2", c.spec)
	}
}
