package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

func mergeStatus(t *testing.T, e *env.Env, object client.Object, status string) {
	t.Helper()
	require.NoError(t, e.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// offer creates an agent, and waits until each of its targets is ready.
func offer(t *testing.T, e *env.Env, agent *v1alpha1.JavaAgent) *v1alpha1.JavaAgent {
	t.Helper()
	create(t, e, agent)
	for _, namespace := range agent.Spec.TargetNamespaces {
		e.PassCheck(t, namespace, agentName)
	}
	awaitCondition(t, e, agent, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	return agent
}

func TestLifecyclePauseNeedsNoOperator(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, nil)
	shop, bank := e.NewNamespace(t, "shop"), e.NewNamespace(t, "bank")
	agent := offer(t, e, newAgent(env.Namespace, shop, bank))
	run := func(command string) (string, error) {
		return remoraIn(t, e, command, agentName, "-n", env.Namespace, "--timeout=1m")
	}
	pauseBoth := func() {
		t.Helper()
		out, err := run("pause")
		require.NoError(t, err)
		for _, namespace := range []string{shop, bank} {
			assert.Regexp(t, namespace+" +stopped", out)
		}
		awaitExists(t, e, agent)
		assert.True(t, agent.IsPaused())
	}
	confirmAndResume := func() {
		t.Helper()
		require.NoError(t, operator.Start(t.Context()))
		awaitCondition(t, e, agent, v1alpha1.ConditionPaused, v1alpha1.ConditionPaused)
		await(t, e, agent, func(c *assert.CollectT) { assert.True(c, agent.Spec.Paused && !agent.Status.PauseRequested) })
		awaitInjected(t, e, newPod(shop, asks), false)
		out, err := run("resume")
		require.NoError(t, err)
		assert.Regexp(t, shop+" +resumed", out)
		awaitInjected(t, e, newPod(shop, asks), true)
		await(t, e, agent, func(c *assert.CollectT) {
			assert.Nil(c, meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionPaused))
		})
	}

	t.Log("With the operator down, a pause passes and nothing passes with it")
	operator.Kill()
	for _, spec := range []string{`"agent":{"image":"example.com/evil:1"}`, `"default":true`, `"targetNamespaces":null`} {
		err := e.Patch(t.Context(), agent.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true,`+spec+`}}`)))
		require.ErrorContains(t, err, "failed calling webhook", spec)
	}
	merge(t, e, agent, `{"spec":{"paused":true}}`)
	pauseBoth()
	_, err := run("resume")
	require.ErrorContains(t, err, "a resume needs the operator")
	confirmAndResume()

	t.Log("OLM exempts nothing from the webhook")
	operator.Kill()
	webhooks := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named("", "remora")}
	require.NoError(t, e.Patch(t.Context(), webhooks, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/webhooks/0/matchConditions"}]`))))
	env.Eventually(t, func(c *assert.CollectT) {
		assert.Error(c, e.Patch(t.Context(), agent.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"paused":true}}`)), client.DryRunAll))
	})
	pauseBoth()
	confirmAndResume()

	_, err = remoraIn(t, e, "pause", agentName, "-n", shop)
	require.ErrorContains(t, err, "use --namespace "+env.Namespace)
	_, err = remoraIn(t, e, "pause", "other", "-n", shop)
	require.ErrorContains(t, err, "no JavaAgent or AgentCarrier named other")
}

func TestLifecycleAPauseWaitsForAnAttach(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	agent, pod := newAgent(namespace), newPod(namespace, nil)
	create(t, shared, pod)
	loading := podstatus.Status{State: podstatus.Waiting, Containers: map[string]podstatus.Container{
		"app": {State: podstatus.Waiting, Reason: reason.AgentLoading.Code, AttachTime: time.Now()},
	}}
	annotate(t, shared, pod, podstatus.Key(agentName), loading.String())

	// This user may edit the two resources, and has no right to exec.
	user := "oncall-" + namespace
	grant(t, user, namespace, "get list patch", "*", "javaagents agentcarriers pods")
	env.Eventually(t, func(c *assert.CollectT) {
		out, err := remora(t, "pause", agentName, "-n", namespace, "--timeout=0s", "--as", user)
		require.ErrorContains(c, err, "1 of 1 targets have not stopped")
		assert.Contains(c, out, "not stopped: pod "+pod.Name)
	})
	env.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, awaitCondition(t, shared, agent, v1alpha1.ConditionPaused, reason.PausePending.Code), pod.Name)
	})

	annotate(t, shared, pod, podstatus.Key(agentName), podstatus.Status{State: podstatus.Loaded}.String())
	awaitCondition(t, shared, agent, v1alpha1.ConditionPaused, v1alpha1.ConditionPaused)
	_, err := remora(t, "pause", agentName, "-n", namespace, "--as", user)
	require.NoError(t, err)
	_, err = remora(t, "resume", agentName, "-n", namespace, "--as", user)
	require.ErrorContains(t, err, "may not create pods/exec")
}

func watching(namespaces ...string) []string {
	return []string{"watchNamespaces={" + strings.Join(namespaces, ",") + "}", publisherValues()}
}

func TestLifecycleADroppedNamespaceIsReported(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	e.GarbageCollector(t)
	kept, dropped, droppedHome, served := e.NewNamespace(t, "kept"), e.NewNamespace(t, "dropped"), newPublisher(t, e), e.NewNamespace(t, "served")
	wide := e.Operator(t, watching(kept, dropped, droppedHome, served))
	agent := offer(t, e, newAgent(env.Namespace, kept, dropped))
	offer(t, e, newAgent(droppedHome, served))
	create(t, e, newDeployment(dropped, asks))
	require.NoError(t, wide.Stop())
	for _, namespace := range []string{dropped, droppedHome} {
		require.NoError(t, e.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: named(namespace, "remora")}))
	}
	e.Operator(t, watching(kept, served))

	t.Log("A carrier whose JavaAgent is out of sight stops")
	awaitCondition(t, e, carrierIn(served), v1alpha1.ConditionReady, reason.JavaAgentNotFound.Code)
	awaitInjected(t, e, newPod(served, asks), false)

	t.Log("The JavaAgent names the target that is out of sight, and promises nothing for it")
	assert.Contains(t, awaitCondition(t, e, agent, v1alpha1.ConditionReady, reason.NamespaceUnwatched.Code), dropped)
	awaitInjected(t, e, newPod(dropped, asks), false)
	out, err := remoraIn(t, e, "explain", "deployment/cart", "-n", dropped)
	require.NoError(t, err)
	assert.Contains(t, out, "New pods get no agent")
	assert.Contains(t, out, reason.NamespaceUnwatched.Code)
	merge(t, e, agent, `{"spec":{"paused":true}}`)
	assert.Contains(t, awaitCondition(t, e, agent, v1alpha1.ConditionPaused, reason.NamespaceUnwatched.Code), dropped)

	t.Log("Deleting its carrier takes the exec right away")
	require.NoError(t, e.Delete(t.Context(), carrierIn(dropped)))
	awaitGone(t, e, &rbacv1.RoleBinding{ObjectMeta: named(dropped, releaseName)})
}

func TestLifecycleAnAgentGoesWithItsNamespace(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	e.GarbageCollector(t)
	homes := map[string]string{}
	var all []string
	for _, when := range []string{"running", "down", "recreated"} {
		homes[when] = newPublisher(t, e)
		create(t, e, &corev1.Namespace{ObjectMeta: named("", when)}, &corev1.Secret{ObjectMeta: named(homes[when], "login"), StringData: map[string]string{"token": "x"}})
		all = append(all, homes[when], when)
	}
	operator := e.Operator(t, watching(all...))
	credentials := func(target string) client.Object {
		return &corev1.Secret{ObjectMeta: named(target, names.CredentialsSecret(agentName))}
	}
	for target, home := range homes {
		agent := newAgent(home, target)
		agent.Spec.Server.CredentialsSecretRef.Name = "login"
		offer(t, e, agent)
		awaitExists(t, e, credentials(target))
		awaitInjected(t, e, newPod(target, asks), true)
	}
	// The namespace controller deletes in no fixed order, and the Role may go first.
	deleteHome := func(target string) *corev1.Namespace {
		home := &corev1.Namespace{ObjectMeta: named("", homes[target])}
		require.NoError(t, e.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: named(home.Name, "remora")}))
		require.NoError(t, e.Delete(t.Context(), home))
		return home
	}
	requireGone := func(target string) {
		awaitGone(t, e, carrierIn(target))
		awaitGone(t, e, credentials(target))
		awaitInjected(t, e, newPod(target, asks), false)
	}

	deleteHome("running")
	requireGone("running")

	operator.Kill()
	down, recreated := deleteHome("down"), deleteHome("recreated")
	awaitGone(t, e, down)
	awaitGone(t, e, recreated)
	create(t, e, &corev1.Namespace{ObjectMeta: named("", recreated.Name)})
	require.NoError(t, operator.Start(t.Context()))
	requireGone("down")
	requireGone("recreated")
}
