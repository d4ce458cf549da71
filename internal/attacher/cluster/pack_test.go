package cluster

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

func TestACachedPodIsPlannedAsAtAdmission(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", Annotations: map[string]string{v1alpha1.AnnotationInjectAgent: "probe"}}}
	pod.Spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}}
	pod.Spec.Containers = []corev1.Container{{Name: "web"}, {Name: "app", Env: []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: "-Xmx480m"}}}}
	carriers := []v1alpha1.AgentCarrier{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
		Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1", Memory: new(resource.MustParse("64Mi"))}},
		Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{SHA256: "1"}},
	}}

	cached := new(budgets).pack(pod).body.unpack()
	require.Empty(t, cached.Spec.Containers[1].Env)
	planned := plan.Make(cached, cached.Facts, request.Chain{request.SourceOf(request.KindPod, cached)}, carriers, nil)
	require.Len(t, planned.Agents, 1)
	assert.Equal(t, "app", planned.Agents[0].Targets[0].Container, "only its variable shows Java")
	assert.True(t, reason.LowMemory.Is(planned.Agents[0].Unfit), "the heap is in that variable, and the limit is the pod's: %v", planned.Agents[0].Unfit)
}

func TestANamespaceCannotTakeAllTheMemory(t *testing.T) {
	var b budgets
	large := func(namespace string) *corev1.Pod {
		annotations := map[string]string{v1alpha1.AnnotationProperties: strings.Repeat("x", 250<<10)}
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "large", Annotations: annotations}}
	}
	var held []*packedPod
	bytes := 0
	for range 400 {
		held = append(held, b.pack(large("greedy")))
		if body := held[len(held)-1].body; body != nil {
			bytes += len(body.trimmed)
		}
	}
	assert.InDelta(t, namespaceBytes, bytes, 300<<10)
	assert.Equal(t, "large", held[len(held)-1].Name, "a pod with no room is still known")
	assert.NotNil(t, b.pack(large("other")).body)

	clear(held)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return b.pack(large("greedy")).body != nil
	}, time.Minute, 10*time.Millisecond, "pods that are gone give their room back")
}
