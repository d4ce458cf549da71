package integration

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/env"
)

func tlsAgent(targets ...string) *v1alpha1.JavaAgent {
	agent := newAgent(env.Namespace, targets...)
	agent.Spec.TLS = &v1alpha1.TLS{SettleTime: &metav1.Duration{Duration: time.Second}}
	return agent
}

func secretIn(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(namespace, name)}
}

func caSecret(agent *v1alpha1.JavaAgent) *corev1.Secret {
	return secretIn(agent.Namespace, fmt.Sprint(releaseName, ".ca-", agent.Status.TLS.CAs[0].Generation))
}

func verifies(presenter, peer *corev1.Secret) error {
	pair, err := tls.X509KeyPair(presenter.Data["tls.crt"], presenter.Data["tls.key"])
	if err == nil {
		cas := x509.NewCertPool()
		cas.AppendCertsFromPEM(peer.Data["ca.crt"])
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: cas, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	return err
}

// requireTLS waits for TLSReady, then demands that it is true. It returns the server's Secret.
func requireTLS(t *testing.T, e *env.Env, agent *v1alpha1.JavaAgent) *corev1.Secret {
	t.Helper()
	awaitCondition(t, e, agent, v1alpha1.ConditionTLSReady, v1alpha1.ConditionTLSReady)
	server := secretIn(agent.Namespace, names.TrustSecret(agentName))
	require.NoError(t, e.Get(t.Context(), client.ObjectKeyFromObject(server), server))
	for _, namespace := range agent.Spec.TargetNamespaces {
		leaf := secretIn(namespace, names.TLSSecret(agentName))
		require.NoError(t, e.Get(t.Context(), client.ObjectKeyFromObject(leaf), leaf))
		require.NoError(t, verifies(leaf, server), namespace)
		require.NoError(t, verifies(server, leaf), namespace)
	}
	return server
}

func TestLifecycleANewJavaAgentInheritsNothing(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	certmanager.Start(t, e.Config)
	collector, operator := e.GarbageCollector(t), e.Operator(t, nil)
	var targets []string
	for range 5 {
		targets = append(targets, e.NewNamespace(t, "shop"))
	}
	agent := tlsAgent(targets...)
	create(t, e, agent)
	requireTLS(t, e, agent)
	recreate := func(lateCollector bool) {
		t.Helper()
		leaked, oldLeaf, oldCarrier := caSecret(agent), secretIn(targets[0], names.TLSSecret(agentName)), carrierIn(targets[0])
		for _, object := range []client.Object{leaked, oldLeaf, oldCarrier} {
			awaitExists(t, e, object)
		}
		catchUp := func() {}
		if lateCollector {
			catchUp = collector.Delay(t)
		}
		require.NoError(t, e.Delete(t.Context(), agent))
		agent = tlsAgent(targets...)
		create(t, e, agent)
		// cert-manager issues no leaf until the old CertificateRequest of that name is collected.
		await(t, e, agent, func(c *assert.CollectT) { assert.NotNil(c, agent.Status.TLS) })
		catchUp()
		server, ca, carrier := requireTLS(t, e, agent), caSecret(agent), carrierIn(targets[0])
		awaitExists(t, e, ca)
		awaitExists(t, e, carrier)
		assert.NotEqual(t, leaked.Name, ca.Name)
		assert.NotEqual(t, leaked.Data["tls.key"], ca.Data["tls.key"])
		assert.NotEqual(t, oldCarrier.UID, carrier.UID)
		require.ErrorContains(t, verifies(oldLeaf, server), "unknown authority")
		awaitGone(t, e, leaked)
	}

	recreate(false)
	recreate(true)

	t.Log("A key that the garbage collector misses goes too")
	operator.Kill()
	ca := caSecret(agent)
	merge(t, e, ca, `{"metadata":{"ownerReferences":null}}`)
	require.NoError(t, e.Delete(t.Context(), agent))
	require.NoError(t, operator.Start(t.Context()))
	env.Eventually(t, func(c *assert.CollectT) {
		var left corev1.SecretList
		require.NoError(c, e.List(t.Context(), &left, client.MatchingLabels{v1alpha1.LabelAgentName: agentName}))
		assert.Zero(c, len(left.Items))
	})
}

func TestLifecycleAnUnreadableTargetKeepsItsCA(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	certmanager.Start(t, e.Config)
	e.GarbageCollector(t)
	hidden, later := e.NewNamespace(t, "hidden"), e.NewNamespace(t, "later")
	operator := e.Operator(t, watching(hidden, later))
	agent := tlsAgent(hidden)
	agent.Spec.TLS.ServerReloadsCertificates = true
	create(t, e, agent)
	requireTLS(t, e, agent)
	phase := func(want v1alpha1.RotationPhase, message string) {
		t.Helper()
		await(t, e, agent, func(c *assert.CollectT) {
			assert.Equal(c, want, agent.Status.TLS.Phase)
			assert.Contains(c, agent.Status.TLS.Message, message)
		})
	}

	// No attacher has seen what this pod loaded, so it holds up each phase until it restarts.
	startPod := func() *corev1.Pod {
		pod := newPod(hidden, map[string]string{podstatus.Key(agentName): podstatus.Status{State: podstatus.Injected, TLS: &podstatus.TLS{}}.String()})
		create(t, e, pod)
		mergeStatus(t, e, pod, fmt.Sprintf(`{"containerStatuses":[{"name":"app","state":{"running":{"startedAt":%q}}}]}`, pod.CreationTimestamp.UTC().Format(time.RFC3339)))
		return pod
	}
	first := startPod()
	merge(t, e, agent, `{"spec":{"tls":{"rotate":"now"}}}`)
	phase(v1alpha1.RotationTrusting, "for pod "+hidden+"/"+first.Name+" to load")
	awaitAtRest(t, e, hidden)
	oldLeaf := secretIn(hidden, names.TLSSecret(agentName))
	awaitExists(t, e, oldLeaf)
	second := startPod()
	require.NoError(t, e.Delete(t.Context(), first))
	phase(v1alpha1.RotationSwitching, "for pod "+hidden+"/"+second.Name+" to present")
	stillTrusted := func() {
		t.Helper()
		server := secretIn(env.Namespace, names.TrustSecret(agentName))
		require.Never(t, func() bool {
			return e.Get(t.Context(), client.ObjectKeyFromObject(server), server) != nil || verifies(oldLeaf, server) != nil
		}, 4*time.Second, 100*time.Millisecond, "the old CA was dropped")
	}

	t.Log("The target's TLS Secret is deleted, and with it the record of what the pod loaded")
	require.NoError(t, e.Delete(t.Context(), oldLeaf.DeepCopy()))
	awaitExists(t, e, secretIn(hidden, oldLeaf.Name))
	stillTrusted()

	t.Log("Its pods cannot be listed")
	require.NoError(t, operator.Stop())
	role := &rbacv1.Role{ObjectMeta: named(hidden, "remora")}
	awaitExists(t, e, role)
	rules := role.DeepCopy().Rules
	role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "pods") })
	require.NoError(t, e.Update(t.Context(), role))
	require.NoError(t, operator.Start(t.Context()))
	merge(t, e, agent, fmt.Sprintf(`{"spec":{"targetNamespaces":[%q,%q]}}`, hidden, later))
	awaitExists(t, e, secretIn(later, names.TLSSecret(agentName)))
	assert.Contains(t, awaitCondition(t, e, agent, v1alpha1.ConditionTLSReady, reason.NamespaceForbidden.Code), "pods of namespace "+hidden)
	phase(v1alpha1.RotationSwitching, "can read the pods and Secrets of namespace "+hidden)
	stillTrusted()

	role.Rules = rules
	require.NoError(t, e.Update(t.Context(), role))
	require.NoError(t, e.Delete(t.Context(), second))
	phase(v1alpha1.RotationStable, "")
	require.ErrorContains(t, verifies(oldLeaf, requireTLS(t, e, agent)), "unknown authority")
}
