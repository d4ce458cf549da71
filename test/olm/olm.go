// Package olm runs the real Operator Lifecycle Manager against a test's API server, with a
// catalog of the committed bundle.
package olm

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"remora.dev/remora/internal/version"
	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/tools"
)

// Namespace is where the samples look for the catalog. The caller creates it.
const Namespace = "olm"

// CSV names the bundle's ClusterServiceVersion.
var CSV = "remora.v" + version.Version

// Catalog runs make catalog on a copy of the bundle that names this operator image, and returns
// the catalog's directory.
func Catalog(t testing.TB, image string) string {
	t.Helper()
	bundle, catalog := filepath.Join(t.TempDir(), "bundle"), filepath.Join(t.TempDir(), "catalog")
	require.NoError(t, os.CopyFS(bundle, os.DirFS(filepath.Join(tools.Root(), "bundle"))))
	csv := filepath.Join(bundle, "manifests", "remora.clusterserviceversion.yaml")
	text, err := os.ReadFile(csv)
	require.NoError(t, err)
	text = regexp.MustCompile(`remora\.dev/remora:\S+`).ReplaceAllLiteral(text, []byte(image))
	require.NoError(t, os.WriteFile(csv, text, 0o644))

	out, err := exec.Command("make", "-C", tools.Root(), "catalog", "BUNDLE_DIR="+bundle, "CATALOG_DIR="+catalog, "BUNDLE_IMAGE=").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return catalog
}

// Start installs OLM's CRDs and runs OLM until the test ends. It returns the sample
// CatalogSource, pointed at the catalog, for the caller to create.
func Start(t testing.TB, kubeconfig, catalog string) *unstructured.Unstructured {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.Command(tools.Path(t, "olm"), Namespace, catalog)
	// OLM's informers predate streamed lists. CI is set everywhere, so that a developer's run is the same as CI's.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "CI=true", "KUBE_FEATURE_WatchListClient=false", "TMPDIR="+t.TempDir())
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("The end of OLM's log:\n%s", log.Bytes()[max(0, log.Len()-12000):])
		}
	})

	timeout := time.AfterFunc(6*time.Minute, func() { _ = cmd.Process.Kill() })
	defer timeout.Stop()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "OLM did not start")

	source := Sample(t, "catalog-source")[0]
	source.Object["spec"] = map[string]any{"sourceType": "grpc", "address": strings.TrimSpace(address)}
	return source
}

// Sample reads a file of config/samples/olm.
func Sample(t testing.TB, name string) manifest.Objects {
	t.Helper()
	objects, err := manifest.Read(filepath.Join(tools.Root(), "config", "samples", "olm", name+".yaml"))
	require.NoError(t, err)
	return objects
}
