//go:build e2e

package tracing

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/ports"
)

// process is a program that ends with its test, and shows its output if the test fails.
type process struct {
	*exec.Cmd
	exited  chan struct{}
	logPath string
}

// run starts a program with only the given variables, so that none of the developer's redirects it.
func run(t *testing.T, program string, args, env []string) *process {
	t.Helper()
	dir := t.TempDir()
	p := &process{Cmd: exec.Command(program, args...), exited: make(chan struct{}), logPath: filepath.Join(dir, "log")}
	log, err := os.Create(p.logPath)
	require.NoError(t, err)
	p.Env, p.Stdout, p.Stderr = append([]string{"HOME=" + dir, "TMPDIR=" + dir}, env...), log, log
	require.NoError(t, p.Start())
	go func() {
		_, _ = p.Wait(), log.Close()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if output := p.output(); t.Failed() {
			t.Logf("--- %s\n%s", filepath.Base(program), output[max(0, len(output)-8000):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.exited
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// waitExit returns the exit code.
func (p *process) waitExit(t *testing.T) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatalf("%s still runs after %s", p.Path, patience)
	}
	return p.ProcessState.ExitCode()
}

// waitListening fails at once if the process ends first.
func (p *process) waitListening(t *testing.T, address string) {
	t.Helper()
	listening := make(chan error, 1)
	go func() { listening <- jaeger.WaitListening(t.Context(), address) }()
	select {
	case err := <-listening:
		require.NoError(t, err)
	case <-p.exited:
		t.Fatalf("%s ended: %s", p.Path, p.ProcessState)
	}
}

func freeAddress(t *testing.T) string { return ports.For(t).String() }
