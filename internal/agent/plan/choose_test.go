package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/request"
)

// ruled asks by no annotation. The agent "young" has rules, and its second matches.
func ruled() *scene {
	s := newScene("app", "other")
	s.asks, s.pod.Labels = map[string]string{}, map[string]string{"runtime": "java"}
	s.young.Spec.Rules = []v1alpha1.Rule{
		{Name: "not-kafka", Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"kind": "Kafka"}}, Inject: new(false)},
		{Name: "java", Selector: &metav1.LabelSelector{}, Containers: []string{"other"}, TLS: true, Properties: map[string]string{"a": "rule", "b": "rule"}},
	}
	return s
}

func TestRules(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		want   []string
	}{
		"a match":                     {func(*scene) {}, []string{"young"}},
		"the first match counts":      {func(s *scene) { s.pod.Labels["kind"] = "Kafka" }, nil},
		"beside an annotation's":      {func(s *scene) { s.asks[v1alpha1.AnnotationInjectAgent] = "true" }, []string{"old", "young"}},
		"the annotation's own":        {func(s *scene) { s.asks[v1alpha1.AnnotationInjectAgent] = "young" }, []string{"young"}},
		"inject false takes nothing":  {func(s *scene) { s.pod.Labels["kind"], s.asks[v1alpha1.AnnotationInjectAgent] = "Kafka", "young" }, []string{"young"}},
		"false on the owner":          {func(s *scene) { s.asks[v1alpha1.AnnotationInjectAgent] = "false" }, nil},
		"a namespace of the platform": {func(s *scene) { s.pod.Namespace = "openshift-dns" }, nil},
		"a deployer pod":              {func(s *scene) { s.pod.Labels["openshift.io/deployer-pod-for.name"] = "cart-1" }, nil},
		"false behind a nearer name": {func(s *scene) {
			s.asks[v1alpha1.AnnotationInjectAgent], s.pod.Annotations = "false", map[string]string{v1alpha1.AnnotationInjectAgent: "old"}
		}, []string{"old"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := ruled()
			test.change(s)
			var got []string
			for _, agent := range s.plan().Agents {
				got = append(got, agent.Carrier.Name)
			}
			assert.Equal(t, test.want, got)
			assert.Empty(t, s.plan().Refusals)
		})
	}
}

func TestARulesSettingsAreForItsAgentAndYieldToAnnotations(t *testing.T) {
	s := ruled()
	s.asks[v1alpha1.AnnotationInjectAgent], s.asks[v1alpha1.AnnotationProperties] = "old", "b=annotation"
	old, young := s.plan().Agents[0], s.plan().Agents[1]
	assert.Equal(t, []string{"app", "other"}, []string{old.Targets[0].Container, young.Targets[0].Container})
	assert.Equal(t, []bool{false, true}, []bool{old.Request.TLS, young.Request.TLS})
	assert.Equal(t, []bool{false, true}, []bool{old.Request.Blanket(), young.Request.Blanket()})
	assert.Equal(t, map[string]string{"b": "annotation"}, old.Request.Properties)
	assert.Equal(t, map[string]string{"a": "rule", "b": "annotation"}, young.Request.Properties)

	s.asks[v1alpha1.AnnotationContainers], s.asks[v1alpha1.AnnotationInjectTLSCert] = "app", "false"
	young = s.plan().Agents[1]
	assert.Equal(t, "app", young.Targets[0].Container)
	assert.False(t, young.Request.TLS)
}

func TestWhichRevisionAWorkloadGets(t *testing.T) {
	reach := func(s *scene) {
		s.old.Spec.Reach.Through = Place("shop", request.Source{Kind: request.KindDeployment, Name: "cart"})
	}
	for name, test := range map[string]struct {
		change func(*scene)
		want   string
	}{
		"before its step": {func(*scene) {}, "r1"},
		"in its step":     {reach, "r2"},
		"as a canary":     {func(s *scene) { s.asks[v1alpha1.AnnotationRevision] = "latest" }, "r2"},
		"after a conviction": {func(s *scene) {
			reach(s)
			s.old.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/cart", SHA256: "2", Revision: "r2"}}
		}, "r1"},
		"with a halt of the earlier": {func(s *scene) {
			reach(s)
			s.old.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/cart", SHA256: "1", Revision: "r1"}}
		}, "r2"},
		"while a third is unchecked": {func(s *scene) { reach(s); s.old.Spec.Revision.Name = "r3" }, "r1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene("app")
			s.old.Spec.Revision.Name, s.old.Spec.Previous = "r2", &v1alpha1.RevisionSpec{Revision: v1alpha1.Revision{Name: "r1"}}
			checked := func(n string) *v1alpha1.CheckedCarrier {
				return &v1alpha1.CheckedCarrier{SHA256: n, Revision: v1alpha1.Revision{Name: "r" + n}, Agent: &v1alpha1.Agent{Image: "old", Args: "r" + n}}
			}
			s.old.Status.Checked, s.old.Status.Previous = checked("2"), checked("1")
			test.change(s)
			require.Len(t, s.plan().Agents, 1)
			assert.Equal(t, test.want, s.plan().Agents[0].Got.Revision)
			assert.Equal(t, test.want, s.plan().Agents[0].Targets[0].Settings.Args)
		})
	}
}

func TestAPresetsOwnImageMakesNoRevision(t *testing.T) {
	agent := &v1alpha1.JavaAgent{Spec: v1alpha1.JavaAgentSpec{Preset: "opentelemetry"}}
	image, _, err := CarrierImage(agent, nil, images.Set{})
	require.NoError(t, err)
	assert.Equal(t, AgentRevisionName(agent, image, "", ""), AgentRevisionName(agent, image+".1", "", ""))
	assert.NotEqual(t, AgentRevisionName(agent, image, "1", ""), AgentRevisionName(agent, image+".1", "1.1", ""), "a followed server's version does")
}
