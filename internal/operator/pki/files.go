package pki

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"

	"remora.dev/remora/internal/agent/preset"
)

// Slots is how many files of one CA each go with a bundle. An agent's settings name them before anyone knows
// how many CAs there will be, so they always exist, and spare ones repeat a CA.
const Slots = 4

func slotFile(i int) string { return fmt.Sprintf("ca-%d.crt", i) }

// parse returns the certificates in PEM text. Whatever else it holds, such as a key, is left behind.
func parse(text []byte) []*x509.Certificate {
	var certs []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

func encode(certs ...*x509.Certificate) []byte {
	var text []byte
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return text
}

// fingerprint is the form that podstatus.TLS.Trusts has.
func fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:8])
}

// signingKey is the form that podstatus.TLS.Issuers has.
func signingKey(leaf *x509.Certificate) string { return hex.EncodeToString(leaf.AuthorityKeyId) }

// files is the content of a Secret.
type files map[string][]byte

// trustFiles holds at least one CA as a bundle, and the last ones in the slots.
func trustFiles(cas []*x509.Certificate) files {
	f := files{preset.CAFile: encode(cas...)}
	cas = cas[max(0, len(cas)-Slots):]
	for i := range Slots {
		f[slotFile(i)] = encode(cas[min(i, len(cas)-1)])
	}
	return f
}

// leaf returns the first certificate of a whole key pair, or nil.
func (f files) leaf() *x509.Certificate {
	chain := parse(f[preset.CertFile])
	if len(chain) == 0 || len(f[preset.KeyFile]) == 0 {
		return nil
	}
	return chain[0]
}

// copyPair takes a leaf's key pair from another Secret. It never takes a CA's.
func (f files) copyPair(from files) {
	if leaf := from.leaf(); leaf != nil && !leaf.IsCA {
		f[preset.CertFile], f[preset.KeyFile] = from[preset.CertFile], from[preset.KeyFile]
	}
}
