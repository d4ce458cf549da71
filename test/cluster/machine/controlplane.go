//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

const corefile = `cluster.local in-addr.arpa {
    errors
    kubernetes {
        kubeconfig admin.conf remora-test
        pods insecure
        ttl 1
    }
}
. {
    template ANY ANY {
        rcode NXDOMAIN
    }
}
`

func (m *machine) startControlPlane() error {
	outside, err := inherit(3)
	if err != nil {
		return err
	}
	go m.forward(outside, apiAddress)
	return errors.Join(
		writeCredentials(outside.Addr().String()),
		m.start("./etcd", "--data-dir=etcd-data", "--unsafe-no-fsync",
			"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379"),
		m.start("./kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
			"--advertise-address="+hostIP, "--service-cluster-ip-range="+serviceCIDR,
			"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
			"--kubelet-client-certificate=admin.crt", "--kubelet-client-key=admin.key",
			"--kubelet-preferred-address-types=InternalIP", "--kubelet-timeout=60s", "--enable-aggregator-routing",
			"--feature-gates=ImageVolume=true,EnvFiles="+strconv.FormatBool(*apiServerEnvFiles)),
	)
}

// startControllers starts what gives up without an API server.
func (m *machine) startControllers() error {
	return errors.Join(
		// The node is slow on a busy machine, and must not be taken for dead.
		m.start("./kube-controller-manager", "--kubeconfig=admin.conf", "--leader-elect=false", "--secure-port=0",
			"--use-service-account-credentials", "--node-monitor-grace-period=1h", "--kube-api-qps=200", "--kube-api-burst=400",
			"--root-ca-file=ca.crt", "--service-account-private-key-file=server.key", "--flex-volume-plugin-dir=flex"),
		m.start("./kube-scheduler", "--kubeconfig=admin.conf", "--leader-elect=false", "--secure-port=0"),
		os.WriteFile("Corefile", []byte(corefile), 0o600),
		m.start("./coredns"),
	)
}

func (m *machine) waitUntilReady() error {
	api, err := adminClient()
	if err != nil {
		return err
	}
	if err := m.await(api, "/readyz", "ok", "kube-apiserver"); err != nil {
		return err
	}
	if err := m.startControllers(); err != nil {
		return err
	}
	if err := m.await(api, "/api/v1/namespaces/default/serviceaccounts/default", "uid", "kube-controller-manager"); err != nil {
		return err
	}
	return m.await(api, "/api/v1/nodes/node", `"reason":"KubeletReady"`, qemu)
}

// await polls the API server until its answer holds want. The log of culprit explains a timeout.
func (m *machine) await(api *http.Client, path, want, culprit string) error {
	deadline := time.After(15 * time.Minute)
	for {
		if resp, err := api.Get("https://" + apiAddress + path); err == nil {
			body, _ := io.ReadAll(resp.Body)
			_ = resp.Body.Close()
			if resp.StatusCode == http.StatusOK && bytes.Contains(body, []byte(want)) {
				return nil
			}
		}
		select {
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		case <-deadline:
			return fmt.Errorf("%s did not become ready; the log of %s ends:\n%s", path, culprit, tail(culprit))
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func adminClient() (*http.Client, error) {
	cert, err := tls.LoadX509KeyPair("admin.crt", "admin.key")
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile("ca.crt")
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	config := &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{cert}}
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: config}}, nil
}
