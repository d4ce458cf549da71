package integration

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// awaitText waits until a new pod would mount this text, and returns that pod's status and the ConfigMap.
func awaitText(t *testing.T, namespace, want string) (status podstatus.Status, mounted *corev1.ConfigMap) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		pod := newPod(namespace, asks)
		require.NoError(c, shared.Create(t.Context(), pod, client.DryRunAll))
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil })
		require.GreaterOrEqual(c, i, 0)
		mounted = &corev1.ConfigMap{}
		require.NoError(c, shared.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: pod.Spec.Volumes[i].ConfigMap.Name}, mounted))
		require.Equal(c, []string{want}, slices.Collect(maps.Values(mounted.Data)))
		status, _ = podstatus.Get(pod.Annotations, agentName)

		carrier := carrierIn(namespace)
		require.NoError(c, shared.Get(t.Context(), client.ObjectKeyFromObject(carrier), carrier))
		shown, err := json.Marshal([]any{pod, carrier})
		require.NoError(c, err)
		assert.NotContains(c, string(shown), want)
	})
	return status, mounted
}

// replace puts other text under a ConfigMap's name, as anyone can who may write ConfigMaps there.
func replace(t *testing.T, stored *corev1.ConfigMap) {
	t.Helper()
	forged := stored.DeepCopy()
	for key := range forged.Data {
		forged.Data[key] = "forged"
	}
	forged.ResourceVersion = ""
	env.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, client.IgnoreNotFound(shared.Delete(t.Context(), stored)))
		require.NoError(c, shared.Create(t.Context(), forged))
	})
}

func TestTrustAnEditedConfigMapWaitsForItsAuthor(t *testing.T) {
	t.Parallel()
	home, shop, later := newPublisher(t, shared), shared.NewNamespace(t, "shop"), shared.NewNamespace(t, "later")
	agent, rules := newAgent(home, shop), &corev1.ConfigMap{ObjectMeta: named(home, "rules"), Data: map[string]string{"a": "first-4711"}}
	agent.Spec.Agent.Image += "@sha256:" + strings.Repeat("1", 64)
	agent.Spec.Agent.Files = []v1alpha1.AgentFile{{Path: "rules.yaml", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "a"}}}
	create(t, shared, agent)
	assert.Contains(t, awaitCondition(t, shared, agent, v1alpha1.ConditionReady, reason.ConfigMapUnusable.Code), "rules does not exist")
	create(t, shared, rules)
	shared.PassCheck(t, shop, agentName)
	awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, v1alpha1.ConditionUpToDate)
	first, mounted := awaitText(t, shop, "first-4711")
	assert.Equal(t, agent.Status.Revision, first.Revision)

	t.Log("An edit reaches no pod, not even in a new target, and a tenant's copy is put right")
	merge(t, shared, rules, `{"data":{"a":"second-4711"}}`)
	merge(t, shared, agent, `{"spec":{"targetNamespaces":["`+shop+`","`+later+`"]}}`)
	awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, reason.SourceChanged.Code)
	shared.PassCheck(t, later, agentName)
	status, _ := awaitText(t, later, "first-4711")
	assert.Equal(t, first.Revision, status.Revision)
	replace(t, mounted)
	awaitText(t, shop, "first-4711")

	t.Log("Nor does a snapshot that was replaced")
	snapshot := &corev1.ConfigMap{ObjectMeta: named(home, names.Revision(agentName, first.Revision))}
	awaitExists(t, shared, snapshot)
	assert.True(t, *snapshot.Immutable)
	replace(t, snapshot)
	awaitCondition(t, shared, agent, v1alpha1.ConditionAgentResolved, reason.RevisionLost.Code)
	awaitText(t, shop, "first-4711")

	t.Log("A refresh makes a revision, and what is unused goes")
	merge(t, shared, agent, `{"spec":{"agent":{"refresh":"1"}}}`)
	passCheckPod(t, home, "check", "1")
	for _, namespace := range []string{shop, later} {
		status, _ = awaitText(t, namespace, "second-4711")
		assert.NotEqual(t, first.Revision, status.Revision)
	}
	awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, v1alpha1.ConditionUpToDate)
	awaitGone(t, shared, snapshot)
	awaitGone(t, shared, mounted)
}

// passCheckPod stands in for a kubelet that finds an image with a digest of this digit.
func passCheckPod(t *testing.T, namespace, component, digit string) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.LabelComponent: component}))
		require.Len(c, pods.Items, 1)
		pod := &pods.Items[0]
		require.Empty(c, pod.Status.ContainerStatuses)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "check", ImageID: "example.com/probe@sha256:" + strings.Repeat(digit, 64),
			State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"sha256":"0123","tree":"4567","fromFile":"yes"}`}},
		}}
		require.NoError(c, shared.Status().Update(t.Context(), pod))
	})
}

func TestTrustAllTargetsGetTheDigestThatTheAuthorsNamespaceFound(t *testing.T) {
	t.Parallel()
	home, shop := newPublisher(t, shared), shared.NewNamespace(t, "shop")
	agent, carrier := newAgent(home, shop), carrierIn(shop)
	pinned := func(digit string) string { return agent.Spec.Agent.Image + "@sha256:" + strings.Repeat(digit, 64) }
	awaitPinned := func(digit string) {
		await(t, shared, carrier, func(c *assert.CollectT) {
			assert.Equal(c, pinned(digit), carrier.Status.Checked.Pins()[agent.Spec.Agent.Image])
		})
	}
	// The target lacks the pull Secret, and so has a check of its own.
	agent.Spec.Carrier.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	passInTarget := func(digit string) {
		env.Eventually(t, func(c *assert.CollectT) {
			var pods corev1.PodList
			require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(shop)))
			require.Len(c, pods.Items, 1)
			assert.Equal(c, pinned(digit), pods.Items[0].Spec.Containers[0].Image)
		})
		passCheckPod(t, shop, "check", digit)
		awaitPinned(digit)
	}
	create(t, shared, &corev1.Secret{ObjectMeta: named(home, "login")}, agent)
	passCheckPod(t, home, "check", "1")
	passInTarget("1")
	awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, v1alpha1.ConditionUpToDate)

	t.Log("An hour later the tag has moved")
	before := agent.DeepCopy()
	agent.Status.Snapshot.Tags[0].Time.Time = time.Now().Add(-time.Hour)
	require.NoError(t, shared.Status().Patch(t.Context(), agent, client.MergeFrom(before)))
	passCheckPod(t, home, "resolve", "3")
	assert.Contains(t, awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, reason.SourceChanged.Code), "has moved")
	merge(t, shared, agent, `{"spec":{"agent":{"args":"debug"}}}`)
	await(t, shared, carrier, func(c *assert.CollectT) { assert.Equal(c, "debug", carrier.Offered().Agent.Args) })
	assert.Equal(t, pinned("1"), carrier.Status.Checked.Pinned)

	merge(t, shared, agent, `{"spec":{"agent":{"refresh":"1"}}}`)
	passCheckPod(t, home, "check", "3")
	passInTarget("3")
	await(t, shared, carrier, func(c *assert.CollectT) {
		assert.Equal(c, pinned("3"), carrier.Spec.Revision.Images[agent.Spec.Agent.Image])
		assert.Equal(c, pinned("3"), carrier.Status.Checked.Pinned)
	})
	awaitCondition(t, shared, agent, v1alpha1.ConditionUpToDate, v1alpha1.ConditionUpToDate)
}

func TestNewCredentialsOutdateAPod(t *testing.T) {
	t.Parallel()
	namespace := shared.NewNamespace(t, "shop")
	agent, login := newAgent(namespace), &corev1.Secret{ObjectMeta: named(namespace, "login"), StringData: map[string]string{"token": "1"}}
	agent.Spec.Server.CredentialsSecretRef.Name, agent.Spec.Carrier.Attacher.Enabled = "login", new(false)
	create(t, shared, login, agent)
	shared.PassCheck(t, namespace, agentName)
	env.Eventually(t, func(c *assert.CollectT) {
		pod := newPod(namespace, asks)
		require.NoError(c, shared.Create(t.Context(), pod, client.DryRunAll))
		status, _ := podstatus.Get(pod.Annotations, agentName)
		assert.NotEmpty(c, status.Credentials)
	})
	create(t, shared, newPod(namespace, asks))
	await(t, shared, agent, func(c *assert.CollectT) { assert.Equal(c, v1alpha1.PodCounts{Loaded: 1}, agent.Status.Pods) })
	merge(t, shared, login, `{"stringData":{"token":"2"}}`)
	annotate(t, shared, agent, "example.com/touched", "now")
	await(t, shared, agent, func(c *assert.CollectT) {
		assert.Equal(c, v1alpha1.PodCounts{Loaded: 1, Outdated: 1}, agent.Status.Pods)
	})
}
