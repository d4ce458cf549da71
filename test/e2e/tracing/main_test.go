//go:build e2e

package tracing

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/tools"
)

const patience = 4 * time.Minute

// These are set by the first call of createNamespace, so a run that selects no test starts nothing.
var (
	api     client.Client
	server  *envtest.Environment
	workDir string
)

func TestMain(m *testing.M) {
	code := m.Run()
	if server != nil {
		_ = server.Stop()
	}
	_ = os.RemoveAll(workDir)
	os.Exit(code)
}

var start = sync.OnceValue(func() (err error) {
	ctrllog.SetLogger(logr.Discard())
	if workDir, err = os.MkdirTemp("", "remora-tracing-"); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", workDir, "./cmd/remora")
	build.Dir = tools.Root()
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the operator: %w\n%s", err, out)
	}
	assets, err := tools.Find("envtest")
	if err != nil {
		return err
	}
	server = &envtest.Environment{
		BinaryAssetsDirectory: assets, UseExistingCluster: new(false), ControlPlaneStartTimeout: patience,
		CRDDirectoryPaths: []string{filepath.Join(tools.Root(), "config", "crd")},
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
	}
	config, err := server.Start()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if api, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(workDir, "kubeconfig"), server.KubeConfig, 0o600)
})

// newNamespace makes the test parallel, and gives it a namespace for an operator of its own.
func newNamespace(t *testing.T) string {
	t.Helper()
	t.Parallel()
	return createNamespace(t)
}

func createNamespace(t *testing.T) string {
	t.Helper()
	require.NoError(t, start())
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "tracing-"}}
	require.NoError(t, api.Create(t.Context(), ns))
	return ns.Name
}

// eventually polls until check returns nil. On a timeout it reports the last error.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); ; <-ticker.C {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", patience, what, err)
		}
	}
}
