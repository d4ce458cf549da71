package install

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/test/tools"
)

// flipped sets each boolean of a chart's values to what it is not.
func flipped(prefix string, values map[string]any) (settings []string) {
	for key, value := range values {
		switch value := value.(type) {
		case bool:
			settings = append(settings, fmt.Sprintf("%s%s=%t", prefix, key, !value))
		case map[string]any:
			settings = append(settings, flipped(prefix+key+".", value)...)
		}
	}
	return settings
}

func TestChartRendersWithEachSwitchFlipped(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(tools.Root(), chart, "values.yaml"))
	require.NoError(t, err)
	var values map[string]any
	require.NoError(t, yaml.Unmarshal(text, &values))
	settings := flipped("", values)
	require.Contains(t, settings, "monitoring.serviceMonitor.enabled=true")
	for _, setting := range settings {
		assert.NotEmpty(t, render(t, "--set="+setting), setting)
		assert.NotEmpty(t, render(t, "--set=watchNamespaces={shop},"+setting), setting)
	}
}

func TestTheAttacherIsMonitoredWithAndWithoutLiveAttach(t *testing.T) {
	type podMonitor struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Endpoints []any                `json:"podMetricsEndpoints"`
		} `json:"spec"`
	}
	for _, setting := range []string{"liveAttach=true", "liveAttach=false", "watchNamespaces={shop}"} {
		spec := get[podMonitor](t, render(t, "--set=monitoring.serviceMonitor.enabled=true,"+setting), "PodMonitor", "remora-attachers").Spec
		assert.Equal(t, map[string]string{"remora.dev/component": "attacher"}, spec.Selector.MatchLabels, setting)
		assert.Len(t, spec.Endpoints, 1, setting)
	}
}
