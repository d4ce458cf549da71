//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/test/rig"
)

// TestInstallHelm installs the chart for two namespaces, and removes the operator before its resources.
func TestInstallHelm(t *testing.T) {
	r := env.Bare(t)
	e := newEstate(t, r)
	// The release's Roles go with the namespaces, so no other test may inherit it.
	t.Cleanup(r.Uninstall)
	r.Install("--set=watchNamespaces={"+estateFirst+","+estateSecond+"},replicas=2", "--set=tracing.enabled=false")
	checkReplicas(t, r)
	injected := e.serve()
	running := r.Ready(e.live)[0]

	r.Uninstall()
	e.restart(injected)
	sameRun(t, r, e.live, running)
	assert.NotContains(t, r.Ask(r.Grow(e.started), "/args"), "-javaagent:")
	require.NoError(t, r.Client.Delete(t.Context(), e.agent))
	e.deleteNamespaces()
}

// checkReplicas sees that one of two replicas leads, and both serve a certificate that the API server trusts.
func checkReplicas(t *testing.T, r *rig.Rig) {
	t.Helper()
	var config admissionv1.MutatingWebhookConfiguration
	require.NoError(t, r.Client.Get(t.Context(), client.ObjectKey{Name: "remora"}, &config))
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "remora-webhook.default.svc"}
	require.True(t, trust.RootCAs.AppendCertsFromPEM(config.Webhooks[0].ClientConfig.CABundle))

	pods := r.WaitPods(rig.OperatorNamespace, rig.OperatorPods, 2)
	for _, pod := range pods {
		r.Eventually("the webhook of "+pod.Name, func() error {
			conn, err := r.Dial(t.Context(), "tcp", net.JoinHostPort(pod.Status.PodIP, "9443"))
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }()
			return tls.Client(conn, trust).HandshakeContext(t.Context())
		})
	}
	r.Eventually("a leader", func() error {
		holders := r.Kubectl("get", "leases", "--namespace", rig.OperatorNamespace, "--output=jsonpath={.items[*].spec.holderIdentity}")
		if strings.Contains(holders, pods[0].Name) == strings.Contains(holders, pods[1].Name) {
			return fmt.Errorf("the leases are held by %q", holders)
		}
		return nil
	})
}
