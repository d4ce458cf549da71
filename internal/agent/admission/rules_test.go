package admission

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/settings"
)

func TestRulesWithDifferentSettingsShareAPod(t *testing.T) {
	s := newScene()
	s.asks, s.pod.Spec.Containers = nil, append(s.pod.Spec.Containers, corev1.Container{Name: "other", Image: "cart:1"})
	s.carrier.Spec.Rules = []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}}}
	for name, rule := range map[string]v1alpha1.Rule{"second": {Containers: []string{"other"}, TLS: true}, "files": {AttachMode: "mount"}, "later": {AttachMode: "live"}} {
		carrier := s.carrier.DeepCopy()
		rule.Name, rule.Selector = "all", &metav1.LabelSelector{}
		carrier.Name, carrier.Spec.Rules = name, []v1alpha1.Rule{rule}
		s.others = append(s.others, *carrier)
	}
	pod, out := s.admit(t)
	require.Empty(t, out.Problems)

	install := look.Container(pod, patch.InstallContainer)
	var all settings.Pod
	require.NoError(t, json.Unmarshal([]byte(install.Env[len(install.Env)-1].Value), &all))
	launched := func(container string) (names []string) {
		for _, agent := range slices.DeleteFunc(all.Containers[container], func(agent settings.Agent) bool { return agent.FilesOnly }) {
			names = append(names, agent.Name)
		}
		return names
	}
	assert.Equal(t, []string{"probe"}, launched("app"))
	assert.Equal(t, []string{"second"}, launched("other"))
	statuses := podstatus.All(pod.Annotations)
	assert.Equal(t, podstatus.Mounted, statuses["files"].State)
	assert.Equal(t, []string{"other"}, statuses["second"].Only)
	assert.NotContains(t, statuses, "later")
	assert.False(t, patch.HasSwitch(pod, "files"))
	hasKey := func(m corev1.VolumeMount) bool { return m.MountPath == settings.SecretsDir("second") }
	assert.True(t, slices.ContainsFunc(look.Container(pod, "other").VolumeMounts, hasKey))
	assert.False(t, slices.ContainsFunc(look.Container(pod, "app").VolumeMounts, hasKey))
}
