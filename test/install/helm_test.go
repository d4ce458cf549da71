package install

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// TestHelmRelease follows one release from install to uninstall. No operator runs, so every call
// to a webhook fails.
func TestHelmRelease(t *testing.T) {
	s := startAPIServer(t, namespace, "shop", "other")
	upgrade := func(t *testing.T, chart string, flags ...string) {
		s.run(t, "helm", append([]string{"upgrade", "--install", "--reset-values", "remora", chart, "--namespace=" + namespace}, flags...)...)
	}
	upgrade(t, olderChart(t))
	s.run(t, "kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=4m")

	t.Run("by default the operator works everywhere, and is no administrator", func(t *testing.T) {
		s.awaitRights(t, namespace, map[string]bool{
			"create pods/exec": true, "list secrets": true, "update leases.coordination.k8s.io " + namespace: true,
			"update leases.coordination.k8s.io shop":                           false,
			"create clusterroles.rbac.authorization.k8s.io":                    false,
			"escalate roles.rbac.authorization.k8s.io shop":                    false,
			"bind roles.rbac.authorization.k8s.io shop":                        false,
			"patch mutatingwebhookconfigurations.admissionregistration.k8s.io": false,
		})
	})

	const webhooks, caBundle = "mutatingwebhookconfiguration/remora", "Y2E="
	s.run(t, "kubectl", "patch", webhooks, "--type=json", `--patch=[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"`+caBundle+`"}]`)
	upgrade(t, chart, "--set=watchNamespaces={shop},networkPolicy.enabled=true,tracing.sidecar.enabled=true")

	t.Run("an upgrade updates the CRDs and keeps the caBundle", func(t *testing.T) {
		assert.NotContains(t, s.run(t, "kubectl", "get", "crd/javaagents.remora.dev", "--output=yaml"), "renamedSince")
		assert.Equal(t, caBundle, s.run(t, "kubectl", "get", webhooks, "--output=jsonpath={.webhooks[0].clientConfig.caBundle}"))
	})
	t.Run("with a list the operator has Roles", func(t *testing.T) {
		s.awaitRights(t, namespace, map[string]bool{
			"create pods/exec shop": true, "get secrets shop": true, "create secrets " + namespace: true, "watch namespaces": true,
			"create pods/exec other": false, "get secrets other": false, "list pods": false, "list javaagents.remora.dev": false,
		})
	})
	t.Run("a start-up-only install cannot exec", func(t *testing.T) {
		upgrade(t, chart, "--set=liveAttach=false")
		s.awaitRights(t, namespace, map[string]bool{
			"list pods": true, "create pods/exec shop": false, "get pods/exec shop": false, "patch pods/ephemeralcontainers shop": false,
		})
	})
	t.Run("with the operator down, pods start and specs are refused", func(t *testing.T) {
		s.run(t, "kubectl", "run", "app", "--image=app", "--namespace=shop")
		_, err := s.try(t, "kubectl", "create", "--filename=config/samples/javaagent.yaml", "--namespace=shop")
		assert.ErrorContains(t, err, `failed calling webhook "authors.remora.dev"`)
	})

	s.run(t, "helm", "uninstall", "remora", "--namespace="+namespace)
	t.Run("an uninstall keeps only the CRDs, and the samples fit them", func(t *testing.T) {
		assert.Empty(t, s.run(t, "kubectl", "get", "--all-namespaces", "--selector=remora.dev/component", "--output=name",
			"deployments,services,serviceaccounts,roles,clusterroles,mutatingwebhookconfigurations,validatingwebhookconfigurations"))
		eventually(t, func(c *assert.CollectT) {
			_, err := s.try(t, "kubectl", "apply", "--kustomize=config/samples", "--validate=strict", "--namespace=shop")
			assert.NoError(c, err)
		})
	})

	t.Run("the manual's second install takes the kept CRDs over in another namespace", func(t *testing.T) {
		manual, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "install.md"))
		require.NoError(t, err)
		command := regexp.MustCompile(`(?m)^helm (install .* --take-ownership) \\$`).FindStringSubmatch(string(manual))[1]
		s.run(t, "helm", strings.Fields(command)...)
		s.run(t, "helm", "uninstall", "remora", "--namespace=platform")
		s.run(t, "kubectl", "get", "javaagent/my-agent", "--namespace=shop")
	})

	t.Run("install.yaml takes over, and only spec changes other than a pause need the operator", func(t *testing.T) {
		s.run(t, "kubectl", "apply", "--filename=install.yaml")
		for _, resource := range []string{"javaagent/my-agent", "agentcarrier/my-local-agent"} {
			eventually(t, func(c *assert.CollectT) {
				_, err := s.try(t, "kubectl", "patch", resource, "--namespace=shop", "--dry-run=server", "--type=merge", `--patch={"spec":{"agent":{"args":"x"}}}`)
				assert.ErrorContains(c, err, "failed calling webhook")
			})
			s.run(t, "kubectl", "patch", resource, "--namespace=shop", "--type=merge", `--patch={"spec":{"paused":true}}`)
		}
		s.run(t, "kubectl", "label", "remora", "--all", "--namespace=shop", "team=a")
		assert.Equal(t, 3, strings.Count(s.run(t, "kubectl", "delete", "remora", "--all", "--namespace=shop"), " deleted"))
	})
}

// olderChart is the chart as if a field of JavaAgent once had another name.
func olderChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(tools.Root(), chart))))
	path := filepath.Join(dir, "files", "crds", "remora.dev_javaagents.yaml")
	crd, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(crd), " paused:")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(crd), " paused:", " renamedSince:")), 0o644))
	return dir
}
