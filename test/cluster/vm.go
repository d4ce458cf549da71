package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"remora.dev/remora/test/tools"
)

// vmTools are linked into the state directory, where the machine program expects them.
var vmTools = []string{
	"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "coredns", "kubelet", "kube-proxy", "guest",
	"containerd", "containerd-shim-runc-v2",
}

// bootTime is many times what a boot takes. An emulated guest now and then hangs in its kernel before the node has registered.
const bootTime = 4 * time.Minute

func (c *Cluster) startVM(ctx context.Context, logf Logf) error {
	if runtime.GOARCH != "amd64" {
		return errors.New("the cluster without Docker needs an amd64 machine: start Docker, and kind is used")
	}
	err := c.boot(ctx, logf, bootTime)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		logf("The node was not ready after %v, so it boots once more", bootTime)
		return c.boot(ctx, logf, 3*bootTime)
	}
	return err
}

func (c *Cluster) boot(ctx context.Context, logf Logf, limit time.Duration) error {
	dir, err := c.newStateDir()
	if err != nil {
		return err
	}
	if err := prepareVM(ctx, dir); err != nil {
		return err
	}
	logf("Booting a cluster in a virtual machine; its logs are in %s", dir)
	cmd := exec.Command(filepath.Join(dir, "machine"),
		fmt.Sprint("-api-server-env-files=", c.envFiles.APIServer), fmt.Sprint("-kubelet-env-files=", c.envFiles.Kubelet))
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, os.Stderr, isolated()

	// A socket stays in the network namespace that made it, so these two are the only ways in.
	api, _, err := loopbackListener()
	if err != nil {
		return err
	}
	defer func() { _ = api.Close() }()
	registry, port, err := loopbackListener()
	if err != nil {
		return err
	}
	defer func() { _ = registry.Close() }()
	cmd.ExtraFiles = []*os.File{api, registry}
	c.Registry = fmt.Sprintf("localhost:%d", port)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return c.launch(ctx, cmd)
}

func prepareVM(ctx context.Context, dir string) error {
	for _, name := range vmTools {
		path, err := tools.Find(name)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", dir, "./test/cluster/machine")
	build.Dir, build.Env = tools.Root(), append(os.Environ(), "CGO_ENABLED=0")
	return run(build)
}

// launch starts the machine and waits for its word that the node is ready. The machine ends
// when its stdin closes, so it goes even if this process is killed.
func (c *Cluster) launch(ctx context.Context, cmd *exec.Cmd) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the cluster in its own namespaces (this needs root, or unprivileged user namespaces): %w", err)
	}
	c.onClose(func() error {
		_ = stdin.Close()
		return cmd.Wait()
	})
	defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return errors.Join(errors.New("the cluster did not start"), ctx.Err())
	}
	return nil
}

func loopbackListener() (*os.File, int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = l.Close() }()
	f, err := l.File()
	return f, l.Addr().(*net.TCPAddr).Port, err
}
