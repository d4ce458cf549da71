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

// Binary builds the remora binary, once for each process, and returns its path.
var Binary = Build("./cmd/remora")

// AttacherBinary does so for the attacher.
var AttacherBinary = Build("./cmd/remora-attacher")

// Build returns a function that builds a main package once, and returns its binary. That has the race detector if the test does.
func Build(mainPackage string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(tools.Root(), "bin", "test", filepath.Base(mainPackage))
		build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", path, mainPackage)
		if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			path += "-race"
			build = exec.Command("go", "build", "-race", "-o", path, mainPackage)
			build.Env = append(os.Environ(), "CGO_ENABLED=1")
		}
		build.Dir = tools.Root()
		if out, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", mainPackage, err, out)
		}
		return path, nil
	})
}

// Process is one operator or attacher.
type Process struct {
	// MetricsURL is on loopback, and so is an operator's WebhookURL.
	WebhookURL, MetricsURL string

	binary    func() (string, error)
	role      string
	healthURL string
	environ   []string
	log       string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Operator installs and starts an operator for one test. Values are Helm's --set arguments, and decide its rights
// and its environment. Variables, each NAME=VALUE, come on top.
func (e *Env) Operator(t testing.TB, values []string, variables ...string) *Process {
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
func (e *Env) StartOperator(ctx context.Context, values []string, variables ...string) (*Process, error) {
	webhook, err := ports.Reserve()
	if err != nil {
		return nil, err
	}
	webhookURL := "https://" + webhook.String()
	environ, err := e.install(ctx, values, webhookURL)
	if err != nil {
		return nil, err
	}
	o, err := e.newProcess("operator", OperatorUser, Binary, environ)
	if err != nil {
		return nil, err
	}
	o.WebhookURL = webhookURL
	o.environ = append(o.environ, "LEADER_ELECT=false", "WEBHOOK_HOST=127.0.0.1", fmt.Sprint("WEBHOOK_PORT=", webhook.Port()), "WEBHOOK_CERT_DIR="+filepath.Join(e.dir, "none"))
	o.environ = append(o.environ, variables...)
	e.helperImage = images.Parse(o.environ).Remora()
	return o, o.Start(ctx)
}

// StartAttacher starts the attacher of the install that StartOperator last applied. The caller stops it.
func (e *Env) StartAttacher(ctx context.Context, variables ...string) (*Process, error) {
	a, err := e.newProcess("attacher", AttacherUser, AttacherBinary, e.attacherEnviron)
	if err != nil {
		return nil, err
	}
	a.environ = append(a.environ, variables...)
	return a, a.Start(ctx)
}

func (e *Env) newProcess(role, userName string, binary func() (string, error), environ []string) (*Process, error) {
	metrics, metricsErr := ports.Reserve()
	health, healthErr := ports.Reserve()
	dir, dirErr := os.MkdirTemp(e.dir, role)
	user, userErr := e.server.AddUser(envtest.User{Name: userName}, nil)
	if err := errors.Join(metricsErr, healthErr, dirErr, userErr); err != nil {
		return nil, err
	}
	kubeconfig, err := user.KubeConfig()
	path := filepath.Join(dir, "kubeconfig")
	if err := errors.Join(err, os.WriteFile(path, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	if e.Program != nil {
		binary = e.Program
	}
	return &Process{
		MetricsURL: "http://" + metrics.String() + "/metrics", healthURL: "http://" + health.String() + "/readyz",
		binary: binary, role: role, log: filepath.Join(dir, "log"),
		environ: slices.Concat(environ, []string{
			"KUBECONFIG=" + path, "POD_NAMESPACE=" + Namespace, "TRACING_ENABLED=false", "TMPDIR=" + dir,
			"METRICS_BIND_ADDRESS=" + metrics.String(), "HEALTH_PROBE_BIND_ADDRESS=" + health.String(),
		}),
	}, nil
}

// Start starts the process, also after Stop or Kill, and waits until it is ready.
func (o *Process) Start(ctx context.Context) error {
	binary, err := o.binary()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(o.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	cmd, exited := exec.Command(binary, o.role), make(chan struct{})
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
		return fmt.Errorf("the %s did not become ready: %w\n%s", o.role, err, o.Log())
	}
	return nil
}

// Stop ends the process as Kubernetes would.
func (o *Process) Stop() error {
	if err := o.cmd.Process.Signal(syscall.SIGTERM); errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	<-o.exited
	if _, report, raced := strings.Cut(o.Log(), "WARNING: DATA RACE"); raced {
		return fmt.Errorf("the %s has a data race:%.6000s", o.role, report)
	}
	if !o.cmd.ProcessState.Success() {
		return fmt.Errorf("the %s ended with %s", o.role, o.cmd.ProcessState)
	}
	return nil
}

// Kill ends the process at once.
func (o *Process) Kill() {
	_ = o.cmd.Process.Kill()
	<-o.exited
}

// Log is all that the process has written.
func (o *Process) Log() string {
	text, _ := os.ReadFile(o.log)
	return string(text)
}

// Memory reads a field of the process's /proc status, such as VmRSS or VmHWM, in MiB.
func (o *Process) Memory(t testing.TB, field string) float64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", o.cmd.Process.Pid))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(t, err)
	return kib / 1024
}
