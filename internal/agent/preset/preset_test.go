package preset

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

type carrier = v1alpha1.AgentCarrierSpec

func TestResolveProperties(t *testing.T) {
	const absent = "(absent)"
	secure, plain := v1alpha1.CarrierServer{URL: "https://s"}, v1alpha1.CarrierServer{URL: "http://s"}
	own := v1alpha1.Agent{Image: "agent:1"}
	for name, tc := range map[string]struct {
		spec    carrier
		tls     bool
		want    map[string]string
		secrets []string
	}{
		"cryostat sends no token and keeps to https": {
			spec: carrier{Preset: "cryostat", Server: secure},
			want: map[string]string{
				"cryostat.agent.authorization.type": "none", "cryostat.agent.authorization": absent,
				"cryostat.agent.webclient.tls.required": absent, "cryostat.agent.webserver.tls.key.path": absent,
			},
		},
		"cryostat allows http only for an http URL": {
			spec: carrier{Preset: "cryostat", Server: plain},
			want: map[string]string{"cryostat.agent.webclient.tls.required": "false"},
		},
		"cryostat with TLS and credentials": {
			spec: carrier{Preset: "cryostat", Server: v1alpha1.CarrierServer{URL: "https://s", Credentials: true}}, tls: true,
			want: map[string]string{
				"cryostat.agent.authorization":                         "${secret:credentials}",
				"cryostat.agent.webclient.tls.truststore.cert[3].path": "${secrets.dir}/ca-3.crt",
			},
			secrets: []string{"tls.crt", "tls.key", "ca.crt", "credentials"},
		},
		"jolokia keeps to loopback without TLS": {
			spec: carrier{Preset: "jolokia", Agent: own},
			want: map[string]string{"jolokia.host": absent},
		},
		"jolokia admits only the server with TLS": {
			spec: carrier{Preset: "jolokia", Agent: own}, tls: true,
			want: map[string]string{
				"jolokia.host": "0.0.0.0", "jolokia.useSslClientAuthentication": "true", "jolokia.clientPrincipal": "o=remora-server",
			},
			secrets: []string{"tls.crt", "tls.key", "ca.crt"},
		},
		"opentelemetry needs no server": {
			spec: carrier{Preset: "opentelemetry"},
			want: map[string]string{"otel.exporter.otlp.endpoint": absent, "otel.service.name": absent},
		},
		"custom with no server or port": {
			spec: carrier{Agent: own},
			want: map[string]string{"remora.${agent.name}.server-url": absent, "remora.${agent.name}.callback-url": absent},
		},
		"custom with both": {
			spec: carrier{Agent: v1alpha1.Agent{Image: "agent:1", Port: 9000}, Server: plain},
			want: map[string]string{"remora.${agent.name}.server-url": "${server.url}", "remora.${agent.name}.callback-url": "${callback.url}"},
		},
		"the spec wins over the preset": {
			spec: carrier{Preset: "jolokia", Agent: v1alpha1.Agent{
				Image:         "agent:1",
				Properties:    map[string]string{"jolokia.clientPrincipal": "cn=hawtio", "x": "plain"},
				TLSProperties: map[string]string{"x": "secure"},
			}}, tls: true,
			want:    map[string]string{"jolokia.clientPrincipal": "cn=hawtio", "x": "secure"},
			secrets: []string{"tls.crt", "tls.key", "ca.crt"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := Resolve(&tc.spec, Features{TLS: tc.tls})
			require.NoError(t, err)
			for key, want := range tc.want {
				if want == absent {
					assert.NotContains(t, r.Properties, key)
				} else {
					assert.Equal(t, want, r.Properties[key], key)
				}
			}
			assert.Equal(t, tc.secrets, r.Secrets)
		})
	}
}

func TestResolveExtendsLists(t *testing.T) {
	const key = "otel.resource.attributes"
	r, err := Resolve(&carrier{Preset: "opentelemetry", Agent: v1alpha1.Agent{Properties: map[string]string{key: "team=a"}}}, Features{})
	require.NoError(t, err)
	assert.Regexp(t, `^service\.name=\$\{workload\.name\},\S+,k8s\.pod\.name=\S+,team=a$`, r.Properties[key])
	assert.Equal(t, []string{key}, r.Merge)
	assert.False(t, *r.Live)
}

func TestResolveOverridesFieldsAndSharesNothing(t *testing.T) {
	r, err := Resolve(&carrier{Preset: "cryostat", Agent: v1alpha1.Agent{Port: 1, Live: ptr.To(false)}}, Features{})
	require.NoError(t, err)
	assert.EqualValues(t, 1, r.Port)
	assert.False(t, *r.Live)
	assert.EqualValues(t, 11, r.MinJavaVersion)
	clear(r.Properties)

	r, err = Resolve(&carrier{Preset: "cryostat"}, Features{})
	require.NoError(t, err)
	assert.EqualValues(t, 9977, r.Port)
	assert.NotEmpty(t, r.Properties)
}

func TestResolveRefuses(t *testing.T) {
	plain := v1alpha1.CarrierServer{URL: "http://s"}
	for _, tc := range []struct {
		spec carrier
		want reason.Reason
		text string
	}{
		{carrier{Preset: "cryostats"}, reason.UnknownPreset, "cryostat, custom, datadog, elastic, jmx-exporter, jolokia"},
		{carrier{Preset: "jolokia"}, reason.NoAgentImage, "remora carrier build"},
		{carrier{Preset: "cryostat", Server: plain}, reason.PlainTextServer, "http://s"},
		{carrier{Preset: "opentelemetry", Server: plain}, reason.PlainTextServer, "http://s"},
	} {
		_, err := Resolve(&tc.spec, Features{TLS: true})
		assert.True(t, tc.want.Is(err), "%s: %v", tc.spec.Preset, err)
		assert.ErrorContains(t, err, tc.text)
	}
}

func TestImageFor(t *testing.T) {
	const agent = "quay.io/cryostat/cryostat-agent-init:"
	for name, tc := range map[string]struct {
		preset, own, container string
		noRef                  bool
		images                 []string
		image, version         string
		problem                reason.Reason
	}{
		"no workload":         {preset: "cryostat", noRef: true, image: agent + "0.7.0"},
		"among sidecars":      {preset: "cryostat", images: []string{"nginx:1.27", "quay.io/cryostat/cryostat:4.1.1"}, image: agent + "0.6.1", version: "4.1.1"},
		"port and digest":     {preset: "cryostat", images: []string{"mirror:5000/x:v4.0.2@sha256:00"}, image: agent + "0.5.2", version: "4.0.2"},
		"vendor's build":      {preset: "cryostat", images: []string{"cryostat-rhel9:4.1.0-12"}, image: agent + "0.6.0", version: "4.1.0"},
		"later patch":         {preset: "cryostat", images: []string{"cryostat:4.1.10"}, image: agent + "0.6.1", version: "4.1.10"},
		"moving tag":          {preset: "cryostat", images: []string{"cryostat:4.0"}, image: agent + "0.5.3", version: "4.0"},
		"named container":     {preset: "cryostat", container: "b", images: []string{"x:1.0", "y:4.2.0"}, image: agent + "0.7.0", version: "4.2.0"},
		"own image wins":      {preset: "cryostat", own: "mine:1", images: []string{"cryostat:latest"}, image: "mine:1"},
		"no table":            {preset: "opentelemetry", images: []string{"collector"}, image: Images()["opentelemetry"]},
		"placeholder":         {own: "mine:${server.version}", images: []string{"server:2.3.4"}, image: "mine:2.3.4", version: "2.3.4"},
		"placeholder, no ref": {own: "mine:${server.version}", noRef: true, problem: reason.ServerVersionUnreadable},
		"unknown minor":       {preset: "cryostat", images: []string{"cryostat:4.20.0"}, version: "4.20.0", problem: reason.ServerVersionUnknown},
		"latest":              {preset: "cryostat", images: []string{"cryostat:latest"}, problem: reason.ServerVersionUnreadable},
		"digest only":         {preset: "cryostat", images: []string{"mirror:5000/cryostat@sha256:00"}, problem: reason.ServerVersionUnreadable},
		"no server container": {preset: "cryostat", images: []string{"x:1.0", "y:4.2.0"}, problem: reason.ServerVersionUnreadable},
		"wrong container":     {preset: "cryostat", container: "z", images: []string{"cryostat:4.2.0"}, problem: reason.ServerVersionUnreadable},
		"no image":            {preset: "jolokia", noRef: true, problem: reason.NoAgentImage},
		"unknown preset":      {preset: "x", problem: reason.UnknownPreset},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &v1alpha1.JavaAgentSpec{Preset: tc.preset, Agent: v1alpha1.Agent{Image: tc.own}}
			if !tc.noRef {
				spec.Server.WorkloadRef = &v1alpha1.WorkloadRef{Name: "server", Container: tc.container}
			}
			var containers []corev1.Container
			for i, image := range tc.images {
				containers = append(containers, corev1.Container{Name: string(rune('a' + i)), Image: image})
			}
			image, version, err := ImageFor(spec, containers)
			if tc.problem.Code == "" {
				require.NoError(t, err)
			} else {
				require.True(t, tc.problem.Is(err), "%v", err)
			}
			assert.Equal(t, tc.image, image)
			assert.Equal(t, tc.version, version)
		})
	}
}

func TestEveryPresetStatesItsContract(t *testing.T) {
	for name, p := range presets() {
		assert.NotEmpty(t, p.Agent.Path, name)
		assert.NotNil(t, p.Agent.Memory, name)
		if name != Custom {
			assert.NotZero(t, p.Agent.MinJavaVersion, name)
			assert.NotNil(t, p.Agent.Live, name)
			assert.NotNil(t, p.Agent.ReloadsCertificates, name)
		}
	}
}

func TestLoadRefusesAMisspeltField(t *testing.T) {
	_, err := load(fstest.MapFS{"presets/x.yaml": {Data: []byte("agent: {prot: 1}")}})
	assert.ErrorContains(t, err, `presets/x.yaml`)
	assert.ErrorContains(t, err, `"prot"`)
}

func BenchmarkResolve(b *testing.B) {
	spec := &carrier{Preset: "cryostat", Server: v1alpha1.CarrierServer{URL: "https://s"}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Resolve(spec, Features{TLS: true}); err != nil {
			b.Fatal(err)
		}
	}
}
