package env

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// GarbageCollector is Kubernetes' own, with its namespace controller.
type GarbageCollector struct{ cmd *exec.Cmd }

// GarbageCollector runs one for a test. It looks for new CRDs only every 30 s, so install those first.
func (e *Env) GarbageCollector(t testing.TB) *GarbageCollector {
	t.Helper()
	cmd := exec.Command(tools.Path(t, "kube-controller-manager"), "--kubeconfig="+e.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=garbage-collector-controller,namespace-controller", "--kube-api-qps=500", "--kube-api-burst=1000")
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &GarbageCollector{cmd}
}

// Delay freezes the collector until catchUp is called.
func (g *GarbageCollector) Delay(t testing.TB) (catchUp func()) {
	t.Helper()
	require.NoError(t, g.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { require.NoError(t, g.cmd.Process.Signal(syscall.SIGCONT)) }
}
