package servingcert

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	caCert = "ca.crt"
	caKey  = "ca.key"

	leafLifetime = 365 * 24 * time.Hour
	caLifetime   = 10 * leafLifetime
	// clockSkew lets an API server whose clock is behind accept a new certificate.
	clockSkew = time.Hour
	// overlap is how long earlier CAs are trusted beside a new one: many rounds of every replica.
	overlap = 5 * time.Minute
)

// bundle is what a configuration that trusts published should trust, given the Secret's CA.
func bundle(ca, published []byte, now time.Time) []byte {
	own, err := cert.ParseCertsPEM(ca)
	if err != nil || now.Sub(own[0].NotBefore.Add(clockSkew)) > overlap {
		return ca
	}
	// What does not parse is not trusted.
	others, _ := cert.ParseCertsPEM(published)
	text, _ := cert.EncodeCertificates(slices.DeleteFunc(others, own[0].Equal)...)
	return slices.Concat(ca, text)
}

// usable returns the Secret's leaf if it serves host for another third of its life.
func usable(data map[string][]byte, host string, now time.Time) (*tls.Certificate, bool) {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(data[caCert]) {
		return nil, false
	}
	_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now.Add(leafLifetime / 3)})
	return &pair, err == nil
}

// issue makes a new leaf and renews the CA. The CA keeps its key and name, so the old and the new CA each verify
// the old and the new leaf, and replicas can switch at any moment.
func issue(old map[string][]byte, host string, now time.Time) (map[string][]byte, error) {
	parsed, _ := keyutil.ParsePrivateKeyPEM(old[caKey])
	signer, ok := parsed.(crypto.Signer)
	var err error
	if !ok {
		if signer, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Remora webhook CA"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Remora webhook"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(leafLifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		// Loopback serves an operator that runs beside a local API server.
		DNSNames: []string{host, "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	data := map[string][]byte{}
	for _, pair := range []struct {
		certName, keyName string
		template          *x509.Certificate
		key               crypto.Signer
	}{{caCert, caKey, ca, signer}, {corev1.TLSCertKey, corev1.TLSPrivateKeyKey, leaf, key}} {
		der, err := x509.CreateCertificate(rand.Reader, pair.template, ca, pair.key.Public(), signer)
		if err != nil {
			return nil, err
		}
		data[pair.certName] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
		if data[pair.keyName], err = keyutil.MarshalPrivateKeyToPEM(pair.key); err != nil {
			return nil, err
		}
	}
	return data, nil
}
