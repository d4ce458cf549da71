package attacher

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/podstatus"
)

// describeTLS reads the certificate files that one JVM uses. It returns nil if there is no leaf.
func describeTLS(files map[string]string) *podstatus.TLS {
	chain := parseCertificates(files[corev1.TLSCertKey])
	if len(chain) == 0 {
		return nil
	}
	tls := &podstatus.TLS{Issuers: []string{hex.EncodeToString(chain[0].AuthorityKeyId)}, NotAfter: chain[0].NotAfter.UTC()}
	for _, ca := range parseCertificates(files["ca.crt"]) {
		sum := sha256.Sum256(ca.Raw)
		tls.Trusts = append(tls.Trusts, hex.EncodeToString(sum[:8]))
	}
	slices.Sort(tls.Trusts)
	return tls
}

func parseCertificates(text string) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// podTLS combines the containers' certificates. It is empty while one of them has yet to be looked at,
// and in a pod that asks for a certificate and uses none.
func (v *view) podTLS(steps []step) *podstatus.TLS {
	var all *podstatus.TLS
	for _, s := range steps {
		tls := s.record.TLS
		switch {
		case !mayHaveAgent(s.record):
		case !s.record.Ran && v.labelled():
			return &podstatus.TLS{}
		case tls == nil:
		case all == nil:
			all = &podstatus.TLS{Trusts: slices.Clone(tls.Trusts), Issuers: slices.Clone(tls.Issuers), NotAfter: tls.NotAfter}
		default:
			all.Trusts = slices.DeleteFunc(all.Trusts, func(ca string) bool { return !slices.Contains(tls.Trusts, ca) })
			all.Issuers = slices.Compact(slices.Sorted(slices.Values(append(all.Issuers, tls.Issuers...))))
			if tls.NotAfter.Before(all.NotAfter) {
				all.NotAfter = tls.NotAfter
			}
		}
	}
	if all == nil && v.request.TLS {
		return &podstatus.TLS{}
	}
	return all
}
