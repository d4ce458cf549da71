// Package cluster provides a Kubernetes cluster with a real kubelet, and a registry that it
// pulls from. It never touches the cluster of the user's kubeconfig.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// The variables that choose a cluster.
const (
	// KubeconfigVar names the kubeconfig of an existing cluster. Tests install into it as its admin.
	KubeconfigVar = "REMORA_TEST_KUBECONFIG"
	// RegistryVar goes with KubeconfigVar: a repository prefix that this machine can push to and
	// the cluster can pull from, under the same name.
	RegistryVar = "REMORA_TEST_REGISTRY"
	// ProviderVar is "kind" or "vm". The default is kind where Docker runs.
	ProviderVar = "REMORA_TEST_PROVIDER"
)

// Logf reports progress.
type Logf func(format string, args ...any)

// Cluster is a running cluster.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config is its content.
	Config *rest.Config
	// Registry is the prefix of the names of images, for pushes and pods alike.
	Registry string

	envFiles Gate
	stop     func() error
}

// Gate says in which parts of a cluster a feature gate is on.
type Gate struct{ APIServer, Kubelet bool }

// Open joins the cluster that KubeconfigVar names, or else starts one. Close it when done.
func Open(ctx context.Context, logf Logf) (*Cluster, error) {
	return open(ctx, logf, Gate{APIServer: true, Kubelet: true}, (*Cluster).start)
}

// StartWithEnvFiles starts a cluster of the caller's own in a virtual machine, with the feature gate EnvFiles as given.
func StartWithEnvFiles(ctx context.Context, logf Logf, envFiles Gate) (*Cluster, error) {
	return open(ctx, logf, envFiles, (*Cluster).startVM)
}

func open(ctx context.Context, logf Logf, envFiles Gate, start func(*Cluster, context.Context, Logf) error) (*Cluster, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the demo and the end-to-end tests build their images from this machine's JDK, so they need Linux")
	}
	c := &Cluster{envFiles: envFiles, stop: func() error { return nil }}
	err := start(c, ctx, logf)
	if err == nil {
		c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.Config.QPS = -1
	return c, nil
}

// Close removes a cluster that Open started, and leaves one that it joined.
func (c *Cluster) Close() error { return c.stop() }

// Env returns shell commands that point kubectl and the tests at the cluster.
func (c *Cluster) Env() string {
	return fmt.Sprintf("export KUBECONFIG='%[1]s' %[2]s='%[1]s' %[3]s='%[4]s'", c.Kubeconfig, KubeconfigVar, RegistryVar, c.Registry)
}

func (c *Cluster) start(ctx context.Context, logf Logf) (err error) {
	if path := os.Getenv(KubeconfigVar); path != "" {
		if c.Registry = os.Getenv(RegistryVar); c.Registry == "" {
			return fmt.Errorf("%s is set, so %s must name a registry that the cluster can pull from", KubeconfigVar, RegistryVar)
		}
		logf("Using the cluster of %s", path)
		c.Kubeconfig, err = filepath.Abs(path)
		return err
	}
	provider := os.Getenv(ProviderVar)
	switch {
	case provider == "kind", provider == "" && dockerRuns(ctx):
		return c.startKind(ctx, logf)
	case provider == "vm", provider == "":
		return c.startVM(ctx, logf)
	}
	return fmt.Errorf("%s is %q: use kind or vm", ProviderVar, provider)
}

// newStateDir returns a private directory. It avoids /tmp, which is often small and in memory.
func (c *Cluster) newStateDir() (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "remora-cluster-")
	if err != nil {
		return "", err
	}
	c.Kubeconfig = filepath.Join(dir, "kubeconfig")
	c.onClose(func() error { return os.RemoveAll(dir) })
	return dir, nil
}

// onClose adds a step to Close, before the earlier ones.
func (c *Cluster) onClose(step func() error) {
	earlier := c.stop
	c.stop = func() error { return errors.Join(step(), earlier()) }
}

func dockerRuns(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "docker", "ps", "--quiet").Run() == nil
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
