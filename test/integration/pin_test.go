package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
)

// The test stands in for a kubelet that reports the digest under another repository.
func TestAnImageIsPinnedIfItsRegistryHasTheDigest(t *testing.T) {
	t.Parallel()
	const image = "example.com/probe:1"
	digest := "@sha256:" + strings.Repeat("0", 64)
	passed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"sha256":"0123"}`}}
	for want, second := range map[string]corev1.ContainerState{
		image + digest: passed,
		image:          {Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}},
	} {
		namespace := shared.NewNamespace(t, "shop")
		create(t, shared, newAgent(namespace))
		states := map[string]corev1.ContainerState{image: passed, image + digest: second}
		carrier := carrierIn(namespace)
		// Like a kubelet, the test reports on every pod, since the operator may make one again.
		await(t, shared, carrier, func(c *assert.CollectT) {
			var pods corev1.PodList
			require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace)))
			for _, pod := range pods.Items {
				state := states[pod.Spec.Containers[0].Image]
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", ImageID: "example.com/other" + digest, State: state}}
				require.NoError(c, shared.Status().Update(t.Context(), &pod))
			}
			require.NotNil(c, carrier.Status.Checked)
		})
		awaitCondition(t, shared, carrier, v1alpha1.ConditionImageChecked, v1alpha1.ConditionImageChecked)
		assert.Equal(t, want, carrier.Status.Checked.Pinned)
	}
}
