package pki

import (
	"bytes"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"time"

	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// verify checks the files that pods mount: each served namespace's certificate against the server's CAs, and the reverse.
func (r *run) verify(served []string) error {
	if len(r.unreadable) > 0 {
		return r.unreadable[slices.Min(slices.Collect(maps.Keys(r.unreadable)))]
	}
	server := dataOf(r.trust)
	if server == nil {
		return reason.CertificatePending.With("cert-manager has issued nothing yet")
	}
	agentsCAs := pool(server[preset.CAFile])
	// Nearly all namespaces have the same bundle.
	trustsServer := map[string]bool{}
	var lacking []string
	for _, namespace := range served {
		agent := dataOf(r.copies[namespace])
		bundle := agent[preset.CAFile]
		if _, known := trustsServer[string(bundle)]; !known && r.agent.Spec.Server.CASecretRef.Name == "" {
			trustsServer[string(bundle)] = server.verify(pool(bundle), r.now) == nil
		} else if !known {
			trustsServer[string(bundle)] = bytes.Equal(bundle, server[serverCAFile])
		}
		if !trustsServer[string(bundle)] || agent.verify(agentsCAs, r.now) != nil {
			lacking = append(lacking, namespace)
		}
	}
	if len(lacking) > 0 {
		return reason.CertificateNotInPlace.With("Secret %s is missing in namespace %s, or it and Secret %s/%s do not verify each other",
			names.TLSSecret(r.agent.Name), firstFew(lacking), r.agent.Namespace, r.layout.trust())
	}
	return nil
}

func pool(bundle []byte) *x509.CertPool {
	cas := x509.NewCertPool()
	cas.AppendCertsFromPEM(bundle)
	return cas
}

func (f files) verify(cas *x509.CertPool, now time.Time) error {
	leaf := f.leaf()
	if leaf == nil {
		return errors.New("there is no key pair")
	}
	// cert-manager's clock may be ahead of ours.
	if leaf.NotBefore.After(now) {
		now = leaf.NotBefore
	}
	_, err := leaf.Verify(x509.VerifyOptions{
		Roots: cas, Intermediates: pool(f[preset.CertFile]), CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	return err
}
