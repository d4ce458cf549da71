package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/report"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

var everyPod = []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}}}

func TestEvictNeedsItsRightAndBadRolloutsAreRefused(t *testing.T) {
	t.Parallel()
	home := shared.NewNamespace(t, "tenant")
	user := "author-" + home
	grant(t, user, home, "*", "remora.dev", "*")
	grant(t, user, home, "create", "", "pods/exec")
	tenant, agent := shared.As(t, user), newAgent(home)
	agent.Spec.Rollout = &v1alpha1.Rollout{}
	awaitVerdict(t, tenant, agent, "")
	agent.Spec.Rollout.Restart = v1alpha1.RestartEvict
	awaitVerdict(t, tenant, agent, "may not create pods/eviction in namespace "+home)
	grant(t, user, home, "create", "", "pods/eviction")
	awaitVerdict(t, tenant, agent, "")

	for _, step := range []string{"0", "101%", "half"} {
		agent.Spec.Rollout.Steps = []intstr.IntOrString{intstr.Parse(step)}
		awaitVerdict(t, tenant, agent, fmt.Sprintf("rollout.steps[0] is %q", step))
	}
	agent.Spec.Rollout, agent.Spec.Rules = nil, append(everyPod, everyPod...)
	awaitVerdict(t, tenant, agent, "the name of an earlier rule")
	agent.Spec.Rules = []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}, Properties: map[string]string{"a": "${secret:credentials}"}}}
	awaitVerdict(t, tenant, agent, "under rule all")
}

func TestANewResourceIsNotObservedAndUnusedTLSIsNoFailure(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	agent := newAgent(namespace)
	create(t, shared, agent)
	assert.EqualValues(t, -1, agent.Status.ObservedGeneration, "Flux waits for this")
	shared.PassCheck(t, namespace, agentName)
	awaitCondition(t, shared, agent, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	assert.Nil(t, meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionTLSReady))
	merge(t, shared, agent, `{"spec":{"rules":[{"name":"all","selector":{},"tls":true}]}}`)
	awaitCondition(t, shared, agent, v1alpha1.ConditionTLSReady, reason.CertManagerMissing.Code)
	awaitEvent(t, shared, namespace, agentName, reason.CertManagerMissing.Code)
}

func TestRulesStayOutOfTheOperatorsNamespace(t *testing.T) {
	t.Parallel()
	shop := shared.NewNamespace(t, "shop")
	agent := newAgent(env.Namespace, env.Namespace, shop)
	agent.Name, agent.Spec.Rules = "ruled", everyPod
	create(t, shared, agent)
	t.Cleanup(func() { _ = shared.Delete(context.Background(), agent) })
	shared.PassCheck(t, shop, agent.Name)
	shared.PassCheck(t, env.Namespace, agent.Name)
	awaitInjected(t, shared, newPod(shop, nil), true)
	own := &v1alpha1.AgentCarrier{ObjectMeta: named(env.Namespace, agent.Name)}
	awaitExists(t, shared, own)
	assert.Empty(t, own.Spec.Rules)
}

func TestADeploymentConfigIsAWorkloadOnceItsAPIExists(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	object := func(text string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		require.NoError(t, u.UnmarshalJSON([]byte(text)))
		return u
	}
	create(t, shared, object(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"deploymentconfigs.apps.openshift.io"},
		"spec":{"group":"apps.openshift.io","scope":"Namespaced","names":{"kind":"DeploymentConfig","plural":"deploymentconfigs"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`))
	config := object(`{"apiVersion":"apps.openshift.io/v1","kind":"DeploymentConfig","metadata":{"name":"cart","namespace":"` + namespace + `"}}`)
	config.SetAnnotations(asks)
	copied := &corev1.ReplicationController{ObjectMeta: named(namespace, "cart-1"), Spec: corev1.ReplicationControllerSpec{Template: new(template())}}
	copied.Annotations = maps.Clone(asks)
	pod := owned(t, config, copied)
	awaitInjected(t, shared, pod, true)
	annotate(t, shared, config, v1alpha1.AnnotationInjectAgent, nil)
	awaitInjected(t, shared, pod, false)
}

func statusOf(t assert.TestingT, out string) (list struct {
	Items  []report.Row
	Counts v1alpha1.PodCounts
}) {
	assert.NoError(t, json.Unmarshal([]byte(out), &list))
	return list
}

func TestStatusAgreesWithTheCountsAndOutlastsTheAgent(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	agent, pods := newAgent(namespace), map[string]*corev1.Pod{}
	for name, status := range map[string]podstatus.Status{
		"current": {State: podstatus.Loaded, SHA256: "0123"}, "old": {State: podstatus.Loaded, SHA256: "old"}, "failed": {State: podstatus.Failed, SHA256: "old"},
		"later": {State: podstatus.NeedsRestart}, "injected": {State: podstatus.Injected},
	} {
		pods[name] = newPod(namespace, map[string]string{podstatus.Key(agentName): status.String()})
		pods[name].Name = name
		create(t, shared, pods[name])
	}
	want := v1alpha1.PodCounts{Loaded: 2, Outdated: 1, Pending: 1, NeedsRestart: 1, Failed: 1}
	await(t, shared, agent, func(c *assert.CollectT) { assert.Equal(c, want, agent.Status.Pods) })
	awaitEvent(t, shared, namespace, agentName, reason.PodsFailed.Code)
	listed := func(flags ...string) (names []string) {
		out, err := remora(t, "status -o json", append(flags, "-n", namespace)...)
		require.NoError(t, err)
		for _, row := range statusOf(t, out).Items {
			names = append(names, row.Pod)
		}
		return names
	}
	out, err := remora(t, "status -o json", "-n", namespace)
	require.NoError(t, err)
	assert.Equal(t, want, statusOf(t, out).Counts)
	assert.Equal(t, []string{"old"}, listed("--outdated"))
	assert.Equal(t, []string{"failed", "later"}, listed("--state", "failed,NeedsRestart"))
	assert.Empty(t, listed("--agent", "other"))
	_, err = remora(t, "status --state Broken", "-n", namespace)
	require.ErrorContains(t, err, `"Broken" is no state`)
	_, err = remora(t, "status", "-n", namespace+"-typo")
	require.ErrorContains(t, err, "does not exist")
	out, err = remora(t, "explain javaagent/"+agentName, "-n", namespace)
	require.NoError(t, err)
	assert.Contains(t, out, "2 loaded (1 outdated), 1 pending, 1 need a restart, 1 failed")

	require.NoError(t, shared.Delete(t.Context(), agent))
	awaitGone(t, shared, carrierIn(namespace))
	outlived := podstatus.Status{State: podstatus.Retained, Containers: map[string]podstatus.Container{"app": {ID: "gone"}}}
	create(t, shared, newPod(namespace, map[string]string{podstatus.Key(agentName): outlived.String()}))
	assert.Equal(t, []string{"current", "injected", "old"}, listed("--state", "Retained"))
}

func TestStatusListsAgentsAfterRemoraIsGone(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	namespace := e.NewNamespace(t, "shop")
	create(t, e, newPod(namespace, map[string]string{podstatus.Key(agentName): podstatus.Status{State: podstatus.Loaded}.String()}))
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	require.NoError(t, e.DeleteAllOf(t.Context(), crd))
	env.Eventually(t, func(c *assert.CollectT) {
		out, err := remoraIn(t, e, "status", "-n", namespace)
		require.NoError(c, err)
		assert.Regexp(c, `(?s)Remora is not installed.* probe .*Retained`, out)
	})
}

func TestExplainTakesAnyOwnerAndSpotsNearMisses(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	pod := newPod(namespace, map[string]string{"remora.io/inject-agent": "true"})
	pod.Labels = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "core.strimzi.io/v1beta2", Kind: "StrimziPodSet", Name: "kafka", UID: "kafka", Controller: new(true)}}
	create(t, shared, pod)
	out, err := remora(t, "explain StrimziPodSet/kafka", "-n", namespace)
	require.NoError(t, err)
	assert.Contains(t, out, "remora.dev/inject-agent is a label on Pod/"+pod.Name)
	assert.Contains(t, out, "remora.io/inject-agent on Pod/"+pod.Name+" is not remora.dev/inject-agent")
	_, err = remora(t, "explain StrimziPodSet/other", "-n", namespace)
	require.ErrorContains(t, err, "no running pod")
}

// TestARolloutKeepsToADisruptionBudget stands in for the controllers and the kubelet. The eviction API is the real one.
func TestARolloutKeepsToADisruptionBudget(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	set, agent := replicaSet(namespace, "cart"), newAgent(namespace)
	set.Spec.Replicas, set.Annotations = new(int32(2)), maps.Clone(asks)
	like := owned(t, set)
	like.Labels = selector().MatchLabels
	set.Status.ObservedGeneration, set.Status.Replicas = set.Generation, 2
	require.NoError(t, shared.Status().Update(t.Context(), set))
	awaitInjected(t, shared, like, true)
	pods := []*corev1.Pod{like.DeepCopy(), like.DeepCopy()}
	for _, pod := range pods {
		create(t, shared, pod)
		annotate(t, shared, pod, podstatus.Key(agentName), podstatus.Status{State: podstatus.Loaded, SHA256: "old"}.String())
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-time.Hour))}}
		require.NoError(t, shared.Status().Update(t.Context(), pod))
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(namespace, "cart"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector()}}
	create(t, shared, budget)
	budget.Status.ObservedGeneration = budget.Generation
	require.NoError(t, shared.Status().Update(t.Context(), budget))

	out, err := remora(t, "restart --dry-run", "-n", namespace)
	require.NoError(t, err)
	assert.Contains(t, out, "pod "+pods[1].Name+" has another revision of its agent (dry run)")
	user := "viewer-" + namespace
	grant(t, user, namespace, "get list", "*", "pods replicasets agentcarriers jvmreports")
	env.Eventually(t, func(c *assert.CollectT) {
		_, err := remora(t, "restart", "-n", namespace, "--as", user)
		assert.ErrorContains(c, err, `cannot create resource "pods/eviction"`)
	})

	merge(t, shared, agent, `{"spec":{"rollout":{"restart":"Evict"}}}`)
	env.Eventually(t, func(c *assert.CollectT) {
		out, _ := remora(t, "rollout status", agentName, "-n", namespace)
		assert.Regexp(c, `ReplicaSet/cart +Blocked +pod .* cannot be evicted: .*disruption budget`, out)
	})
	_, err = remora(t, "rollout undo", agentName, "-n", namespace)
	require.ErrorContains(t, err, "no good one before it")
	require.NoError(t, shared.Delete(t.Context(), budget))
	env.Eventually(t, func(c *assert.CollectT) {
		out, _ := remora(t, "rollout status", agentName, "-n", namespace)
		assert.Regexp(c, `ReplicaSet/cart +Restarting +ReplicaSet cart has 1 pods, and wants 2`, out)
	})
	var left corev1.PodList
	require.NoError(t, shared.List(t.Context(), &left, client.InNamespace(namespace), client.MatchingLabels(like.Labels)))
	assert.Len(t, left.Items, 1)
}
