package decide

import (
	"slices"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
)

// describeTLS reads the certificate files that one JVM uses. It returns nil if there is no leaf.
func describeTLS(files map[string]string) *podstatus.TLS {
	chain := podstatus.ParseCertificates([]byte(files[preset.CertFile]))
	if len(chain) == 0 {
		return nil
	}
	return new(podstatus.DescribeTLS(podstatus.ParseCertificates([]byte(files[preset.CAFile])), chain[0]))
}

// podTLS combines the containers' certificates. It is empty while one of them has yet to be looked at,
// and in a pod that asks for a certificate and uses none.
func (v Decider) podTLS(steps []Step) *podstatus.TLS {
	var all *podstatus.TLS
	for _, s := range steps {
		tls := s.Record.TLS
		switch {
		case !mayHaveAgent(s.Record):
		case !s.Record.Ran && v.Labelled():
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
	if all == nil && v.Request.TLS {
		return &podstatus.TLS{}
	}
	return all
}
