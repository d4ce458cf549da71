package imagecheck

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestResourcesFitTheLimitRanges(t *testing.T) {
	for limits, want := range map[string]string{
		"": "10m 250m 16Mi 128Mi",
		"{type: Container, max: {cpu: 100m, memory: 64Mi}}":                                "10m 100m 16Mi 64Mi",
		"{type: Container, min: {cpu: 500m, memory: 64Mi}}":                                "500m 500m 64Mi 128Mi",
		"{type: Container, maxLimitRequestRatio: {cpu: 10, memory: 1}}":                    "25m 250m 128Mi 128Mi",
		"{type: Pod, max: {cpu: 300m}, min: {memory: 100Mi}}":                              "10m 150m 50Mi 128Mi",
		"{type: PersistentVolumeClaim, min: {storage: 1Gi}}":                               "10m 250m 16Mi 128Mi",
		"{type: Container, max: {cpu: 200m}}, {type: Pod, maxLimitRequestRatio: {cpu: 3}}": "67m 200m 16Mi 128Mi",
	} {
		var ranges corev1.LimitRange
		require.NoError(t, yaml.UnmarshalStrict([]byte("spec: {limits: ["+limits+"]}"), &ranges))
		got := resourcesWithin([]corev1.LimitRange{ranges}, 2)
		assert.Equal(t, want, fmt.Sprint(got.Requests.Cpu(), got.Limits.Cpu(), got.Requests.Memory(), got.Limits.Memory()), limits)
	}
}
