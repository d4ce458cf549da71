package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
)

type file = v1alpha1.AgentFile

func TestBadFilesAreRefused(t *testing.T) {
	ref := &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "rules.yaml"}
	var many []file
	for i := range maxImageFiles + 1 {
		many = append(many, file{Path: fmt.Sprint(i), Image: "a", From: "/a"})
	}
	for want, agents := range map[string][]v1alpha1.Agent{
		"stays inside":               {{Files: []file{{Path: "../a"}}}, {Files: []file{{Path: "/a"}}}, {Files: []file{{Path: "a/../b"}}}, {Files: []file{{Path: "."}}}},
		"an earlier file":            {{Files: []file{{Path: "a"}, {Path: "a"}}}, {Files: []file{{Path: "a/b"}, {Path: "a"}}}},
		"more than one of":           {{Files: []file{{Path: "a", Content: "x", ConfigMapRef: ref}}}, {Files: []file{{Path: "a", Content: "x", Image: "a", From: "/a"}}}},
		"absolute path in from":      {{Files: []file{{Path: "a", Image: "a"}}}, {Files: []file{{Path: "a", From: "/a"}}}},
		"a ConfigMap's name":         {{Files: []file{{Path: "a", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "a/b", Key: "c"}}}}},
		"of 8 from images":           {{Files: many}},
		"which is no placeholder":    {{Files: []file{{Path: "a", Content: "${pod.nme}"}}}},
		"over the limit of 64 KiB":   {{Files: []file{{Path: "a", Content: strings.Repeat("x", maxSettingsBytes)}}}},
		"absolute directory below /": {{Dir: "/"}, {Dir: "/a/.."}, {Dir: "a"}},
	} {
		for _, agent := range agents {
			agent.Image = "probe"
			assert.ErrorContains(t, ValidateAgent(&v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: v1alpha1.JavaAgentSpec{Agent: agent}}), want)
		}
	}
	alone := newScene().old
	alone.Spec.Agent.Files = []file{{Path: "a", ConfigMapRef: ref}}
	assert.ErrorContains(t, ValidateCarrier(alone), "only a JavaAgent")
	problem := CheckText(&alone.Spec, alone.Spec.Agent.Files[0], "${pod.made-up-4711}")
	require.NotNil(t, problem)
	assert.NotContains(t, problem.Detail, "4711")
}

func TestFilesInThePlan(t *testing.T) {
	s := newScene("app")
	fromConfigMap := file{Path: "b", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "b"}}
	s.old.Spec.Preset = "jmx-exporter"
	s.old.Spec.Agent.Files = []file{{Path: "rules.yaml", Content: "${workload.name} ${agent.dir} $1"}, fromConfigMap, {Path: "c", Image: "a", From: "/c"}}
	agent := s.plan().Agents[0].Targets[0].Settings
	assert.Equal(t, []settings.TextFile{{Path: "rules.yaml", Text: "cart ${agent.dir} $1"}, {Path: "b", Key: TextKey(fromConfigMap)}}, agent.Files)
	assert.Equal(t, "9404", agent.Values["agent.port"])
	for _, name := range placeholders {
		_, known := facts{carrier: s.old}.value(name)
		assert.True(t, known, name)
	}
}

func TestResourceAttributesFromAnnotations(t *testing.T) {
	s := newScene("app")
	s.old.Spec.Preset = "opentelemetry"
	s.pod.Annotations = map[string]string{"resource.opentelemetry.io/service.name": "checkout", "resource.opentelemetry.io/team": "a, b=${secret:c}"}
	list := s.plan().Agents[0].Targets[0].Settings.Properties["otel.resource.attributes"]
	assert.True(t, strings.HasPrefix(list, "service.name=checkout,team=a%2C%20b%3D%24%7Bsecret%3Ac%7D,service.instance.id="), list)
	assert.Equal(t, 1, strings.Count(list, "service.name="))
}
