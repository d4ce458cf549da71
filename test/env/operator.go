package env

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/tools"
)

// Binary builds the remora binary, once for each process, and returns its path. It has the race detector if the test does.
var Binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(tools.Root(), "bin", "test", "remora")
	build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", path, "./cmd/remora")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		path += "-race"
		build = exec.Command("go", "build", "-race", "-o", path, "./cmd/remora")
		build.Env = append(os.Environ(), "CGO_ENABLED=1")
	}
	build.Dir = tools.Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build remora: %w\n%s", err, out)
	}
	return path, nil
})

// Operator is one operator process.
type Operator struct {
	// WebhookURL and MetricsURL are on loopback.
	WebhookURL, MetricsURL string

	healthURL string
	environ   []string
	log       string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Operator installs and starts an operator for one test. Values are Helm's --set arguments, and decide its rights
// and its environment. Variables, each NAME=VALUE, come on top.
func (e *Env) Operator(t testing.TB, values []string, variables ...string) *Operator {
	t.Helper()
	o, err := e.StartOperator(t.Context(), values, variables...)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, o.Stop())
		if t.Failed() {
			t.Log(o.Log())
		}
	})
	return o
}

// StartOperator is Operator for a caller that stops the process itself.
func (e *Env) StartOperator(ctx context.Context, values []string, variables ...string) (*Operator, error) {
	webhook, webhookErr := ports.Reserve()
	metrics, metricsErr := ports.Reserve()
	health, err := ports.Reserve()
	if err := errors.Join(webhookErr, metricsErr, err); err != nil {
		return nil, err
	}
	port := fmt.Sprint(webhook.Port())
	o := &Operator{
		WebhookURL: "https://" + webhook.String(), MetricsURL: "http://" + metrics.String() + "/metrics", healthURL: "http://" + health.String() + "/readyz",
		log: filepath.Join(e.dir, "operator-"+port+".log"),
	}
	if o.environ, err = e.install(ctx, values, o.WebhookURL); err != nil {
		return nil, err
	}
	user, err := e.server.AddUser(envtest.User{Name: OperatorUser}, nil)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := user.KubeConfig()
	path := filepath.Join(e.dir, "operator-"+port+".kubeconfig")
	if err := errors.Join(err, os.WriteFile(path, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	o.environ = append(append(o.environ,
		"KUBECONFIG="+path, "POD_NAMESPACE="+Namespace, "LEADER_ELECT=false", "TRACING_ENABLED=false",
		"WEBHOOK_HOST=127.0.0.1", "WEBHOOK_PORT="+port, "WEBHOOK_CERT_DIR="+filepath.Join(e.dir, "none"),
		"METRICS_BIND_ADDRESS="+metrics.String(), "HEALTH_PROBE_BIND_ADDRESS="+health.String(),
	), variables...)
	e.helperImage = images.Parse(o.environ).Remora()
	return o, o.Start(ctx)
}

// Start starts the process, also after Stop or Kill, and waits until it is ready.
func (o *Operator) Start(ctx context.Context) error {
	binary, err := Binary()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(o.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	cmd, exited := exec.Command(binary, "operator"), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.Dir = o.environ, log, log, os.TempDir()
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	o.cmd, o.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()

	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, Patience, true, func(context.Context) (bool, error) {
		select {
		case <-exited:
			return false, errors.New("it exited")
		default:
		}
		response, err := http.Get(o.healthURL)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK, nil
	})
	if err != nil {
		o.Kill()
		return fmt.Errorf("the operator did not become ready: %w\n%s", err, o.Log())
	}
	return nil
}

// Stop ends the process as Kubernetes would.
func (o *Operator) Stop() error {
	if err := o.cmd.Process.Signal(syscall.SIGTERM); errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	<-o.exited
	if _, report, raced := strings.Cut(o.Log(), "WARNING: DATA RACE"); raced {
		return fmt.Errorf("the operator has a data race:%.6000s", report)
	}
	if !o.cmd.ProcessState.Success() {
		return fmt.Errorf("the operator ended with %s", o.cmd.ProcessState)
	}
	return nil
}

// Kill ends the process at once.
func (o *Operator) Kill() {
	_ = o.cmd.Process.Kill()
	<-o.exited
}

// Log is all that the process has written.
func (o *Operator) Log() string {
	text, _ := os.ReadFile(o.log)
	return string(text)
}

// Memory reads a field of the process's /proc status, such as VmRSS or VmHWM, in MiB.
func (o *Operator) Memory(t testing.TB, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", o.cmd.Process.Pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(t, err)
	return kib / 1024
}
