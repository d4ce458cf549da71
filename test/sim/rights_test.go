package sim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// attacherMay asks the API server about a request of the form "VERB RESOURCE[/SUBRESOURCE] [NAME]".
func (s Scene) attacherMay(namespace, request string) bool {
	words := append(strings.Fields(request), "")
	asked := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: words[0], Name: words[2]}
	asked.Resource, asked.Subresource, _ = strings.Cut(words[1], "/")
	asked.Resource, asked.Group, _ = strings.Cut(asked.Resource, ".")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: env.AttacherUser, ResourceAttributes: asked}}
	require.NoError(s.t, s.Create(s.t.Context(), review))
	return review.Status.Allowed
}

func TestTheAttacherHasRightsOnlyInItsTargets(t *testing.T) {
	s := own(t)
	target, outside := s.Namespace("shop"), s.Namespace("outside")
	for _, ns := range []string{target, env.Namespace} {
		s.Merge(&corev1.Namespace{ObjectMeta: named("", ns)}, `{"metadata":{"labels":{"java":"yes"}}}`)
	}
	agent := s.Agent("probe")
	agent.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"java": "yes"}}
	s.Offer(agent)
	require.EqualValues(t, 2, agent.Status.ReadyTargets)

	granted := []string{"create pods/exec app", "patch pods app", "patch pods/ephemeralcontainers app", "get pods/log app", "get secrets remora-agent-probe-tls"}
	never := []string{
		"get secrets database", "list secrets", "watch secrets", "create pods", "create pods/eviction app", "create serviceaccounts/token remora",
		"patch agentcarriers.remora.dev/status probe", "patch javaagents.remora.dev/status probe", "update leases.coordination.k8s.io remora",
	}
	for _, request := range granted {
		assert.True(t, s.attacherMay(target, request), request)
		assert.False(t, s.attacherMay(outside, request), request)
		assert.False(t, s.attacherMay(env.Namespace, request), "beside the operator, which a selector has matched: %s", request)
	}
	for _, ns := range []string{target, outside, env.Namespace} {
		for _, request := range never {
			assert.False(t, s.attacherMay(ns, request), "%s in %s", request, ns)
		}
	}
	var accounts corev1.ServiceAccountList
	require.NoError(t, s.List(t.Context(), &accounts, client.InNamespace(target), client.HasLabels{v1alpha1.LabelComponent}))
	assert.Empty(t, accounts.Items, "a tenant's pod can name no account that has those rights")

	t.Log("Beside the operator it may exec into the files pod alone, which is enough")
	shop := Deployment(target, "shop", 1)
	pod := s.Run(shop)[0]
	s.ask(shop, "true")
	s.AwaitStatus(pod, "probe", podstatus.Loaded, "")
	s.Eventually(func(c *assert.CollectT) {
		holder := s.Pods(env.Namespace, client.MatchingLabels{v1alpha1.LabelComponent: v1alpha1.ComponentFiles})[0]
		assert.True(c, s.attacherMay(env.Namespace, "create pods/exec "+holder.Name))
	})

	t.Log("A JavaAgent that names the operator's namespace opens it")
	s.Merge(agent, `{"spec":{"targetNamespaces":[%q]}}`, env.Namespace)
	s.Eventually(func(c *assert.CollectT) { assert.True(c, s.attacherMay(env.Namespace, "create pods/exec app")) })

	t.Log("The rights go with the agent")
	require.NoError(t, s.Delete(t.Context(), agent))
	s.Eventually(func(c *assert.CollectT) {
		assert.False(c, s.attacherMay(target, "create pods/exec app"))
		assert.False(c, s.attacherMay(env.Namespace, "create pods/exec app"))
		assert.Empty(c, s.remorasPods(env.Namespace))
	})
}

func TestWithAListOfNamespacesAndNoLiveAttach(t *testing.T) {
	s := own(t, "watchNamespaces={kube-public,default}", "liveAttach=false")
	s.Offer(s.Agent("probe"))
	assert.False(t, s.attacherMay(env.Namespace, "create pods/exec app"))
	assert.False(t, s.attacherMay("kube-system", "list pods"))
	assert.Zero(t, s.everStarted(env.Namespace, "probe", v1alpha1.ComponentFiles))
	shop := Deployment(env.Namespace, "shop", 1)
	pod := s.Run(shop)[0]
	s.ask(shop, "true")
	s.AwaitStatus(pod, "probe", podstatus.NeedsRestart, reason.NeedsRestart.Code)
}
