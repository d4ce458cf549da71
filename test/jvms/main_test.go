//go:build linux

package jvms_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ports"
)

var (
	// public is a directory that every user can enter, and that a container's own /tmp does not hide.
	public    string
	helperBin string
	began     = time.Now()
)

func TestMain(m *testing.M) {
	var err error
	if public, err = os.MkdirTemp("/var/tmp", "remora-jvms"); err == nil {
		err = os.Chmod(public, 0o755)
	}
	if err == nil {
		helperBin, err = jvms.BuildHelper(public)
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := os.RemoveAll(public); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp(public, "test")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

func copyFile(t *testing.T, from, to string, mode os.FileMode) string {
	t.Helper()
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o755))
	require.NoError(t, os.WriteFile(to, content, mode))
	return to
}

func forEachJDK(t *testing.T, test func(t *testing.T, major int)) {
	t.Helper()
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			test(t, major)
		})
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(jvms.Patience); !done(); <-time.After(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until "+what)
	}
}

func freePort(t *testing.T) int { return int(ports.For(t).Port()) }

// call is a request with the JAR that it can stream.
type call struct {
	wire.Request
	jar      []byte
	streamed *bytes.Reader
}

// attaching asks for a JAR to be streamed and loaded under the name "probe".
func attaching(t *testing.T, jar string, pid int) *call {
	t.Helper()
	info := agentjar.Describe(jar)
	require.Nil(t, info.Problem)
	content, err := os.ReadFile(jar)
	require.NoError(t, err)
	return &call{jar: content, Request: wire.Request{
		Mode: wire.Attach, PID: pid, JAR: wire.JAR{Size: info.Size}, Agent: settings.Agent{Name: "probe", SHA256: info.SHA256},
	}}
}

func probe(t *testing.T, pid int) *call {
	t.Helper()
	return attaching(t, jvms.Agent(t, "probe"), pid)
}

func inspecting(name string, pid int) *call {
	return &call{Request: wire.Request{Mode: wire.Inspect, PID: pid, Agent: settings.Agent{Name: name}}}
}

func (c *call) caller() wire.Caller {
	c.streamed = bytes.NewReader(c.jar)
	return wire.Caller{JAR: c.streamed}
}

func (c *call) sentJAR() bool { return c.streamed.Len() < len(c.jar) }

// inProcess serves the call as `remora attach pid/N` does.
func (c *call) inProcess(t *testing.T) wire.Result {
	t.Helper()
	return helper.Run(t.Context(), c.Request, c.caller())
}

// through serves the call by the helper's binary, started by a command such as nsenter.
func (c *call) through(t *testing.T, wrapper ...string) wire.Result {
	t.Helper()
	cmd, stdout, stdin := startSession(t, wrapper...)
	result, err := wire.Call(stdout, stdin, c.Request, c.caller())
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	return result
}

func startSession(t *testing.T, wrapper ...string) (*exec.Cmd, io.Reader, io.WriteCloser) {
	t.Helper()
	argv := append(append([]string{}, wrapper...), helperBin, wire.SessionCommand)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	return cmd, stdout, stdin
}

func requireOutcome(t *testing.T, want wire.Outcome, got wire.Result) {
	t.Helper()
	require.Equal(t, want, got.Outcome, "%v", got.Problem)
}

func requireProblem(t *testing.T, outcome wire.Outcome, why reason.Reason, got wire.Result, details ...string) {
	t.Helper()
	requireOutcome(t, outcome, got)
	require.NotNil(t, got.Problem)
	require.Equal(t, why.Code, got.Problem.Code, got.Problem.Detail)
	for _, detail := range details {
		assert.Contains(t, got.Problem.Detail, detail)
	}
}

// leftovers lists what attaches to a local JVM have put into /tmp.
func leftovers(t *testing.T, pid int) []string {
	t.Helper()
	work, err := filepath.Glob(fmt.Sprintf("/tmp/.remora-jvm-%d-*", pid))
	require.NoError(t, err)
	trigger, err := filepath.Glob(fmt.Sprintf("/tmp/.attach_pid%d", pid))
	require.NoError(t, err)
	// An earlier run may have killed a JVM that had the same PID.
	return slices.DeleteFunc(append(work, trigger...), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.ModTime().Before(began)
	})
}

// assertUntouched checks that the app answers, has no agent and printed no thread dump.
func assertUntouched(t *testing.T, app *jvms.Process) {
	t.Helper()
	assert.Empty(t, app.Property("probe.loads"))
	assert.NotContains(t, app.Output(), "Full thread dump")
}
