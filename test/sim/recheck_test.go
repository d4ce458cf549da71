package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// giveOwnPullSecret does to a namespace what OpenShift does to each.
func (s Scene) giveOwnPullSecret(namespace string) {
	account := &corev1.ServiceAccount{ObjectMeta: named(namespace, "default")}
	s.Await(account, func(*assert.CollectT) {})
	s.Make(pullSecret(namespace, "internal", namespace))
	s.Merge(account, `{"imagePullSecrets":[{"name":"internal"}]}`)
}

func TestATargetThatCannotPullASharedImageStartsItsPodsWithoutIt(t *testing.T) {
	s := own(t)
	targets := map[string]string{}
	for _, agent := range []string{"secret-lost", "other-secret", "next-fails"} {
		targets[agent] = s.Namespace(agent)
	}

	secret := pullSecret(targets["secret-lost"], "secret-lost", "sesame")
	s.Make(pullSecret(env.Namespace, "secret-lost", "sesame"), secret)
	s.Offer(s.private("secret-lost", targets["secret-lost"]))
	require.NoError(t, s.Delete(t.Context(), secret))

	s.giveOwnPullSecret(targets["other-secret"])
	s.Remove(s.Offer(s.Agent("other-secret", targets["other-secret"])).Spec.Agent.Image)

	agent := s.Offer(s.Agent("next-fails", targets["next-fails"]))
	inUse := agent.Spec.Agent.Image
	s.Merge(agent, `{"spec":{"agent":{"image":%q}}}`, Carriers+"next-fails:typo")
	s.AwaitReady(agent, reason.ImagePullFailed.Code)
	s.Remove(inUse)

	s.Advance(t, 61*time.Minute)
	for agent, ns := range targets {
		s.Eventually(func(c *assert.CollectT) { assert.NotEmpty(c, s.checked(ns, agent).Unavailable, agent) })
		shop := Deployment(ns, "shop", 1)
		shop.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: agent}
		assert.False(t, patch.Injected(s.Run(shop)[0]), agent)
	}
}

func TestATargetThatIsLeftBehindStillAttachesItsLastImage(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	agent := s.Offer(s.Agent("moved", ns))

	s.Make(pullSecret(env.Namespace, "moved", "sesame"))
	image := s.ImageWith(map[string]string{"agent.jar": JAR(t, "moved:2")})
	image.Password = "sesame"
	s.Push(Carriers+"moved:2", image)
	s.Merge(agent, `{"spec":{"agent":{"image":%q},"carrier":{"imagePullSecrets":[{"name":"moved"}]}}}`, Carriers+"moved:2")
	s.AwaitReady(agent, reason.ImagePullFailed.Code)

	require.NoError(t, s.Attacher.Stop())
	require.NoError(t, s.Attacher.Start(t.Context()))
	s.ask(shop, "true")
	s.AwaitStatus(pod, "moved", podstatus.Loaded, "")
	assert.Equal(t, JAR(t, "moved:1"), s.Agents(pod)["moved"].Files["agent.jar"])
}

func TestAnAgentIsNotReadyWhileItsHomeCanRunNoPod(t *testing.T) {
	s := own(t)
	agent := s.Offer(s.Agent("full", s.Namespace("shop")))
	quota := &corev1.ResourceQuota{ObjectMeta: named(env.Namespace, "full")}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	s.Make(quota)
	s.Await(quota, func(c *assert.CollectT) { assert.NotEmpty(c, quota.Status.Hard) })

	holder := s.Pods(env.Namespace, client.MatchingLabels{v1alpha1.LabelComponent: v1alpha1.ComponentFiles})[0]
	require.NoError(t, s.Delete(t.Context(), holder))
	assert.Contains(t, s.AwaitReady(agent, reason.AgentFilesUnavailable.Code), "quota")
	s.Advance(t, 61*time.Minute)
	assert.Contains(t, s.AwaitReady(agent, reason.CheckBlocked.Code), "quota")
}

func TestNoTargetRunsACheckAsCarriersComeAndGo(t *testing.T) {
	s := shared(t)
	targets := []string{s.Namespace("shop"), s.Namespace("bank"), s.Namespace("mill")}
	agent := s.Offer(s.Agent("brief", targets...))

	home := carrierIn(env.Namespace, "brief")
	s.Await(home, func(*assert.CollectT) {})
	first := home.UID
	require.NoError(t, s.Delete(t.Context(), home))
	s.Await(home, func(c *assert.CollectT) {
		assert.NotEqual(c, first, home.UID)
		assert.NotNil(c, home.Status.Checked)
	})
	s.Merge(agent, `{"spec":{"targetNamespaces":[%q]}}`, targets[0])
	s.AwaitReady(agent, v1alpha1.ConditionReady)
	require.NoError(t, s.Delete(t.Context(), agent))

	for _, ns := range targets {
		s.awaitGone(carrierIn(ns, "brief"))
		assert.Zero(t, s.everStarted(ns, "brief", "check"), ns)
	}
}

func TestAHomeThatIsNoLongerATargetLosesItsCopies(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	s.Make(&corev1.Secret{ObjectMeta: named(env.Namespace, "token"), StringData: map[string]string{"token": "sesame"}})
	agent := s.Agent("probe", ns, env.Namespace)
	agent.Spec.Server.CredentialsSecretRef.Name = "token"
	s.Offer(agent)
	copied := &corev1.Secret{ObjectMeta: named(env.Namespace, names.CredentialsSecret("probe"))}
	s.Await(copied, func(*assert.CollectT) {})

	s.Merge(agent, `{"spec":{"targetNamespaces":[%q]}}`, ns)
	s.awaitGone(copied)
}
