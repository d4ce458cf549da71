package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// injectQuickStart runs the command on the quick start's own JavaAgent, with a Deployment on standard input.
func injectQuickStart(t *testing.T, agent string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	page, err := os.ReadFile("../../docs/quick-start.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "agent.yaml"), []byte(example), 0o600))

	var out, errs bytes.Buffer
	root := New()
	root.SetArgs(append([]string{"inject", "-f", dir, "-f", "-"}, args...))
	root.SetIn(strings.NewReader(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop, annotations: {remora.dev/inject-agent: "` + agent + `"}}
spec: {template: {spec: {containers: [{name: app, image: example.com/cart}]}}}`))
	root.SetOut(&out)
	root.SetErr(&errs)
	err = root.ExecuteContext(t.Context())
	return out.String(), errs.String(), err
}

func TestInjectPrintsAList(t *testing.T) {
	stdout, stderr, err := injectQuickStart(t, "true", "-o", "json")
	require.NoError(t, err)
	assert.Empty(t, stderr)
	var list corev1.PodList
	require.NoError(t, json.Unmarshal([]byte(stdout), &list))
	assert.Equal(t, "List", list.Kind)
	require.Len(t, list.Items, 1)
	assert.Equal(t, "registry.example.com/byteman:4", list.Items[0].Spec.InitContainers[1].Image)
	assert.Contains(t, stdout, "listener:true,port:9091")
}

func TestInjectFailsOnARefusalAndStillPrintsThePod(t *testing.T) {
	stdout, stderr, err := injectQuickStart(t, "bytman")
	require.ErrorContains(t, err, "1 of 1 pods")
	assert.Contains(t, stderr, "deployment/cart: UnknownAgent")
	assert.Contains(t, stdout, "kind: Pod")
	assert.NotContains(t, stdout, "initContainers")
}

func TestInjectRefusesAnUnknownFormat(t *testing.T) {
	stdout, _, err := injectQuickStart(t, "true", "-o", "xml")
	require.ErrorContains(t, err, "use one of yaml, json")
	assert.Empty(t, stdout)
}
