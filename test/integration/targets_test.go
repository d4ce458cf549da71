package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

func TestTargetsComeAndGo(t *testing.T) {
	t.Parallel()
	home, listed := newPublisher(t, shared), shared.NewNamespace(t, "listed")
	selected := &corev1.Namespace{ObjectMeta: named("", shared.NewNamespace(t, "selected"))}
	agent := newAgent(home, listed)
	agent.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": home}}
	create(t, shared, agent)
	shared.PassCheck(t, listed, agentName)

	merge(t, shared, selected, fmt.Sprintf(`{"metadata":{"labels":{"team":%q}}}`, home))
	shared.PassCheck(t, selected.Name, agentName)
	await(t, shared, agent, func(c *assert.CollectT) { assert.EqualValues(c, 2, agent.Status.ReadyTargets) })
	assert.EqualValues(t, 2, agent.Status.Targets)
	assert.Equal(t, agent.Generation, agent.Status.ObservedGeneration)
	assert.Empty(t, agent.Finalizers)

	merge(t, shared, selected, `{"metadata":{"labels":{"team":null}}}`)
	awaitGone(t, shared, carrierIn(selected.Name))

	require.NoError(t, shared.Delete(t.Context(), carrierIn(listed)))
	awaitExists(t, shared, carrierIn(listed))

	require.NoError(t, shared.Delete(t.Context(), agent))
	awaitGone(t, shared, carrierIn(listed))
}

func TestBadTargetLeavesTheOthersWorking(t *testing.T) {
	t.Parallel()
	home := newPublisher(t, shared)
	other := &corev1.Namespace{ObjectMeta: named("", home+"-other")}
	agent := newAgent(home, home, other.Name)
	create(t, shared, agent)
	shared.PassCheck(t, home, agentName)
	assert.Contains(t, awaitCondition(t, shared, agent, v1alpha1.ConditionReady, "NamespaceMissing"), other.Name)
	awaitInjected(t, shared, newPod(home, asks), true)

	create(t, shared, other)
	shared.PassCheck(t, other.Name, agentName)
	awaitCondition(t, shared, agent, v1alpha1.ConditionReady, "Ready")

	require.NoError(t, shared.Delete(t.Context(), other))
	awaitCondition(t, shared, agent, v1alpha1.ConditionReady, "NamespaceTerminating")
	awaitGone(t, shared, carrierIn(other.Name))
	awaitInjected(t, shared, newPod(home, asks), true)
}

func TestCarrierOfSomeoneElseIsAClash(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	standalone := carrierIn(namespace)
	standalone.Spec.Agent.Image = "example.com/theirs:1"
	create(t, shared, standalone)
	shared.PassCheck(t, namespace, agentName)
	awaitInjected(t, shared, newPod(namespace, asks), true)

	agent := newAgent(newPublisher(t, shared), namespace)
	create(t, shared, agent)
	assert.Contains(t, awaitCondition(t, shared, agent, v1alpha1.ConditionReady, "Clash"), namespace)
	awaitExists(t, shared, standalone)
	assert.EqualValues(t, 1, standalone.Generation)
}

func TestTLSWithoutCertManagerSaysWhy(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	agent := newAgent(namespace)
	agent.Spec.TLS = &v1alpha1.TLS{}
	create(t, shared, agent)
	shared.PassCheck(t, namespace, agentName)
	awaitCondition(t, shared, agent, v1alpha1.ConditionReady, "Ready")
	assert.Contains(t, fmt.Sprint(agent.Status.Conditions), "cert-manager")
	awaitInjected(t, shared, newPod(namespace, asks), true)
}
