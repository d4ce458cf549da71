package tracinginstance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func TestAvailability(t *testing.T) {
	for deployment, want := range map[string]string{
		`{status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}}`: "",
		`{}`: "no available pod",
		`{status: {replicas: 1, availableReplicas: 1}}`:                                                                       "no available pod",
		`{metadata: {generation: 2}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}}`: "no available pod",
		`{status: {conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]}}`:                           "exceeded quota",
	} {
		var d appsv1.Deployment
		require.NoError(t, yaml.UnmarshalStrict([]byte(deployment), &d))
		if err := availability("jaeger", &d); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want, deployment)
		}
	}
}
