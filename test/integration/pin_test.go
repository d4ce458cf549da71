package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/env"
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
		report := func(image string, state corev1.ContainerState) {
			env.Eventually(t, func(c *assert.CollectT) {
				var pods corev1.PodList
				require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace)))
				i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image == image })
				require.GreaterOrEqual(c, i, 0)
				pods.Items[i].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", ImageID: "example.com/other" + digest, State: state}}
				require.NoError(c, shared.Status().Update(t.Context(), &pods.Items[i]))
			})
		}
		report(image, passed)
		report(image+digest, second)
		carrier := carrierIn(namespace)
		awaitCondition(t, shared, carrier, v1alpha1.ConditionImageChecked, v1alpha1.ConditionImageChecked)
		assert.Equal(t, want, carrier.Status.Checked.Pinned)
	}
}
