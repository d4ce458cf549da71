package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/test/env"
)

// awaitVariables waits until a pod like this one gets so many variables, and returns that pod.
func awaitVariables(t *testing.T, e *env.Env, pod *corev1.Pod, fromFile, literal int) (admitted *corev1.Pod) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		admitted = pod.DeepCopy()
		require.NoError(c, e.Create(t.Context(), admitted, client.DryRunAll))
		got := map[bool]int{true: 0, false: 0}
		for _, variable := range admitted.Spec.Containers[0].Env {
			got[variable.ValueFrom != nil]++
		}
		assert.Equal(c, map[bool]int{true: fromFile, false: literal}, got)
	})
	return admitted
}

func TestAnOldNodeEndsVariablesFromAFile(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	e.Operator(t, nil)
	addNode := func(name, version string) *corev1.Node {
		node := &corev1.Node{ObjectMeta: named("", name), Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version}}}
		create(t, e, node)
		return node
	}
	addNode("new", "v1.35.1")
	pod := newPod(readyNamespace(t, e), asks)
	awaitVariables(t, e, pod, 2, 0)
	old := addNode("old", "v1.34.3")
	awaitVariables(t, e, pod, 0, 0)
	require.NoError(t, e.Delete(t.Context(), old))
	awaitVariables(t, e, pod, 2, 0)
}

func TestAPodThatCannotBeReplacedGoesByCurrentFindings(t *testing.T) {
	t.Parallel()
	// The carrier's status says that files work, so this also covers a gate that was turned off since the check.
	e := env.New(t, "EnvFiles=false")
	e.Operator(t, nil)
	namespace := readyNamespace(t, e)
	secret, pod := &corev1.Secret{ObjectMeta: named(namespace, "database")}, newPod(namespace, asks)
	pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name}}}}
	first := pod.DeepCopy()
	create(t, e, secret, first)
	require.Empty(t, first.Spec.Containers[0].Env)
	assert.Contains(t, awaitEvent(t, e, namespace, first.Name, "ImageNotInspected"), jvmopts.JavaOptions)

	// The test stands in for the attacher.
	carrier := carrierIn(namespace)
	awaitExists(t, e, carrier)
	report := look.New(namespace, look.ImagesOwner(carrier))
	look.Put(&report.Status, v1alpha1.ContainerReport{Name: look.ImageKeyIn(first, "app"), Agent: agentName, Lacks: []string{jvmopts.JavaOptions}})
	create(t, e, report)
	awaitVariables(t, e, pod, 0, 1)

	merge(t, e, secret, `{"stringData":{"_JAVA_OPTIONS":"-Xss1m"}}`)
	next := pod.DeepCopy()
	create(t, e, next)
	assert.Empty(t, next.Spec.Containers[0].Env)
}
