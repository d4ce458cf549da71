package patch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"
)

func TestInitContainersAskForLittle(t *testing.T) {
	const burstable, fixed = "{requests: {cpu: 1, memory: 1Gi}, limits: {memory: 2Gi}}", "{limits: {cpu: 4, memory: 2Gi}}"
	for name, test := range map[string]struct{ app, limits, want string }{
		"BestEffort":       {"{}", "", "{}"},
		"Burstable":        {burstable, "", "{requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 2Gi}}"},
		"Guaranteed":       {fixed, "", "{requests: {cpu: 200m, memory: 64Mi}, limits: {cpu: 200m, memory: 64Mi}}"},
		"a smaller app":    {"{requests: {cpu: 1m, nvidia.com/gpu: 1}}", "", "{requests: {cpu: 1m}}"},
		"a minimum":        {burstable, "min: {cpu: 500m}", "{requests: {cpu: 500m, memory: 16Mi}, limits: {memory: 2Gi}}"},
		"a ratio":          {burstable, "maxLimitRequestRatio: {memory: 4}", "{requests: {cpu: 10m, memory: 512Mi}, limits: {memory: 2Gi}}"},
		"both, Guaranteed": {fixed, "min: {memory: 1Gi}, maxLimitRequestRatio: {cpu: 1}", "{requests: {cpu: 200m, memory: 1Gi}, limits: {cpu: 200m, memory: 1Gi}}"},
	} {
		var app, want corev1.ResourceRequirements
		var limits corev1.LimitRange
		require.NoError(t, yaml.Unmarshal([]byte(test.app), &app))
		require.NoError(t, yaml.Unmarshal([]byte(test.want), &want))
		require.NoError(t, yaml.Unmarshal([]byte("spec: {limits: [{type: Container, "+test.limits+"}]}"), &limits))
		got := resourcesBeside(app, []corev1.LimitRange{limits})
		assert.True(t, equality.Semantic.DeepEqual(want, got), "%s: %v", name, got)
	}
}
