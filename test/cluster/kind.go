package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"remora.dev/remora/test/tools"
)

const kindConfig = `apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
featureGates: {ImageVolume: true, EnvFiles: true}
kubeadmConfigPatches:
- |
  kind: KubeletConfiguration
  syncFrequency: 10s
containerdConfigPatches:
- |
  [plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
`

// startKind runs kind beside a registry container, which the node uses as a mirror of every registry.
func (c *Cluster) startKind(ctx context.Context, logf Logf) error {
	kind, err := tools.Find("kind")
	if err != nil {
		return err
	}
	dir, err := c.newStateDir()
	if err != nil {
		return err
	}
	name := filepath.Base(dir)
	logf("Starting the kind cluster %s", name)
	c.onClose(func() error {
		return run(exec.Command(kind, "delete", "cluster", "--name", name, "--kubeconfig", c.Kubeconfig))
	})
	create := exec.CommandContext(ctx, kind, "create", "cluster", "--name", name, "--kubeconfig", c.Kubeconfig, "--wait=5m", "--config=-")
	create.Stdin = strings.NewReader(kindConfig)
	if err := run(create); err != nil {
		return err
	}
	return c.startKindRegistry(ctx, name+"-registry", name+"-control-plane")
}

func (c *Cluster) startKindRegistry(ctx context.Context, name, node string) error {
	err := run(exec.CommandContext(ctx, "docker", "run", "--detach", "--name", name, "--network=kind", "--publish=127.0.0.1::5000",
		"--env=REGISTRY_STORAGE_DELETE_ENABLED=true", "registry:2.8.3"))
	if err != nil {
		return err
	}
	c.onClose(func() error { return run(exec.Command("docker", "rm", "--force", "--volumes", name)) })
	address, err := exec.CommandContext(ctx, "docker", "port", name, "5000/tcp").Output()
	if err != nil {
		return fmt.Errorf("read the port of %s: %w", name, err)
	}
	c.Registry = strings.Replace(strings.TrimSpace(string(address)), "127.0.0.1", "localhost", 1)
	mirror := exec.CommandContext(ctx, "docker", "exec", "--interactive", node,
		"install", "-D", "/dev/stdin", "/etc/containerd/certs.d/_default/hosts.toml")
	mirror.Stdin = strings.NewReader(fmt.Sprintf("[host.\"http://%s:5000\"]\n", name))
	return run(mirror)
}
