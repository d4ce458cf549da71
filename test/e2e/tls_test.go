//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/tlspeers"
)

// These tests install and remove cert-manager, so none of them is parallel.

func TestTLSWithAnAgentThatReloads(t *testing.T) {
	r := env.Exclusive(t)
	certmanager.Start(t, r.Config)
	s := newTLSScene(t, r, "tls-reload", 20*time.Second)
	s.agent.Spec.Agent.Args, s.agent.Spec.Agent.ReloadsCertificates = "peer", ptr.To(true)
	s.agent.Spec.TLS.ServerReloadsCertificates = true
	shop := rig.Deployment(s.shop, "shop", r.AppImage(), 1)
	r.Create(s.agent, shop)
	s.waitIssued()
	server := s.server(patch.ServerDir + "peer")
	r.Create(server)

	t.Log("Agent and server call each other, live and at start")
	live := r.Ready(shop)[0]
	s.annotate(shop)
	r.WaitAdmission(shop, true)
	started := r.Grow(shop)
	assert.Equal(t, wire.Exec, r.WaitStatus(live, "peer", podstatus.Loaded).Way)
	assert.Equal(t, wire.Startup, r.WaitStatus(started, "peer", podstatus.Loaded).Way)
	serverPod := r.Ready(server)[0]
	s.waitCalls(live, started)

	t.Log("Strangers are refused")
	strangers := s.strangers()
	s.assertAdmitsOnly(s.serverHost(), rig.AppPort, s.pair(s.shop, names.TLSSecret("peer")), strangers)
	for _, pod := range []corev1.Pod{live, started} {
		s.assertAdmitsOnly(s.podHost(pod), tlsAgentPort, s.pair(s.home, names.TrustSecret("peer")), strangers)
	}

	t.Log("Leaves are renewed three times")
	for range 3 {
		certmanager.Renew(t, r.Config, s.home, names.Carrier("peer")+".ns."+s.shop)
		certmanager.Renew(t, r.Config, s.home, names.Carrier("peer")+".server")
		s.waitCalls(live, started)
	}

	t.Log("The CA rotates, and the operator is killed in each phase")
	r.StopOperator()
	r.StartOperator()
	s.rotate()
	for _, phase := range []v1alpha1.RotationPhase{v1alpha1.RotationTrusting, v1alpha1.RotationSwitching} {
		s.waitTLS(string(phase), func(status v1alpha1.TLSStatus) bool { return status.Phase == phase && len(status.CAs) == 2 })
		r.StopOperator()
		assert.Equal(t, phase, s.status().Phase)
		s.assertNoCAKey()
		r.StartOperator()
	}
	s.waitRotated()
	s.waitCalls(live, started)

	ends := s.pair(s.shop, names.TLSSecret("peer")).Leaf.NotAfter
	status := s.status()
	assert.Empty(t, status.Restart)
	assert.WithinDuration(t, ends, status.NotAfter.Time, time.Minute)
	for _, pod := range []corev1.Pod{live, started} {
		assert.Equal(t, ends, r.WaitStatus(pod, "peer", podstatus.Loaded).TLS.NotAfter.UTC())
		assert.Equal(t, "0", s.property(pod, tlspeers.Failed), s.property(pod, tlspeers.LastError))
		t.Logf("%s made %s calls", pod.Name, s.property(pod, tlspeers.Calls))
	}
	var running []string
	for _, pod := range slices.Concat(r.Ready(shop), r.Ready(server)) {
		running = append(running, pod.Name)
		assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount, pod.Name)
	}
	assert.ElementsMatch(t, []string{live.Name, started.Name, serverPod.Name}, running)
}

// TestTLSWithCryostatsContract has an agent and a server that both read their files once.
func TestTLSWithCryostatsContract(t *testing.T) {
	r := env.Shared(t)
	certmanager.Start(t, r.Config)
	s := newTLSScene(t, r, "tls-once", 3*time.Second)
	s.agent.Spec.Preset = "cryostat"
	shop := rig.Deployment(s.shop, "shop", r.AppImage(), 1)
	r.Create(s.agent, shop)
	s.waitIssued()
	server := s.readOnceServer()
	r.Create(server)

	app := r.Ready(shop)[0]
	s.annotate(shop)
	assert.Equal(t, wire.Exec, r.WaitStatus(app, "peer", podstatus.Loaded).Way)
	s.waitCalls(app)
	assert.Equal(t, "none", s.property(app, "cryostat.agent.authorization.type"))
	s.assertAdmitsOnly(s.serverHost(), rig.AppPort, s.pair(s.shop, names.TLSSecret("peer")), s.strangers())
	answer, err := s.greet(s.podHost(app), tlsAgentPort, &tls.Certificate{})
	require.NoError(t, err)
	assert.Equal(t, "wrong password\n", answer)

	t.Log("The new CA signs nothing until both have restarted")
	s.rotate()
	serverPod := r.Ready(server)[0]
	s.assertWaitsFor(v1alpha1.RotationTrusting, app, serverPod)
	app = s.restart(shop, app)
	s.waitCall(app, "")
	s.assertWaitsFor(v1alpha1.RotationTrusting, serverPod)
	serverPod = s.restart(server, serverPod)

	t.Log("The old CA stays until its leaves are gone")
	status := s.assertWaitsFor(v1alpha1.RotationSwitching, app)
	// The server has its new leaf already if that came while it was starting.
	if listed(status, serverPod) {
		s.restart(server, serverPod)
	}
	s.waitCall(app, "")
	app = s.restart(shop, app)
	s.waitRotated()
	s.waitCalls(app)
	assert.Empty(t, s.status().Restart)
}

func TestTLSWithoutCertManager(t *testing.T) {
	r := env.Shared(t)
	certmanager.Uninstall(t, r.Config)
	ns := r.Namespace("tls-absent")
	agent := &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "probe"}}
	agent.Spec.Agent.Image = r.Carrier(jvms.Agent(t, "probe"))
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	assert.Nil(t, meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionTLSReady), "nothing uses TLS yet")

	plain, secure := rig.Deployment(ns, "plain", r.AppImage(), 1), rig.Deployment(ns, "secure", r.AppImage(), 1)
	plain.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	secure.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationInjectTLSCert: "true"}
	r.Create(plain, secure)
	assert.Equal(t, "1", r.Ask(r.Ready(plain)[0], "/property/probe.loads"))

	t.Log("A pod that asks for TLS starts, without the agent, and says why")
	pod := r.Ready(secure)[0]
	r.Eventually("the missing Secret to be named", func() error {
		if status := r.WaitStatus(pod, "probe", podstatus.Waiting); status.Reason != reason.AgentSecretsMissing.Code {
			return fmt.Errorf("its status is %s", status)
		}
		return nil
	})
	assert.Empty(t, r.Ask(pod, "/property/probe.loads"))
	r.WaitEvent(ns, agent.Name, reason.CertManagerMissing.Code)

	t.Log("It gets the agent once cert-manager is there")
	certmanager.Start(t, r.Config)
	r.WaitStatus(pod, "probe", podstatus.Loaded)
	assert.Equal(t, "1", r.Ask(pod, "/property/probe.loads"))
}
