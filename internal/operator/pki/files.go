package pki

import (
	"crypto/x509"
	"encoding/pem"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
)

func encode(certs ...*x509.Certificate) []byte {
	var text []byte
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})...)
	}
	return text
}

// files is the content of a Secret.
type files map[string][]byte

// trustFiles holds at least one CA as a bundle, and the last ones in the slots.
func trustFiles(cas []*x509.Certificate) files {
	f := files{preset.CAFile: encode(cas...)}
	cas = cas[max(0, len(cas)-preset.CASlots):]
	for i := range preset.CASlots {
		f[preset.CASlotFile(i)] = encode(cas[min(i, len(cas)-1)])
	}
	return f
}

// leaf returns the first certificate of a whole key pair, or nil.
func (f files) leaf() *x509.Certificate {
	chain := podstatus.ParseCertificates(f[preset.CertFile])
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
