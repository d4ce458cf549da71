// Package env runs the real operator binary, under the chart's RBAC, against a real API server with no nodes.
package env

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/tools"
)

// Namespace is the operator's own.
const Namespace = "default"

// Env is an API server with Remora's CRDs. Its Client is an administrator's.
type Env struct {
	client.Client

	Config *rest.Config
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	// Program, if set, runs in place of the real binaries, with "operator" or "attacher" as its argument.
	Program func() (string, error)

	server *envtest.Environment
	dir    string
	// helperImage is the image of the operator that was last started.
	helperImage string
	// attacherEnviron is that of the attacher in the install that was last applied.
	attacherEnviron []string
	stopPretending  func()
}

// SetLogger is not safe for concurrent use, and tests start their servers side by side.
func init() { log.SetLogger(logr.Discard()) }

// New starts an API server for one test.
func New(t testing.TB, featureGates ...string) *Env {
	t.Helper()
	e, err := Start(featureGates...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Stop()) })
	return e
}

// Start starts an API server, which the caller stops.
func Start(featureGates ...string) (*Env, error) {
	e, err := start(func(server *envtest.APIServer) { server.Configure().Append("feature-gates", featureGates...) })
	if err == nil {
		err = e.pretendAttacher()
	}
	return e, err
}

// StartForNodes starts an API server for a caller that brings a controller manager, nodes and the attacher.
func StartForNodes() (*Env, error) {
	return start(func(server *envtest.APIServer) { server.Configure().Disable("disable-admission-plugins") })
}

func start(configure func(*envtest.APIServer)) (*Env, error) {
	binaries, err := tools.Find("envtest")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "remora-env-")
	if err != nil {
		return nil, err
	}
	e := &Env{dir: dir, stopPretending: func() {}, Kubeconfig: filepath.Join(dir, "admin.kubeconfig"), server: &envtest.Environment{
		BinaryAssetsDirectory:    binaries,
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: Patience},
		CRDDirectoryPaths:        []string{filepath.Join(tools.Root(), "config", "crd")},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: Patience,
		ControlPlaneStopTimeout:  Patience,
	}}
	if err := e.configureAudit(); err != nil {
		return nil, err
	}
	// As on OpenShift, setting an owner reference takes rights of its own.
	e.server.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	// As from Kubernetes 1.35, unless a later gate says otherwise.
	e.server.ControlPlane.GetAPIServer().Configure().Append("feature-gates", "EnvFiles=true")
	configure(e.server.ControlPlane.GetAPIServer())
	if e.Config, err = e.server.Start(); err != nil {
		return nil, fmt.Errorf("start the API server: %w", err)
	}
	e.Config.WarningHandler = rest.NewWarningWriter(io.Discard, rest.WarningWriterOptions{})
	if e.Client, err = NewClient(e.Config); err == nil {
		err = os.WriteFile(e.Kubeconfig, e.server.KubeConfig, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

// Stop ends the API server.
func (e *Env) Stop() error {
	e.stopPretending()
	return errors.Join(e.server.Stop(), os.RemoveAll(e.dir))
}

// WebhookCertDir holds a serving certificate for loopback, as OLM or cert-manager would mount one.
func (e *Env) WebhookCertDir() string { return e.server.WebhookInstallOptions.LocalServingCertDir }

// NewClient returns a client that knows Remora's kinds. Its Scheme takes more.
func NewClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// As returns a client that acts as a user.
func (e *Env) As(t testing.TB, user string) client.Client {
	t.Helper()
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = user
	c, err := NewClient(config)
	require.NoError(t, err)
	return c
}

// NewNamespace creates a namespace whose name starts with prefix, and returns the name.
func (e *Env) NewNamespace(t testing.TB, prefix string) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	require.NoError(t, e.Create(t.Context(), namespace))
	return namespace.Name
}

// Patience is how long a test waits, which suits a heavily loaded machine.
const Patience = 3 * time.Minute

// Eventually polls until check passes.
func Eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, Patience, 50*time.Millisecond)
}
