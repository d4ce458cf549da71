package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
)

// scene is a Deployment's pod that asks for the oldest of two agents, which is "old".
type scene struct {
	pod        *corev1.Pod
	asks       map[string]string
	young, old *v1alpha1.AgentCarrier
	carriers   []v1alpha1.AgentCarrier
}

func newScene(containers ...string) *scene {
	s := &scene{pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}, asks: map[string]string{v1alpha1.AnnotationInjectAgent: "true"}}
	for _, name := range containers {
		s.pod.Spec.Containers = append(s.pod.Spec.Containers, corev1.Container{Name: name})
	}
	for i, name := range []string{"young", "old"} {
		s.carriers = append(s.carriers, v1alpha1.AgentCarrier{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.NewTime(time.Unix(int64(9-i), 0))},
			Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: name}},
			Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{SHA256: "1"}},
		})
	}
	s.young, s.old = &s.carriers[0], &s.carriers[1]
	return s
}

func (s *scene) plan() Plan {
	return Make(s.pod, look.FactsOf(s.pod), request.Chain{request.SourceOf(request.KindPod, s.pod), {Kind: request.KindDeployment, Name: "cart", Annotations: s.asks}}, s.carriers, nil)
}

func TestRefusals(t *testing.T) {
	halt := func(s *scene) { s.old.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/cart", SHA256: "1"}} }
	listen := func(s *scene, portName string) {
		s.old.Spec.Agent.Port = 8080
		s.pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: portName, ContainerPort: 8080}}
	}
	for name, test := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"none":                       {func(*scene) {}, ""},
		"paused":                     {func(s *scene) { s.old.Spec.Paused = true }, "Paused"},
		"unchecked":                  {func(s *scene) { s.old.Status.Checked = nil }, "CarrierNotChecked"},
		"damaged":                    {func(s *scene) { s.old.Damage.Spec = "a quantity" }, "InvalidSpec"},
		"a secret in the annotation": {func(s *scene) { s.asks[v1alpha1.AnnotationProperties] = "a=${secret:credentials}" }, "BadSetting"},
		"a secret in two halves": {func(s *scene) {
			s.pod.Spec.Containers[0].Name, s.asks[v1alpha1.AnnotationProperties] = "secret", "a=${${container.name}:credentials}"
		}, "BadSetting"},
		"placeholders that multiply": {func(s *scene) {
			s.old.Spec.Server.URL, s.asks[v1alpha1.AnnotationProperties] = "http://"+strings.Repeat("a", 20_000), "a="+strings.Repeat("${server.url}", 4000)
		}, "BadSetting"},
		"Cryostat over https with no certificate": {func(s *scene) { s.old.Spec.Preset, s.old.Spec.Server.URL = "cryostat", "https://s" }, "TLSRequired"},
		"Cryostat with TLS settings of its own": {func(s *scene) {
			s.old.Spec.Preset, s.old.Spec.Server.URL, s.asks[v1alpha1.AnnotationProperties] = "cryostat", "https://s", "cryostat.agent.webclient.tls.truststore.path=/a"
		}, ""},
		"TLS for an agent that has none": {func(s *scene) { s.old.Spec.Preset, s.asks[v1alpha1.AnnotationInjectTLSCert] = "jmx-exporter", "true" }, "TLSUnsupported"},
		"no carriers":                    {func(s *scene) { s.carriers = nil }, "UnknownAgent"},
		"halted":                         {halt, "Halted"},
		"resumed":                        {func(s *scene) { halt(s); s.asks[v1alpha1.AnnotationResume] = "1" }, ""},
		"halted for old JAR":             {func(s *scene) { halt(s); s.old.Status.Checked.SHA256 = "2" }, ""},
		"windows by selector":            {func(s *scene) { s.pod.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "windows"} }, "WindowsPod"},
		"only a sidecar":                 {func(s *scene) { s.pod.Spec.Containers[0].Name = "istio-proxy" }, "UnknownContainer"},
		"the app's port":                 {func(s *scene) { listen(s, "http") }, "PortClash"},
		"the agent's port":               {func(s *scene) { listen(s, "agent") }, ""},
		"no port to name":                {func(s *scene) { s.old.Spec.Agent.Args = "${callback.url}" }, "BadSetting"},
		"mistyped":                       {func(s *scene) { s.asks[v1alpha1.AnnotationProperties] = "a=${pod.nme}" }, "BadSetting"},
		"a slip in agent.port":           {func(s *scene) { s.old.Spec.Agent.Args = "${agent.prot}" }, "BadSetting"},
		"a slip in work.dir":             {func(s *scene) { s.old.Spec.Agent.Args = "${wrk.dir}" }, "BadSetting"},
		"the agent's own placeholder":    {func(s *scene) { s.old.Spec.Agent.Args = "${agent.service_name} ${AGENT_PORT} ${agent.id}" }, ""},
		"too large":                      {func(s *scene) { s.old.Spec.Agent.Args = string(make([]byte, maxSettingsBytes+1)) }, "BadSetting"},
		"options in env":                 {func(s *scene) { s.old.Spec.Agent.Env = []corev1.EnvVar{{Name: "_JAVA_OPTIONS"}} }, "InvalidSpec"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene("app")
			test.change(s)
			p := s.plan()
			if test.want == "" {
				assert.Empty(t, p.Refusals)
				require.Len(t, p.Agents, 1)
				assert.Equal(t, "old", p.Agents[0].Carrier.Name)
				return
			}
			assert.Empty(t, p.Agents)
			require.Len(t, p.Refusals, 1)
			assert.Equal(t, test.want, p.Refusals[0].Code)
		})
	}
}

func TestDefaultContainer(t *testing.T) {
	s := newScene("linkerd-proxy", "logs", "app")
	for annotation, want := range map[string]string{"": "logs", "app": "app", "linkerd-proxy": "logs", "gone": "logs"} {
		s.pod.Annotations = map[string]string{request.AnnotationDefaultContainer: annotation}
		assert.Equal(t, want, DefaultContainer(s.pod), annotation)
	}
}

func TestOneUnknownNameLeavesTheOthers(t *testing.T) {
	s := newScene("app")
	s.asks[v1alpha1.AnnotationInjectAgent] = "young,typo,old"
	p := s.plan()
	require.Len(t, p.Agents, 2)
	assert.Equal(t, "young", p.Agents[0].Carrier.Name, "agents load in the order given")
	require.Len(t, p.Refusals, 1)
	assert.Contains(t, p.Refusals[0].Detail, `"typo", and namespace shop has only old, young`)
}

func TestSettingsAndPorts(t *testing.T) {
	s := newScene("a", "b")
	s.asks = map[string]string{
		v1alpha1.AnnotationInjectAgent: "old,young", v1alpha1.AnnotationContainers: "a,b",
		v1alpha1.AnnotationPort: "7000", v1alpha1.AnnotationProperties: "level=debug",
	}
	s.old.Spec.Server.URL = "https://server"
	s.old.Spec.Agent.Args = "${server.url} ${callback.url} ${workload.name}.${pod.namespace}/${container.name} ${pod.name} ${their.own}"
	s.old.Spec.Agent.Properties = map[string]string{"level": "info"}
	s.young.Spec.Agent.Port = 9000

	p := s.plan()
	require.Len(t, p.Agents, 2)
	second := p.Agents[0].Targets[1].Settings
	assert.Equal(t, "https://server http://${pod.host}:7001 cart.shop/b ${pod.name} ${their.own}", second.Args)
	assert.Equal(t, "debug", second.Properties["level"])
	assert.EqualValues(t, 9000, p.Agents[1].Targets[0].Port)

	s.asks[v1alpha1.AnnotationInjectTLSCert] = "true"
	assert.Contains(t, s.plan().Agents[0].Targets[0].Settings.Args, "https://${pod.dashedIP}.remora-agent-old.shop.svc:7000")
}

func TestNotLive(t *testing.T) {
	assert.Nil(t, newScene("app").plan().Agents[0].NotLive)
	for want, change := range map[string]func(*scene){
		"attach-mode is startup": func(s *scene) { s.asks[v1alpha1.AnnotationAttachMode] = "startup" },
		"does not support":       func(s *scene) { s.old.Spec.Preset = "opentelemetry" },
		"no Agent-Class":         func(s *scene) { s.old.Status.Checked.NoAgentClass = true },
	} {
		s := newScene("app")
		change(s)
		assert.ErrorContains(t, s.plan().Agents[0].NotLive, want)
	}
}
