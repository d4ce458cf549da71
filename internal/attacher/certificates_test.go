package attacher

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// generation returns the files of one CA generation, and what a pod's status should say of them.
func generation(t *testing.T, number byte) (map[string]string, *podstatus.TLS) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{AuthorityKeyId: []byte{number}, NotAfter: now.Add(time.Duration(number) * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(t, err)
	text, sum := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), sha256.Sum256(der)
	return map[string]string{"tls.crt": text, "ca.crt": text, "tls.key": "key"},
		&podstatus.TLS{Trusts: []string{hex.EncodeToString(sum[:])[:16]}, Issuers: []string{hex.EncodeToString([]byte{number})}, NotAfter: template.NotAfter}
}

func TestRenewedCertificates(t *testing.T) {
	oldFiles, oldTLS := generation(t, 1)
	newFiles, newTLS := generation(t, 2)
	has := func(way wire.Way, current map[string]string) change {
		return answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: way, LoadedCerts: oldFiles, CurrentCerts: current}, nil)
	}
	renewed := func(w *world) {
		issued(newFiles)(w)
		w.tls.ResourceVersion = "3"
	}
	live, mounted := has(wire.Live, oldFiles), has(wire.Startup, oldFiles)
	notWritten := answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Problem: reason.DiskFull.With("x"), LoadedCerts: oldFiles, CurrentCerts: oldFiles}, nil)

	for _, test := range []struct {
		name    string
		changes []change
		mode    wire.Mode
		want    *podstatus.TLS
	}{
		{"live, nothing new", []change{live}, "", oldTLS},
		{"live, renewed", []change{live, renewed}, wire.Refresh, oldTLS},
		{"live, renewed, no longer asks", []change{live, renewed, unannotated}, wire.Refresh, oldTLS},
		{"live, renewed, paused", []change{live, renewed, paused}, wire.Refresh, oldTLS},
		{"live, the Secret is gone", []change{live, func(w *world) { w.tls = nil }}, "", oldTLS},
		{"live, the push failed", []change{live, renewed, notWritten}, wire.Refresh, oldTLS},
		{"live, pushed, reads once", []change{live, renewed, has(wire.Live, newFiles)}, "", oldTLS},
		{"live, pushed, reloads", []change{reloading, live, renewed, has(wire.Live, newFiles)}, "", newTLS},
		{"injected, not yet seen", []change{injected}, wire.Inspect, &podstatus.TLS{}},
		{"injected, reads once", []change{injected, mounted, renewed}, "", oldTLS},
		{"injected, the kubelet lags", []change{reloading, injected, mounted, renewed, mounted}, wire.Inspect, oldTLS},
		{"injected, the kubelet caught up", []change{reloading, injected, mounted, renewed, has(wire.Startup, newFiles)}, "", newTLS},
	} {
		t.Run(test.name, func(t *testing.T) {
			v := newWorld(append([]change{wantsTLS, labelled, issued(oldFiles)}, test.changes...)...).view()
			steps := v.steps()
			assert.Equal(t, test.mode, steps[0].mode)
			assert.Equal(t, test.want, v.summarize(steps, nil).TLS)
		})
	}
}

func TestAPodTrustsWhatAllItsJVMsTrust(t *testing.T) {
	jvm := func(tls podstatus.TLS) step {
		return step{record: podstatus.Container{State: podstatus.Loaded, Ran: true, TLS: &tls}}
	}
	assert.Equal(t,
		&podstatus.TLS{Trusts: []string{"b"}, Issuers: []string{"1", "2"}, NotAfter: now},
		newWorld().view().podTLS([]step{
			jvm(podstatus.TLS{Trusts: []string{"a", "b"}, Issuers: []string{"2"}, NotAfter: now.Add(time.Hour)}),
			jvm(podstatus.TLS{Trusts: []string{"b", "c"}, Issuers: []string{"1"}, NotAfter: now}),
		}))
}

func TestACallbackNameThatDNSLacksIsReportedAfterAWhile(t *testing.T) {
	w := newWorld(wantsTLS, labelled, recorded(podstatus.Container{State: podstatus.Loaded, Ran: true, TLS: &podstatus.TLS{}}))
	w.carrier.Spec.Agent.Port = 9977
	var answer error = &net.DNSError{IsNotFound: true}
	a := &attacher{resolve: func(context.Context, string) ([]string, error) { return nil, answer }}
	v := w.view()
	checkAt := func(later time.Duration) *reason.Problem {
		v.now = now.Add(later)
		problem, _ := a.checkCallback(t.Context(), v, v.memory)
		return problem
	}

	assert.Nil(t, checkAt(0))
	status := v.summarize(v.steps(), checkAt(time.Minute))
	assert.Equal(t, podstatus.Loaded, status.State)
	assert.Contains(t, status.Message, "10-0-0-7.remora-agent-probe.shop.svc does not resolve")
	answer = nil
	assert.Nil(t, checkAt(time.Hour))
}
