package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

func TestNextDefault(t *testing.T) {
	type agent = v1alpha1.DefaultAgent
	// Names are oldest first. A JavaAgent with ! has spec.default, and a carrier with ? is older than records.
	for name, test := range map[string]struct {
		recorded         *agent
		carriers, agents string
		want             *agent
	}{
		"nothing on offer":                {},
		"a namespace that joins later":    {carriers: "a z", agents: "z a", want: &agent{Name: "z", Namespace: "ops"}},
		"before the oldest's carrier":     {carriers: "a", agents: "z a", want: &agent{Name: "z", Namespace: "ops"}},
		"an upgrade":                      {carriers: "a? z?", agents: "z a", want: &agent{Name: "a", Namespace: "ops"}},
		"a claim from the start":          {carriers: "a z", agents: "a z!", want: &agent{Name: "z", Namespace: "ops"}},
		"the default is gone":             {recorded: &agent{Name: "z", Namespace: "ops"}, carriers: "a", agents: "a", want: &agent{Name: "z", Namespace: "ops"}},
		"a claim moves it":                {recorded: &agent{Name: "z", Namespace: "ops"}, carriers: "z a", agents: "z a!", want: &agent{Name: "a", Namespace: "ops", Serial: 1}},
		"an older agent's later claim":    {recorded: &agent{Name: "a", Namespace: "ops"}, carriers: "z a", agents: "z! a!", want: &agent{Name: "a", Namespace: "ops"}},
		"a namesake of another namespace": {recorded: &agent{Name: "a", Namespace: "dev"}, carriers: "a", agents: "a", want: &agent{Name: "a", Namespace: "dev"}},
	} {
		var carriers []v1alpha1.AgentCarrier
		for i, word := range strings.Fields(test.carriers) {
			carrier := v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{
				Name: word[:1], CreationTimestamp: metav1.NewTime(time.Unix(int64(100+i), 0)), Labels: map[string]string{v1alpha1.LabelAgentNamespace: "ops"},
			}}
			carrier.Status.ObservedGeneration = int64(strings.Count(word, "?"))
			carriers = append(carriers, carrier)
		}
		var agents []*v1alpha1.JavaAgent
		for i, word := range strings.Fields(test.agents) {
			agents = append(agents, &v1alpha1.JavaAgent{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: word[:1], CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0))},
				Spec:       v1alpha1.JavaAgentSpec{Default: strings.HasSuffix(word, "!")},
			})
		}
		assert.Equal(t, test.want, NextDefault(test.recorded, carriers, agents), name)
	}
}

func TestTrueFollowsTheNewestCopyOfTheRecord(t *testing.T) {
	s := newScene("app")
	s.old.Status.Default, s.young.Status.Default = &v1alpha1.DefaultAgent{Name: "old"}, &v1alpha1.DefaultAgent{Name: "young", Serial: 1}
	assert.Equal(t, "young", s.plan().Agents[0].Carrier.Name)

	s.young.Status.Default.Namespace = "elsewhere"
	assert.Empty(t, s.plan().Agents)
	assert.ErrorContains(t, s.plan().Refusals[0], "only old, young")
}
