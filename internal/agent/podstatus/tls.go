package podstatus

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"time"
)

// TLS says which certificates a pod's JVMs use. It is empty until the attacher has looked.
type TLS struct {
	// Trusts holds the fingerprints of the CAs that every JVM of the pod has loaded.
	Trusts []string `json:"trusts,omitempty"`
	// Issuers holds the hex authority key IDs of the leaves that the JVMs present.
	Issuers []string `json:"issuers,omitempty"`
	// NotAfter is when the first of those leaves expires.
	NotAfter time.Time `json:"notAfter,omitzero"`
}

// DescribeTLS is the TLS of a program that trusts cas and presents leaf, which may be nil.
func DescribeTLS(cas []*x509.Certificate, leaf *x509.Certificate) TLS {
	var tls TLS
	for _, ca := range cas {
		tls.Trusts = append(tls.Trusts, Fingerprint(ca.Raw))
	}
	slices.Sort(tls.Trusts)
	if leaf != nil {
		tls.Issuers, tls.NotAfter = []string{IssuerKey(leaf)}, leaf.NotAfter.UTC()
	}
	return tls
}

// Fingerprint names a certificate, given as DER, in TLS.Trusts.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:8])
}

// IssuerKey names the key that signed a leaf in TLS.Issuers.
func IssuerKey(leaf *x509.Certificate) string { return hex.EncodeToString(leaf.AuthorityKeyId) }

// ParseCertificates returns the certificates in PEM text. Whatever else it holds, such as a key, is left behind.
func ParseCertificates(text []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
