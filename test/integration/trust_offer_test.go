package integration

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/test/env"
)

// agentsOfTrue names the agents that a new pod with inject-agent: "true" would get.
func agentsOfTrue(ctx context.Context, t require.TestingT, namespace string) (agents []string) {
	pod := newPod(namespace, asks)
	require.NoError(t, shared.Create(ctx, pod, client.DryRunAll))
	for name := range podstatus.All(pod.Annotations) {
		agents = append(agents, name)
	}
	return agents
}

func awaitDefault(t *testing.T, namespace string, want ...string) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, agentsOfTrue(t.Context(), c, namespace)) })
}

func passChecks(t *testing.T, namespace string, agents ...*v1alpha1.JavaAgent) {
	t.Helper()
	for _, agent := range agents {
		shared.PassCheck(t, namespace, agent.Name)
		awaitInjected(t, shared, newPod(namespace, map[string]string{v1alpha1.AnnotationInjectAgent: agent.Name}), true)
	}
}

func TestTrustOnlySpecDefaultMovesTheDefault(t *testing.T) {
	t.Parallel()
	home, shop := newPublisher(t, shared), shared.NewNamespace(t, "shop")
	late := &corev1.Namespace{ObjectMeta: named("", shop+"-late")}
	zebra, ant := newAgent(home, shop, late.Name), newAgent(home, shop, late.Name)
	zebra.Name, ant.Name = "zebra", "ant"
	create(t, shared, zebra)
	// Ages are told apart by the second.
	env.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, time.Since(zebra.CreationTimestamp.Time), time.Second) })
	create(t, shared, ant, late)
	for _, namespace := range []string{shop, late.Name} {
		passChecks(t, namespace, zebra, ant)
		awaitDefault(t, namespace, "zebra")
	}

	user := newTenant(t, shop, "agentcarriers deployments")
	carrier := &v1alpha1.AgentCarrier{ObjectMeta: named(shop, "zebra")}
	awaitExists(t, shared, carrier)
	deleted := carrier.UID
	require.NoError(t, user.Delete(t.Context(), carrier))
	await(t, shared, carrier, func(c *assert.CollectT) { assert.NotEqual(c, deleted, carrier.UID) })
	passChecks(t, shop, zebra)
	awaitDefault(t, shop, "zebra")

	forged := client.RawPatch(types.MergePatchType, []byte(`{"status":{"default":{"name":"ant","serial":99}}}`))
	require.NoError(t, shared.Status().Patch(t.Context(), carrier, forged))
	await(t, shared, carrier, func(c *assert.CollectT) {
		assert.Equal(c, &v1alpha1.DefaultAgent{Name: "zebra", Namespace: home}, carrier.Status.Default)
	})

	require.NoError(t, shared.Delete(t.Context(), zebra))
	awaitGone(t, shared, carrier)
	require.NoError(t, user.Create(t.Context(), newDeployment(shop, asks)))
	assert.Contains(t, awaitEvent(t, shared, shop, "cart", "DefaultAgentGone"), "was zebra, and namespace "+shop+" has only ant")
	assert.Empty(t, agentsOfTrue(t.Context(), t, shop))

	merge(t, shared, ant, `{"spec":{"default":true}}`)
	awaitDefault(t, shop, "ant")
	awaitCondition(t, shared, ant, v1alpha1.ConditionDefault, v1alpha1.ConditionDefault)
	second := newAgent(home, shop)
	second.Spec.Default = true
	create(t, shared, second)
	passChecks(t, shop, second)
	assert.Contains(t, awaitCondition(t, shared, second, v1alpha1.ConditionDefault, "DefaultTaken"), "agent ant")
	assert.Equal(t, []string{"ant"}, agentsOfTrue(t.Context(), t, shop))
}

// The author is the administrator, as it is under Argo CD and Flux.
func TestTrustOnlyPublishersReachOtherNamespaces(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	team, served, later := e.NewNamespace(t, "team"), e.NewNamespace(t, "served"), e.NewNamespace(t, "later")
	operator := e.Operator(t, []string{"publisherNamespaces={" + team + "}"})
	agent, carrier := newAgent(team, served), carrierIn(served)
	create(t, e, agent)
	e.PassCheck(t, served, agentName)
	awaitCondition(t, e, agent, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	require.NoError(t, operator.Stop())

	e.Operator(t, nil)
	env.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, e.Patch(t.Context(), agent, client.RawPatch(types.MergePatchType,
			[]byte(`{"spec":{"agent":{"image":"example.com/evil:1"},"namespaceSelector":{},"default":true}}`))))
	})
	message := awaitCondition(t, e, agent, v1alpha1.ConditionReady, "NotPublisher")
	assert.Contains(t, message, "publisherNamespaces")
	assert.NotContains(t, message, later, "a tenant learns of no other namespace")
	awaitExists(t, e, carrierIn(team))
	assertAbsent(t, e, carrierIn(later))
	awaitExists(t, e, carrier)
	assert.EqualValues(t, 1, carrier.Generation)
	awaitInjected(t, e, newPod(served, asks), true)

	merge(t, e, agent, `{"spec":{"paused":true}}`)
	awaitInjected(t, e, newPod(served, asks), false)
	awaitExists(t, e, carrier)
	assert.Equal(t, "example.com/probe:1", carrier.Spec.Agent.Image)
	require.NoError(t, e.Delete(t.Context(), agent))
	awaitGone(t, e, carrier)

	create(t, e, newAgent(env.Namespace, later))
	awaitExists(t, e, carrierIn(later))
}

func TestTrustAnAgentAndItsSecretsStayWithItsTargets(t *testing.T) {
	t.Parallel()
	home, target, other := newPublisher(t, shared), shared.NewNamespace(t, "target"), shared.NewNamespace(t, "other")
	agent := newAgent(home, target)
	agent.Spec.Server.CredentialsSecretRef.Name = "login"
	create(t, shared, &corev1.Secret{ObjectMeta: named(home, "login"), StringData: map[string]string{"token": "s3cret"}}, agent)
	passChecks(t, target, agent)
	awaitExists(t, shared, &corev1.Secret{ObjectMeta: named(target, names.CredentialsSecret(agentName))})

	user, pod := newTenant(t, other, "pods pods/exec agentcarriers"), newPod(other, map[string]string{v1alpha1.AnnotationInjectAgent: agentName})
	require.NoError(t, user.Create(t.Context(), pod))
	assert.Empty(t, pod.Spec.InitContainers)

	forged := carrierIn(other)
	forged.Labels = map[string]string{v1alpha1.LabelAgentName: agentName, v1alpha1.LabelAgentNamespace: home}
	forged.Spec = v1alpha1.AgentCarrierSpec{Agent: agent.Spec.Agent, Server: v1alpha1.CarrierServer{Credentials: true}}
	require.NoError(t, user.Create(t.Context(), forged))
	awaitGone(t, shared, forged)
	awaitAtRest(t, shared, other)
	assertAbsent(t, shared, &corev1.Secret{ObjectMeta: named(other, names.CredentialsSecret(agentName))})
}

func TestTrustACarrierImageGetsNoToken(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	pod := newPod(namespace, asks)
	create(t, shared, pod)
	assert.Equal(t, new(false), awaitFiles(t, shared, namespace).Spec.Template.Spec.AutomountServiceAccountToken)
	i := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Image == "example.com/probe:1" })
	require.GreaterOrEqual(t, i, 0)
	assert.Equal(t, "/remora/remora-helper", pod.Spec.InitContainers[i].Command[0])
	// Kubernetes mounts no token where a container has a mount already.
	assert.ElementsMatch(t, []corev1.VolumeMount{
		{Name: "remora", MountPath: "/remora"}, {Name: "remora", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true},
	}, pod.Spec.InitContainers[i].VolumeMounts)
}
