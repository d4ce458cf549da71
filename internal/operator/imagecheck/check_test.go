package imagecheck

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

func TestAPodThatIsBeingDeletedGivesNoResult(t *testing.T) {
	carrier := &v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe", UID: "1"}}
	wanted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "check"}}
	stored := wanted.DeepCopy()
	stored.Finalizers = []string{"example.com/slow-kubelet"}
	stored.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(carrier, v1alpha1.GroupVersion.WithKind(v1alpha1.KindAgentCarrier))}
	stopped := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2}}
	stored.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: checkContainer, State: stopped}}
	run := &Run{carrier: carrier}
	run.Client = fake.NewClientBuilder().WithObjects(stored).Build()
	stillChecking := func() bool {
		pod := wanted.DeepCopy()
		require.NoError(t, run.ensure(t.Context(), pod))
		_, problem := checkResult(pod, v1alpha1.CheckedCarrier{})
		return reason.Checking.Is(problem)
	}

	assert.False(t, stillChecking(), "a container that fails by itself fails the check")
	require.NoError(t, run.Client.Delete(t.Context(), stored))
	assert.True(t, stillChecking())
}
