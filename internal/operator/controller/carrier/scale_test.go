package carrier

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
)

func TestReplicasAfterTheOperatorStarts(t *testing.T) {
	for name, test := range map[string]struct {
		running         int32
		needed, foreign bool
		values, ahead   int
	}{
		"a needed attacher starts ahead of Helm": {needed: true, values: 1, ahead: 1},
		"another's Deployment is left alone":     {needed: true, foreign: true, values: 1},
		"one that runs lingers":                  {running: 1, values: 1, ahead: 1},
		"one that does not stays down":           {},
	} {
		t.Run(name, func(t *testing.T) {
			carrier := &v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "agent", UID: "1"}}
			attacher := &appsv1.Deployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: carrier.Namespace, Name: names.Carrier(carrier.Name)}, Spec: appsv1.DeploymentSpec{Replicas: &test.running},
			}
			if !test.foreign {
				attacher.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(carrier, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier))}
			}
			h := &hooks{client: fake.NewClientBuilder().WithObjects(attacher).Build()}
			for range 2 {
				values, err := h.replicas(t.Context(), carrier, test.needed)
				require.NoError(t, err)
				assert.Equal(t, test.values, values)
			}
			require.NoError(t, h.client.Get(t.Context(), client.ObjectKeyFromObject(attacher), attacher))
			assert.EqualValues(t, test.ahead, *attacher.Spec.Replicas)
		})
	}
}
