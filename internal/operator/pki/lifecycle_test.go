package pki

import (
	"errors"
	"fmt"
	"testing"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/env"
)

// TestLifecycle runs against a real API server, garbage collector and cert-manager.
func TestLifecycle(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	certmanager.Start(t, e.Config)
	e.GarbageCollector(t)
	tests := map[string]func(*testing.T, *rest.Config){
		"CAAndTrustDeleted": testCAAndTrustDeleted, "AllSecretsDeleted": testAllSecretsDeleted, "NewTargetAfterALostCA": testNewTargetAfterALostCA,
	}
	for seed := range uint64(4) {
		tests[fmt.Sprint("Random", seed)] = func(t *testing.T, config *rest.Config) { testRandomFaults(t, config, seed) }
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, e.Config)
		})
	}
}

func testCAAndTrustDeleted(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "both", func(s *spec) { s.TLS.ServerReloadsCertificates = true })
	w.stable()
	loaded := w.agentFiles()
	pod := w.newAgentPod("app", podstatus.Loaded, describe(loaded))
	w.remove(w.secret("both", w.ca(1)))
	w.remove(w.secret("both", w.layout.trust()))
	w.rest("a rotation that waits", func(s *v1alpha1.TLSStatus) bool { return len(s.CAs) == 2 })
	require.NoError(t, w.handshake(loaded, w.serverFiles()), "the running pod's connections go on")
	assert.Equal(t, []string{"both-shop/app"}, restarts(w.agent.Status.TLS))

	w.remove(pod)
	w.rest("the second CA alone", w.onlyCA(2))
	assert.NoError(t, w.handshake(w.agentFiles(), w.serverFiles()))
}

func testAllSecretsDeleted(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "all", nil)
	w.stable()
	for _, name := range []string{w.ca(1), w.layout.trust(), w.layout.server(), w.layout.leaf("all-shop")} {
		w.remove(w.secret("all", name))
	}
	w.rest("a CA of another name", w.onlyCA(2))
	assert.NoError(t, w.handshake(w.agentFiles(), w.serverFiles()))
}

func testNewTargetAfterALostCA(t *testing.T, config *rest.Config) {
	w := newWorld(t, config, "joins", nil)
	w.stable()
	agent := w.agentFiles()
	w.newPod("joins", "server", v1alpha1.TrustedAnnotationPrefix+"probe", "true")
	w.remove(w.secret("joins", w.ca(1)))
	w.addTarget("joins-bank")
	w.rest("the server to be named", func(s *v1alpha1.TLSStatus) bool { return len(s.Restart) == 1 })

	status := w.agent.Status.TLS
	assert.Equal(t, v1alpha1.RotationTrusting, status.Phase)
	assert.Nil(t, status.Restart[0].By, "the new target's pods fail until the server restarts")
	assert.NoError(t, verify(dataOf(w.secret("joins-bank", names.TLSSecret("probe"))), w.serverFiles(), ""))
	assert.Equal(t, agent["tls.crt"], w.agentFiles()["tls.crt"], "the other keeps the leaf that the server trusts")
}

func (w *world) addTarget(namespace string) {
	w.namespaces, w.others = append(w.namespaces, namespace), append(w.others, w.newCarrier(namespace))
	w.edit(func(s *spec) { s.TargetNamespaces = w.namespaces })
}

func TestLifecycleCertManagerIsDown(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	certmanager.Install(t, e.Config)
	e.GarbageCollector(t)
	w := newWorld(t, e.Config, "down", nil)
	w.invariant = func() error {
		if server := w.serverFiles(); server != nil && server.leaf() == nil {
			return errors.New("the server's Secret has no key pair")
		}
		return nil
	}
	const waits = "down/remora-agent-probe.trust is not written yet, because Certificate down/"
	w.fails(reason.CertificatePending, waits+w.ca(1))

	t.Log("It issues the CA, and goes down")
	stop := certmanager.Run(t, e.Config)
	env.Eventually(t, func(c *assert.CollectT) {
		var ca cmv1.Certificate
		require.NoError(c, w.admin.Get(t.Context(), client.ObjectKey{Namespace: "down", Name: w.ca(1)}, &ca))
		assert.NotNil(c, ca.Status.Revision)
		assert.NotNil(c, ca.Status.NotAfter)
		assert.Len(c, ca.Status.Conditions, 1)
	})
	stop()
	w.fails(reason.CertificatePending, waits+w.layout.leaf("down-shop"))
	assert.ErrorContains(t, w.step(), "check that cert-manager runs")
	assert.Nil(t, w.serverFiles())
	stop = certmanager.Run(t, e.Config)
	w.stable()
	stop()

	t.Log("A renewal falls due")
	server := &cmv1.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: "down", Name: w.layout.server()}}
	overdue := fmt.Appendf(nil, `{"status":{"renewalTime":%q}}`, time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
	require.NoError(t, w.admin.Status().Patch(t.Context(), server, client.RawPatch(types.MergePatchType, overdue)))
	w.operator.Forget(client.ObjectKeyFromObject(w.agent))
	w.fails(reason.CertificatePending, "was due for renewal")

	t.Log("The server gets another name")
	w.edit(func(s *spec) { s.Server.URL = "https://other.example.svc" })
	w.fails(reason.CertificatePending, w.layout.server()+" is not issued: cert-manager has not looked at it")
}
