package decide

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// generation returns the files of one CA generation, and what a pod's status should say of them.
func generation(t *testing.T, number byte) (map[string]string, *podstatus.TLS) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{AuthorityKeyId: []byte{number}, NotAfter: viewtest.Now.Add(time.Duration(number) * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(t, err)
	text, sum := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), sha256.Sum256(der)
	return map[string]string{"tls.crt": text, "ca.crt": text, "tls.key": "key"},
		&podstatus.TLS{Trusts: []string{hex.EncodeToString(sum[:])[:16]}, Issuers: []string{hex.EncodeToString([]byte{number})}, NotAfter: template.NotAfter}
}

func TestRenewedCertificates(t *testing.T) {
	oldFiles, oldTLS := generation(t, 1)
	newFiles, newTLS := generation(t, 2)
	has := func(way wire.Way, current map[string]string) viewtest.Change {
		return answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: way, LoadedCerts: oldFiles, CurrentCerts: current}, nil)
	}
	renewed := func(w *viewtest.World) {
		viewtest.Issued(newFiles)(w)
		w.TLS.ResourceVersion = "3"
	}
	live, mounted := has(wire.Live, oldFiles), has(wire.Startup, oldFiles)
	notWritten := answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Problem: reason.DiskFull.With("x"), LoadedCerts: oldFiles, CurrentCerts: oldFiles}, nil)

	for _, test := range []struct {
		name    string
		changes []viewtest.Change
		mode    wire.Mode
		want    *podstatus.TLS
	}{
		{"live, nothing new", []viewtest.Change{live}, "", oldTLS},
		{"live, renewed", []viewtest.Change{live, renewed}, wire.Refresh, oldTLS},
		{"live, renewed, no longer asks", []viewtest.Change{live, renewed, viewtest.Unannotated}, wire.Refresh, oldTLS},
		{"live, renewed, paused", []viewtest.Change{live, renewed, viewtest.Paused}, wire.Refresh, oldTLS},
		{"live, the Secret is gone", []viewtest.Change{live, func(w *viewtest.World) { w.TLS = nil }}, "", oldTLS},
		{"live, the push failed", []viewtest.Change{live, renewed, notWritten}, wire.Refresh, oldTLS},
		{"live, pushed, reads once", []viewtest.Change{live, renewed, has(wire.Live, newFiles)}, "", oldTLS},
		{"live, pushed, reloads", []viewtest.Change{viewtest.Reloading, live, renewed, has(wire.Live, newFiles)}, "", newTLS},
		{"injected, not yet seen", []viewtest.Change{viewtest.Injected}, wire.Inspect, &podstatus.TLS{}},
		{"injected, reads once", []viewtest.Change{viewtest.Injected, mounted, renewed}, "", oldTLS},
		{"injected, the kubelet lags", []viewtest.Change{viewtest.Reloading, viewtest.Injected, mounted, renewed, mounted}, wire.Inspect, oldTLS},
		{"injected, the kubelet caught up", []viewtest.Change{viewtest.Reloading, viewtest.Injected, mounted, renewed, has(wire.Startup, newFiles)}, "", newTLS},
	} {
		t.Run(test.name, func(t *testing.T) {
			v := For(viewtest.New(append([]viewtest.Change{viewtest.WantsTLS, viewtest.Labelled, viewtest.Issued(oldFiles)}, test.changes...)...).View())
			steps := v.Steps()
			assert.Equal(t, test.mode, steps[0].Mode)
			assert.Equal(t, test.want, v.Summarize(steps, nil).TLS)
		})
	}
}

func TestAPodTrustsWhatAllItsJVMsTrust(t *testing.T) {
	jvm := func(tls podstatus.TLS) Step {
		return Step{Record: podstatus.Container{State: podstatus.Loaded, Ran: true, TLS: &tls}}
	}
	assert.Equal(t,
		&podstatus.TLS{Trusts: []string{"b"}, Issuers: []string{"1", "2"}, NotAfter: viewtest.Now},
		For(viewtest.New().View()).podTLS([]Step{
			jvm(podstatus.TLS{Trusts: []string{"a", "b"}, Issuers: []string{"2"}, NotAfter: viewtest.Now.Add(time.Hour)}),
			jvm(podstatus.TLS{Trusts: []string{"b", "c"}, Issuers: []string{"1"}, NotAfter: viewtest.Now}),
		}))
}
