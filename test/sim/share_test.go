package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

func pullSecret(namespace, name, password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: named(namespace, name), Type: corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: fmt.Sprintf(`{"auths":{"registry.test":{"password":%q}}}`, password)},
	}
}

// private describes an agent whose image needs the password "sesame", from the Secret of the agent's name.
func (s Scene) private(name string, targets ...string) *v1alpha1.JavaAgent {
	agent, image := s.Agent(name, targets...), s.ImageWith(map[string]string{"agent.jar": JAR(s.t, name)})
	image.Password = "sesame"
	s.Push(agent.Spec.Agent.Image, image)
	agent.Spec.Carrier.ImagePullSecrets = []corev1.LocalObjectReference{{Name: name}}
	return agent
}

func (s Scene) checked(namespace, agent string) *v1alpha1.CheckedCarrier {
	carrier := carrierIn(namespace, agent)
	s.Await(carrier, func(c *assert.CollectT) { assert.NotNil(c, carrier.Status.Checked) })
	return carrier.Status.Checked
}

func TestANewImageTakesOneCheckAndNoUpgradeInTheTargets(t *testing.T) {
	s := shared(t)
	targets := []string{s.Namespace("shop"), s.Namespace("bank")}
	// This image does not need those Secrets.
	for _, ns := range targets {
		s.giveOwnPullSecret(ns)
	}
	shop := Deployment(targets[0], "shop", 1)
	pod := s.Run(shop)[0]
	agent := s.Offer(s.Agent("renewed", targets...))
	s.Merge(agent, `{"spec":{"agent":{"image":%q}}}`, s.Carrier("renewed:2"))
	s.AwaitReady(agent, v1alpha1.ConditionReady)

	assert.Equal(t, 2, s.everStarted(env.Namespace, "renewed", "check"), "one for each image")
	for _, ns := range targets {
		carrier := carrierIn(ns, "renewed")
		s.Await(carrier, func(c *assert.CollectT) { assert.Equal(c, Carriers+"renewed:2", carrier.Status.Checked.Image) })
		assert.EqualValues(t, 1, carrier.Status.Revision, "the Helm release's revision")
		assert.Zero(t, s.everStarted(ns, "renewed", "check"))
	}
	s.ask(shop, "true")
	s.AwaitStatus(pod, "renewed", podstatus.Loaded, "")
	assert.Equal(t, JAR(t, "renewed:2"), s.Agents(pod)["renewed"].Files["agent.jar"])
}

func TestAMistypedImageStartsNoPodInATarget(t *testing.T) {
	s := shared(t)
	ns := s.Namespace("shop")
	agent := s.Agent("mistyped", ns)
	agent.Spec.Agent.Image = Carriers + "mistyped:nope"
	s.Make(agent)
	assert.Contains(t, s.AwaitReady(agent, reason.ImagePullFailed.Code), "mistyped:nope")
	assert.Zero(t, s.everStarted(ns, "mistyped", "check"))
}

func TestOnlyTargetsWithTheSamePullSecretShareACheck(t *testing.T) {
	s := shared(t)
	same, other, lacking := s.Namespace("same"), s.Namespace("other"), s.Namespace("lacking")
	s.Make(pullSecret(env.Namespace, "guarded", "sesame"), pullSecret(same, "guarded", "sesame"), pullSecret(other, "guarded", "open sesame"))
	agent := s.private("guarded", same, other, lacking)
	s.Make(agent)
	assert.True(t, s.checked(same, "guarded").Shared)
	assert.False(t, s.checked(other, "guarded").Shared)
	assert.Contains(t, s.AwaitReady(agent, reason.ImagePullFailed.Code), "cannot be pulled in namespace "+lacking)
	assert.Zero(t, s.everStarted(same, "guarded", "check"))

	t.Log("A namespace that cannot pull the image does not get the files that another has")
	shop := Deployment(lacking, "shop", 1)
	pod := s.Run(shop)[0]
	s.ask(shop, "true")
	s.AwaitEvent(shop, reason.ImagePullFailed.Code)
	assert.Empty(t, s.Agents(pod))
}

func TestWhereOnlyTheTargetsHaveThePullSecret(t *testing.T) {
	s := shared(t)
	first, second := s.Namespace("shop"), s.Namespace("bank")
	s.Make(pullSecret(first, "theirs", "sesame"), pullSecret(second, "theirs", "sesame"))
	shops := map[string]*corev1.Pod{first: s.Run(Deployment(first, "shop", 1))[0], second: s.Run(Deployment(second, "shop", 1))[0]}
	s.Offer(s.private("theirs", first, second))
	for ns, pod := range shops {
		assert.Zero(t, s.everStarted(ns, "theirs", v1alpha1.ComponentFiles), "no JVM waits yet")
		s.ask(pod, "true")
		s.AwaitStatus(pod, "theirs", podstatus.Loaded, "")
		assert.Equal(t, JAR(t, "theirs"), s.Agents(pod)["theirs"].Files["agent.jar"])
		assert.Equal(t, 1, s.everStarted(ns, "theirs", v1alpha1.ComponentFiles), "files from a target's pod serve only that target")
		s.Eventually(func(c *assert.CollectT) { assert.Empty(c, s.remorasPods(ns), "no pod stays in a target") })
	}
}

func TestATenantNeitherReadsNorChangesAnothersFiles(t *testing.T) {
	s := own(t)
	victim, tenant := s.Namespace("victim"), s.Namespace("tenant")
	pods := map[string]*corev1.Pod{victim: s.Run(Deployment(victim, "shop", 1))[0], tenant: s.Run(Deployment(tenant, "shop", 1))[0]}
	s.Offer(s.Agent("secret", victim))
	theirs := s.checked(victim, "secret")
	s.ask(pods[victim], "true")
	s.AwaitStatus(pods[victim], "secret", podstatus.Loaded, "")

	t.Log("The tenant's own check claims the digests of the other's files")
	mine := &v1alpha1.AgentCarrier{ObjectMeta: named(tenant, "secret"), Spec: v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: s.Carrier("mine:1"), Path: "/agent.jar"}}}
	s.Make(mine)
	s.Await(mine, func(c *assert.CollectT) { assert.NotNil(c, mine.Status.Checked) })
	before := mine.DeepCopy()
	mine.Status.Checked.SHA256, mine.Status.Checked.Tree, mine.Status.Checked.TreeSize = theirs.SHA256, theirs.Tree, 1<<20
	require.NoError(t, s.Status().Patch(t.Context(), mine, client.MergeFrom(before)))
	require.Equal(t, plan.Content(theirs), plan.Content(mine.Status.Checked))
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.Attacher.Log(), "not the files that the image check found")
	})
	s.ask(pods[tenant], "true")
	s.AwaitStatus(pods[tenant], "secret", podstatus.Waiting, reason.AgentFilesPending.Code)
	s.Advance(t, 2*time.Minute)
	s.AwaitStatus(pods[tenant], "secret", podstatus.Waiting, reason.AgentFilesUnavailable.Code)
	assert.Empty(t, s.Agents(pods[tenant]))

	t.Log("Files that were changed in their pod reach no JVM")
	require.NoError(t, s.Attacher.Stop())
	holder := s.Pods(env.Namespace, client.MatchingLabels{v1alpha1.LabelComponent: v1alpha1.ComponentFiles})[0]
	jar := filepath.Join(s.Root(holder), "remora", plan.Content(theirs), "files", "agent.jar")
	require.NoError(t, os.WriteFile(jar, []byte(JAR(t, "secret:2")), 0o644))
	require.NoError(t, s.Attacher.Start(t.Context()))
	next := Deployment(victim, "next", 1)
	pod := s.Run(next)[0]
	s.ask(next, "true")
	s.AwaitStatus(pod, "secret", podstatus.Waiting, reason.AgentFilesPending.Code)
	s.Advance(t, 2*time.Minute)
	assert.Contains(t, s.AwaitStatus(pod, "secret", podstatus.Waiting, reason.AgentFilesUnavailable.Code).Message, "not the files that the image check found")

	require.NoError(t, s.Delete(t.Context(), holder))
	s.AwaitStatus(pod, "secret", podstatus.Loaded, "")
	assert.Equal(t, JAR(t, "secret:1"), s.Agents(pod)["secret"].Files["agent.jar"])
}

func TestAtRestOnlyTheHourlyCheckWrites(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	agent := s.Agent("resting", ns)
	image := s.ImageWith(map[string]string{"agent.jar": JAR(t, "resting")})
	s.Push(agent.Spec.Agent.Image, image)
	s.Offer(agent)
	shop := Deployment(ns, "shop", 1)
	shop.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	pod := s.Run(shop)[0]
	s.AwaitStatus(pod, "resting", podstatus.Loaded, "")
	s.Await(agent, func(c *assert.CollectT) { assert.Equal(c, v1alpha1.PodCounts{Loaded: 1}, agent.Status.Pods) })
	checkAgain := func() {
		last := s.checked(env.Namespace, "resting").Time
		s.Advance(t, 61*time.Minute)
		s.Eventually(func(c *assert.CollectT) {
			require.True(c, s.checked(env.Namespace, "resting").Time.After(last.Time))
			assert.Len(c, s.remorasPods(env.Namespace), 1, "only the files pod stays")
		})
	}
	writes := func() []env.Request {
		return slices.DeleteFunc(s.Requests(t, ns), func(r env.Request) bool { return !r.Writes() || strings.Contains(r.URI, "/exec") })
	}
	checkAgain()
	before := writes()
	checkAgain()
	checkAgain()
	assert.Equal(t, before, writes(), "nothing is written in a target")

	t.Log("An image that leaves the registry is given to no new pod, until it is back")
	s.Remove(agent.Spec.Agent.Image)
	s.Advance(t, 61*time.Minute)
	s.AwaitReady(agent, reason.ImageUnavailable.Code)
	next := shop.DeepCopy()
	next.ObjectMeta, next.Spec = named(ns, "next"), Deployment(ns, "next", 1).Spec
	next.Annotations = shop.Annotations
	pod = s.Run(next)[0]
	assert.False(t, patch.Injected(pod))
	s.AwaitStatus(pod, "resting", podstatus.Loaded, "")
	s.Push(agent.Spec.Agent.Image, image)
	s.AwaitReady(agent, v1alpha1.ConditionReady)
	assert.Zero(t, s.everStarted(ns, "resting", "check"))

	t.Log("A pod that is stuck in a target has the image checked before the hour is up")
	s.Remove(agent.Spec.Agent.Image)
	s.Advance(t, time.Minute)
	require.NoError(t, s.Delete(t.Context(), pod))
	s.Eventually(func(c *assert.CollectT) {
		s.Advance(t, time.Second)
		assert.NotEmpty(c, s.checked(ns, "resting").Unavailable)
	})
}
