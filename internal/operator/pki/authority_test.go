package pki

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/env"
)

type spec = v1alpha1.JavaAgentSpec

// TestAuthority runs against a real API server and cert-manager's real controllers.
func TestAuthority(t *testing.T) {
	t.Parallel()
	config := env.New(t).Config

	early := newWorld(t, config, "early", func(s *spec) { s.Server.CredentialsSecretRef.Name = "token" })
	early.newSecret("early", "token", files{"only": []byte("s3cret")})
	early.fails(reason.CertManagerMissing, "install cert-manager")
	assert.Equal(t, files{"credentials": []byte("s3cret")}, dataOf(early.secret("early-shop", names.CredentialsSecret("probe"))),
		"credentials need no cert-manager")
	assert.Nil(t, early.agentFiles())
	certmanager.Start(t, config)
	early.stable()
	require.NoError(t, early.handshake(early.agentFiles(), early.serverFiles()))

	for name, test := range map[string]func(*testing.T, *rest.Config){
		"Issue": testIssue, "Credentials": testCredentials, "Clash": testClash, "ForgedCarrier": testForgedCarrier,
		"UserIssuer": testUserIssuer, "ManyNamespaces": testManyNamespaces, "Validation": testValidation,
		"RotationSurvivesKills": testRotationSurvivesKills, "RotationWaitsForRestarts": testRotationWaitsForRestarts,
		"Renewal": testRenewal, "LostSecrets": testLostSecrets,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

func (w *world) certificates() (found []string) {
	var list cmv1.CertificateList
	require.NoError(w, w.admin.List(w.Context(), &list, client.InNamespace(w.agent.Namespace)))
	for _, c := range list.Items {
		found = append(found, c.Name)
	}
	return found
}

func testIssue(t *testing.T, config *rest.Config) {
	w, other := newWorld(t, config, "issue", nil), newWorld(t, config, "issue-other", nil)
	w.stable()
	other.stable()
	agent := w.agentFiles()
	require.NoError(t, w.handshake(agent, w.serverFiles()))
	assert.ErrorContains(t, verify(other.agentFiles(), w.serverFiles(), ""), "unknown authority", "another JavaAgent's leaf")
	assert.Error(t, verify(agent, w.serverFiles(), "10-0-0-1."+names.AgentDomain("probe", "issue-other-shop")), "another namespace's name")
	assert.Error(t, verify(agent, agent, "server.example.svc"), "an agent cannot pose as the server")

	assert.ElementsMatch(t, []string{"ca.crt", "ca-0.crt", "ca-1.crt", "ca-2.crt", "ca-3.crt", "tls.crt", "tls.key"}, slices.Collect(maps.Keys(agent)))
	ca := w.secret("issue", w.ca(1))
	for _, given := range []files{agent, w.serverFiles()} {
		assert.False(t, bytes.Contains(bytes.Join(slices.Collect(maps.Values(given)), nil), ca.Data["tls.key"]), "the CA's key stays")
	}
	assert.Equal(t, w.agent.UID, ca.OwnerReferences[0].UID)
	assert.Equal(t, w.carrier.UID, w.secret("issue-shop", names.TLSSecret("probe")).OwnerReferences[0].UID)

	writes, status := w.writes.Load(), w.agent.Status.TLS
	w.operator = &Authority{Client: w.operator.Client, Reader: w.operator.Reader}
	require.NoError(t, w.step())
	assert.Equal(t, writes, w.writes.Load(), "a new operator writes nothing")
	assert.Equal(t, status, w.agent.Status.TLS)

	w.namespaces = nil
	w.edit(func(s *spec) { s.TargetNamespaces = []string{"elsewhere"} })
	w.stable()
	assert.ElementsMatch(t, []string{w.ca(1), w.layout.server()}, w.certificates())
	assert.Nil(t, w.secret("issue", w.layout.leaf("issue-shop")))
	assert.Nil(t, w.agentFiles())
}

func testCredentials(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "credentials", func(s *spec) { s.Server.CredentialsSecretRef.Name = "login" })
	given := func() string {
		return string(dataOf(w.secret("credentials-shop", names.CredentialsSecret("probe")))["credentials"])
	}
	w.fails(reason.SecretUnusable, "credentials/login, which does not exist")
	login := w.newSecret("credentials", "login", files{"header": []byte("Bearer s3cret"), "other": []byte("x")})
	w.fails(reason.SecretUnusable, "has 2 entries")
	assert.NotContains(t, w.step().Error(), "header")
	assert.NotContains(t, w.step().Error(), "s3cret")

	w.edit(func(s *spec) { s.Server.CredentialsSecretRef.Key = "header" })
	w.stable()
	assert.Equal(t, "Bearer s3cret", given())
	login.Data["header"] = []byte("Bearer changed")
	require.NoError(t, w.admin.Update(t.Context(), login))
	w.stable()
	assert.Equal(t, "Bearer changed", given())

	w.edit(func(s *spec) {
		s.Server.CredentialsSecretRef = v1alpha1.SecretKeyRef{Name: w.ca(1), Key: "tls.key"}
	})
	w.fails(reason.SecretUnusable, "never copied")
	assert.Equal(t, "Bearer changed", given())

	w.edit(func(s *spec) { s.Server.CredentialsSecretRef = v1alpha1.SecretKeyRef{} })
	w.stable()
	assert.Empty(t, given())
	assert.Nil(t, w.secret("credentials", w.layout.credentials()))
}

func testClash(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "clash", nil)
	theirs := files{"mine": []byte("precious")}
	secrets := []*corev1.Secret{
		w.newSecret("clash", w.layout.trust(), theirs),
		w.newSecret("clash", w.ca(1), theirs),
		w.newSecret("clash-shop", names.TLSSecret("probe"), theirs),
	}
	for _, secret := range secrets {
		w.until("a clash", func(err error) bool {
			clash := reason.Clash.With("Secret %s/%s is not that of JavaAgent clash/probe", secret.Namespace, secret.Name)
			return err != nil && strings.Contains(err.Error(), clash.Error())
		})
		assert.Equal(t, secret.ResourceVersion, w.secret(secret.Namespace, secret.Name).ResourceVersion)
		w.remove(secret)
	}
	w.stable()
	assert.NoError(t, w.handshake(w.agentFiles(), w.serverFiles()))
}

func testForgedCarrier(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "forged", func(s *spec) { s.Server.CredentialsSecretRef.Name = "token" })
	w.newSecret("forged", "token", files{"token": []byte("s3cret")})
	w.stable()
	require.NoError(t, w.distribute(w.newCarrier("forged-tenant")))
	var secrets corev1.SecretList
	require.NoError(t, w.admin.List(t.Context(), &secrets, client.InNamespace("forged-tenant")))
	assert.Empty(t, secrets.Items)
}

func testUserIssuer(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "user", func(s *spec) {
		s.TLS.IssuerRef = &v1alpha1.IssuerRef{Name: "theirs"}
		s.Server.CASecretRef.Name, s.Preset = "theirs", "cryostat"
	})
	w.fails(reason.IssuerUnusable, "user/theirs does not exist")
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "user", Name: name} }
	w.create(
		&cmv1.Issuer{ObjectMeta: meta("root"), Spec: cmv1.IssuerSpec{IssuerConfig: cmv1.IssuerConfig{SelfSigned: &cmv1.SelfSignedIssuer{}}}},
		&cmv1.Issuer{ObjectMeta: meta("theirs"), Spec: cmv1.IssuerSpec{IssuerConfig: cmv1.IssuerConfig{CA: &cmv1.CAIssuer{SecretName: "theirs"}}}},
		&cmv1.Certificate{ObjectMeta: meta("theirs"), Spec: cmv1.CertificateSpec{
			IsCA: true, CommonName: "theirs", SecretName: "theirs", IssuerRef: cmmeta.IssuerReference{Name: "root"},
		}})
	followsTheirCA := func(s *v1alpha1.TLSStatus) bool {
		theirs := trustFiles(podstatus.ParseCertificates(w.secret("user", "theirs").Data["ca.crt"]))
		return s.Phase == v1alpha1.RotationStable && verify(w.agentFiles(), theirs, "") == nil &&
			bytes.Equal(theirs["ca.crt"], w.agentFiles()["ca.crt"]) && bytes.Equal(theirs["ca.crt"], w.serverFiles()["ca.crt"])
	}
	w.rest("a leaf of their CA", followsTheirCA)
	assert.ElementsMatch(t, []string{"theirs", w.layout.leaf("user-shop")}, w.certificates())

	first := w.agentFiles()
	assert.NoError(t, first.leaf().VerifyHostname("10-0-0-1.user-shop.pod"), "kube-dns's name")
	running := w.newAgentPod("app", podstatus.Loaded, describe(first))
	w.rest("a deadline at their CA's renewal", func(s *v1alpha1.TLSStatus) bool { return len(s.Restart) == 1 })
	assert.WithinDuration(t, time.Now().Add(60*24*time.Hour), w.agent.Status.TLS.Restart[0].By.Time, time.Hour)
	w.remove(running)

	certmanager.Renew(t, config, "user", "theirs")
	w.rest("a leaf of their next CA", followsTheirCA)
	assert.Error(t, verify(first, w.serverFiles(), ""), "their CA has a new key")

	w.edit(func(s *spec) { s.Server.CASecretRef.Key = "tls.key" })
	w.fails(reason.SecretUnusable, "no PEM certificate")
	assert.NotContains(t, string(w.agentFiles()["ca.crt"]), "KEY")

	w.edit(func(s *spec) { s.Server.CASecretRef, s.TLS.IssuerRef = v1alpha1.SecretKeyRef{}, nil })
	w.rest("Remora's CA", w.onlyCA(1))
	assert.NoError(t, w.handshake(w.agentFiles(), w.serverFiles()))
}

func testManyNamespaces(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "many", func(s *spec) { s.TLS, s.Server.URL = nil, "" })
	for i := range 500 {
		w.namespaces = append(w.namespaces, fmt.Sprint("idle-", i))
	}
	w.stable()
	assert.ElementsMatch(t, []string{w.ca(1), w.layout.server()}, w.certificates())

	asking := w.newAgentPod("app", podstatus.Waiting, podstatus.TLS{})
	w.stable()
	assert.NotNil(t, w.agentFiles().leaf())
	w.remove(asking)
	w.stable()
	assert.ElementsMatch(t, []string{w.ca(1), w.layout.server(), w.layout.leaf("many-shop")}, w.certificates())
}

func testValidation(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "validation", nil)
	hours := func(n float64) *metav1.Duration {
		return &metav1.Duration{Duration: time.Duration(n * float64(time.Hour))}
	}
	for message, tls := range map[string]v1alpha1.TLS{
		"at least 1h":                    {Duration: hours(0.5)},
		"at least 5m":                    {RenewBefore: hours(0.01)},
		"renewBefore must be shorter":    {Duration: hours(2), RenewBefore: hours(2)},
		"caDuration (default 43800h) mu": {CADuration: hours(100)},
		"at least 1s":                    {SettleTime: hours(-1)},
	} {
		bad := w.agent.DeepCopy()
		bad.Spec.TLS = &tls
		assert.ErrorContains(t, w.admin.Update(t.Context(), bad), message)
	}

	w.stable()
	ca := w.agent.Status.TLS.CAs
	w.edit(func(s *spec) { s.TLS.Duration, s.TLS.CADuration = hours(1), hours(100) })
	w.rest("a shorter leaf", func(*v1alpha1.TLSStatus) bool { return time.Until(w.agentFiles().leaf().NotAfter) <= time.Hour })
	assert.Equal(t, ca, w.agent.Status.TLS.CAs, "caDuration is for the next CA")
}

// testRotationSurvivesKills kills the operator after every single write.
func testRotationSurvivesKills(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "kills", nil)
	w.fragile = true
	w.stable()
	var phases []v1alpha1.RotationPhase
	agent, server := w.agentFiles(), w.serverFiles()
	w.invariant = func() error {
		phases = slices.Compact(append(phases, w.agent.Status.TLS.Phase))
		oldAgent, oldServer := agent, server
		agent, server = w.agentFiles(), w.serverFiles()
		return errors.Join(w.handshake(agent, server), w.handshake(oldAgent, server), w.handshake(agent, oldServer))
	}
	first := agent
	w.edit(func(s *spec) { s.TLS.Rotate = "now" })
	w.rest("the second CA alone", w.onlyCA(2))

	assert.Equal(t, []v1alpha1.RotationPhase{"Trusting", "Switching", "Stable"}, phases)
	assert.Equal(t, "now", w.agent.Status.TLS.Rotate)
	assert.Error(t, verify(first, w.serverFiles(), ""), "the old CA is no longer trusted")
	assert.NotContains(t, w.certificates(), w.ca(1))
	assert.Nil(t, w.secret("kills", w.ca(1)), "its key is gone")
}

func restarts(s *v1alpha1.TLSStatus) (pods []string) {
	for _, restart := range s.Restart {
		pods = append(pods, restart.Pod)
	}
	slices.Sort(pods)
	return pods
}

func testRotationWaitsForRestarts(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "once", nil)
	w.stable()
	var pods []*corev1.Pod
	restartAll := func() {
		old, round := pods, w.writes.Load()
		agent, server := w.agentFiles(), w.serverFiles()
		pods = []*corev1.Pod{
			w.newAgentPod(fmt.Sprint("inferred-", round), podstatus.Injected, podstatus.TLS{}),
			w.newAgentPod(fmt.Sprint("reported-", round), podstatus.Loaded, describe(agent)),
			w.newPod("once", fmt.Sprint("server-", round), v1alpha1.TrustedAnnotationPrefix+"probe", "true"),
		}
		for _, pod := range old {
			w.remove(pod)
		}
		w.invariant = func() error {
			return errors.Join(w.handshake(agent, w.serverFiles()), w.handshake(w.agentFiles(), server))
		}
	}
	waits := func(phase v1alpha1.RotationPhase) {
		var want []string
		for _, pod := range pods {
			want = append(want, pod.Namespace+"/"+pod.Name)
		}
		w.rest("pods to be named", func(s *v1alpha1.TLSStatus) bool { return s.Phase == phase && slices.Equal(want, restarts(s)) })
		since := time.Now()
		w.until("twice the settle time", func(error) bool { return time.Since(since) > 2*time.Second })
		status := w.agent.Status.TLS
		require.Equal(t, phase, status.Phase)
		assert.Contains(t, status.Message, "pod "+want[0])
		assert.WithinDuration(t, time.Now().AddDate(0, 0, 365), status.Restart[0].By.Time, 2*time.Hour)
	}

	ended := w.newAgentPod("ended", podstatus.Loaded, describe(w.agentFiles()))
	ended.Status.Phase = corev1.PodSucceeded
	require.NoError(t, w.admin.Status().Update(t.Context(), ended))
	w.newAgentPod("failed", podstatus.Failed, podstatus.TLS{})
	restartAll()
	w.stable()
	assert.Empty(t, w.agent.Status.TLS.Restart)

	w.edit(func(s *spec) { s.TLS.Rotate = "now" })
	waits(v1alpha1.RotationTrusting)
	restartAll()
	waits(v1alpha1.RotationSwitching)
	restartAll()
	w.stable()
	assert.Empty(t, w.agent.Status.TLS.Restart)
	assert.Len(t, w.agent.Status.TLS.CAs, 1)
}

func testRenewal(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "renewal", nil)
	w.stable()
	first := w.agentFiles()
	w.newAgentPod("app", podstatus.Loaded, describe(first))
	certmanager.Renew(t, config, "renewal", w.layout.leaf("renewal-shop"))
	w.stable()
	assert.NotEqual(t, first["tls.key"], w.agentFiles()["tls.key"])
	assert.Equal(t, []string{"renewal-shop/app"}, restarts(w.agent.Status.TLS))
	assert.True(t, first.leaf().NotAfter.Equal(w.agent.Status.TLS.NotAfter.Time), "the status has what the JVM loaded")
}

func testLostSecrets(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "lost", nil)
	w.stable()
	agent := w.agentFiles()
	w.remove(w.secret("lost", w.layout.trust()))
	w.stable()
	assert.Equal(t, agent, w.agentFiles(), "a lost rotation state changes nothing")

	w.invariant = func() error { return w.handshake(w.agentFiles(), w.serverFiles()) }
	w.remove(w.secret("lost", w.ca(1)))
	w.rest("a rotation", w.onlyCA(2))
}
