package certmanager

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/test/tools"
)

const (
	// testLabel marks the CRDs that a test installed. No others are ever removed.
	testLabel = "test.remora.dev/cert-manager"
	patience  = 3 * time.Minute
	tick      = 50 * time.Millisecond
)

func newClient(t testing.TB, config *rest.Config) client.Client {
	scheme := runtime.NewScheme()
	require.NoError(t, apiextensionsv1.AddToScheme(scheme))
	require.NoError(t, cmv1.AddToScheme(scheme))
	c, err := client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return c
}

// install reports false if the CRDs are someone else's.
func install(t testing.TB, config *rest.Config) bool {
	Uninstall(t, config)
	c := newClient(t, config)
	err := c.Get(t.Context(), client.ObjectKey{Name: "certificates.cert-manager.io"}, &apiextensionsv1.CustomResourceDefinition{})
	if !apierrors.IsNotFound(err) {
		require.NoError(t, err)
		return false
	}
	t.Cleanup(func() { Uninstall(t, config) })
	for _, file := range crdFiles(t) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		crd := &apiextensionsv1.CustomResourceDefinition{}
		require.NoError(t, yaml.Unmarshal(text, crd))
		metav1.SetMetaDataLabel(&crd.ObjectMeta, testLabel, "true")
		require.NoError(t, c.Create(t.Context(), crd))
	}
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		for _, list := range []client.ObjectList{&cmv1.CertificateList{}, &cmv1.CertificateRequestList{}, &cmv1.IssuerList{}, &cmv1.ClusterIssuerList{}} {
			assert.NoError(collect, c.List(t.Context(), list))
		}
	}, patience, tick)
	return true
}

func crdFiles(t testing.TB) []string {
	cmd := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager")
	cmd.Dir = tools.Root()
	dir, err := cmd.Output()
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "deploy", "crds", "cert-manager.io_*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

// Uninstall removes the CRDs that Start installed, in this run or in one that was cut short.
func Uninstall(t testing.TB, config *rest.Config) {
	t.Helper()
	ctx, c := context.Background(), newClient(t, config)
	require.NoError(t, c.DeleteAllOf(ctx, &apiextensionsv1.CustomResourceDefinition{}, client.HasLabels{testLabel}))
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		var left apiextensionsv1.CustomResourceDefinitionList
		assert.NoError(collect, c.List(ctx, &left, client.HasLabels{testLabel}))
		assert.Zero(collect, len(left.Items))
	}, patience, tick)
}
