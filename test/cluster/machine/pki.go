//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// identity is a certificate with its key, also written as NAME.crt and NAME.key.
type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue signs a certificate, by itself if ca is nil.
func issue(name string, cert *x509.Certificate, ca *identity) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	id := &identity{cert: cert, key: key}
	if ca == nil {
		ca = id
	}
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	certDER, err := x509.CreateCertificate(rand.Reader, cert, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	id.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	id.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})
	return id, errors.Join(os.WriteFile(name+".crt", id.certPEM, 0o600), os.WriteFile(name+".key", id.keyPEM, 0o600))
}

// writeCredentials writes every key and kubeconfig. The host reaches the API server at outside.
func writeCredentials(outside string) error {
	ca, err := issue("ca", &x509.Certificate{
		Subject: pkix.Name{CommonName: "remora-test"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	_, serverErr := issue("server", &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kubernetes"},
		DNSNames:    []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
		IPAddresses: []net.IP{net.ParseIP("127.0.0.1"), net.ParseIP("10.96.0.1"), net.ParseIP(hostIP), net.ParseIP(nodeIP)},
	}, ca)
	admin, adminErr := issue("admin", client("admin", "system:masters"), ca)
	node, nodeErr := issue("node", client("system:node:node", "system:nodes"), ca)
	if err := errors.Join(serverErr, adminErr, nodeErr); err != nil {
		return err
	}
	return errors.Join(
		writeKubeconfig("kubeconfig", outside, ca, admin),
		writeKubeconfig("admin.conf", apiAddress, ca, admin),
		writeKubeconfig("node.conf", apiAddress, ca, node),
	)
}

func client(user, group string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: user, Organization: []string{group}}}
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: remora-test
contexts:
- {name: remora-test, context: {cluster: remora-test, user: remora-test}}
clusters:
- {name: remora-test, cluster: {server: "https://%s", certificate-authority-data: %s}}
users:
- {name: remora-test, user: {client-certificate-data: %s, client-key-data: %s}}
`

func writeKubeconfig(file, address string, ca, user *identity) error {
	b64 := base64.StdEncoding.EncodeToString
	return os.WriteFile(file, fmt.Appendf(nil, kubeconfig, address, b64(ca.certPEM), b64(user.certPEM), b64(user.keyPEM)), 0o600)
}
