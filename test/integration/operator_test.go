package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/servingcert"
	"remora.dev/remora/test/env"
)

// TestRestart shares one API server among the faults that need the operator stopped.
func TestRestart(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, []string{publisherValues()})
	resting, orphaned := readyNamespace(t, e), e.NewNamespace(t, "shop")
	pending := map[release.Status]string{}
	for _, status := range []release.Status{release.StatusPendingInstall, release.StatusPendingUpgrade} {
		pending[status] = readyNamespace(t, e)
	}
	gone := newAgent(newPublisher(t, e), orphaned)
	create(t, e, gone)
	awaitExists(t, e, carrierIn(orphaned))
	awaitAtRest(t, e, resting)

	operator.Kill()
	awaitInjected(t, e, newPod(resting, asks), false)
	require.ErrorContains(t, e.Create(t.Context(), newAgent(orphaned)), "failed calling webhook", "authors are never let through unchecked")
	require.NoError(t, e.Delete(t.Context(), gone))
	for status, namespace := range pending {
		interrupt(t, e, namespace, status)
	}
	seen := len(e.Requests(t, resting))
	require.NoError(t, operator.Start(t.Context()))

	awaitGone(t, e, carrierIn(orphaned))
	for status, namespace := range pending {
		awaitFiles(t, e, namespace)
		env.Eventually(t, func(c *assert.CollectT) {
			last, err := helmStorage(e, namespace).Last(releaseName)
			require.NoError(c, err)
			assert.Equal(c, release.StatusDeployed, last.Info.Status, status)
		})
	}
	awaitAtRest(t, e, resting)
	requests := e.Requests(t, resting)[seen:]
	assert.NotEmpty(t, requests, "the release was looked at")
	assert.Empty(t, slices.DeleteFunc(requests, func(r env.Request) bool { return !r.Writes() }), "a restart changes nothing")
}

// interrupt leaves a release as an operator does that is killed after Helm has stored it and before it is applied.
func interrupt(t *testing.T, e *env.Env, namespace string, status release.Status) {
	t.Helper()
	store := helmStorage(e, namespace)
	last, err := store.Last(releaseName)
	require.NoError(t, err)
	if status == release.StatusPendingInstall {
		require.NoError(t, e.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(namespace)))
		last.Version = 0
	}
	last.Version++
	last.Info.Status = status
	last.Labels = map[string]string{"remora.dev/digest": last.Labels["remora.dev/digest"]}
	require.NoError(t, store.Create(last))
	require.NoError(t, e.Delete(t.Context(), &appsv1.Deployment{ObjectMeta: named(namespace, releaseName)}))
}

// awaitAtRest waits until the operator has made no request in a namespace for a while.
func awaitAtRest(t *testing.T, e *env.Env, namespace string) {
	t.Helper()
	count, since := -1, time.Now()
	env.Eventually(t, func(c *assert.CollectT) {
		if now := len(e.Requests(t, namespace)); now != count {
			count, since = now, time.Now()
		}
		assert.Greater(c, time.Since(since), 3*time.Second)
	})
}

func TestIdleCarrierAndUnrelatedPodMakeNoRequest(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	pod := owned(t, newDeployment(namespace, nil), replicaSet(namespace, "cart-1"))
	awaitAtRest(t, shared, namespace)
	seen := len(shared.Requests(t, namespace))
	for i := range 5 {
		annotate(t, shared, carrierIn(namespace), "note", fmt.Sprint(i))
		create(t, shared, pod.DeepCopy())
	}
	awaitAtRest(t, shared, namespace)
	assert.Empty(t, slices.DeleteFunc(shared.Requests(t, namespace)[seen:], func(r env.Request) bool {
		// The webhook's probe goes by the clock, and the JavaAgent's own reconcile reads its trust Secret.
		return strings.Contains(r.URI, "dryRun=") || (r.Verb == "get" && strings.HasSuffix(r.URI, names.TrustSecret(agentName)))
	}))
}

func TestWatchedListWithRolesOnly(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	working, forbidden, unwatched := e.NewNamespace(t, "working"), e.NewNamespace(t, "forbidden"), e.NewNamespace(t, "unwatched")
	operator := e.Operator(t, []string{"watchNamespaces={" + working + "," + forbidden + ",absent}", "liveAttach=false"},
		fmt.Sprintf("WATCH_NAMESPACE= %s, %s,%[1]s,absent,", working, forbidden))
	require.NoError(t, operator.Stop())
	require.NoError(t, e.DeleteAllOf(t.Context(), &rbacv1.RoleBinding{}, client.InNamespace(forbidden)))
	require.NoError(t, operator.Start(t.Context()))

	agent := newAgent(env.Namespace, working, forbidden, unwatched, "absent")
	create(t, e, agent)
	e.PassCheck(t, working, agentName)
	await(t, e, agent, func(c *assert.CollectT) {
		assert.EqualValues(c, 1, agent.Status.ReadyTargets)
		for _, want := range []string{forbidden + " (NamespaceForbidden)", unwatched + " (NamespaceUnwatched)", "absent (NamespaceMissing)"} {
			assert.Contains(c, fmt.Sprint(agent.Status.Conditions), want)
		}
	})
	awaitInjected(t, e, newPod(working, asks), true)
	awaitInjected(t, e, newPod(unwatched, asks), false)
	assert.Empty(t, e.Requests(t, unwatched))

	create(t, e, newDeployment(working, asks))
	assert.Contains(t, awaitEvent(t, e, working, "cart", "NeedsRestart"), "live attach is turned off")
}

func TestWebhookConditionAndCertificate(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, nil)
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", "remora")}
	point := func(url string) {
		patch := fmt.Sprintf(`[{"op":"replace","path":"/webhooks/0/clientConfig/url","value":%q}]`, url)
		require.NoError(t, e.Patch(t.Context(), configuration, client.RawPatch("application/json-patch+json", []byte(patch))))
	}
	working := readyNamespace(t, e)
	point(operator.WebhookURL + "/nowhere")
	awaitInjected(t, e, newPod(working, asks), false)
	agent := newAgent(e.NewNamespace(t, "shop"))
	create(t, e, agent)
	e.PassCheck(t, agent.Namespace, agentName)
	assert.Contains(t, awaitCondition(t, e, agent, v1alpha1.ConditionReady, "WebhookUnreachable"), "9443")
	point(operator.WebhookURL + "/mutate-pods")
	awaitCondition(t, e, agent, v1alpha1.ConditionReady, "Ready")

	// A certificate that was made nine months ago is due, and the operator renews it.
	secret := &corev1.Secret{ObjectMeta: named(env.Namespace, "remora-webhook-cert")}
	require.NoError(t, operator.Stop())
	require.NoError(t, e.Delete(t.Context(), secret))
	earlier := &servingcert.Keeper{Client: e, Namespace: env.Namespace, Service: "remora-webhook", Configuration: "remora"}
	require.NoError(t, earlier.Ensure(t.Context(), time.Now().AddDate(0, -9, 0)))
	awaitExists(t, e, secret)
	due := string(secret.Data["tls.crt"])
	require.NoError(t, operator.Start(t.Context()))
	await(t, e, secret, func(c *assert.CollectT) { assert.NotEqual(c, due, string(secret.Data["tls.crt"])) })
	awaitInjected(t, e, newPod(working, asks), true)
}
