package jvms

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for a JVM on a busy machine.
const Patience = 2 * time.Minute

// Process is a running App. It is killed when the test ends.
type Process struct {
	// PID is the process that was started, which may be a wrapper of the JVM.
	PID int

	t     testing.TB
	cmd   *exec.Cmd
	stdin io.WriteCloser
	ended chan struct{}
	asked int

	mu     sync.Mutex
	output bytes.Buffer
}

// Command returns the command that runs App on a JDK, with JVM options.
func Command(t testing.TB, major int, options ...string) *exec.Cmd {
	t.Helper()
	// Small and quick, because tests start many.
	args := append([]string{"-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, options...)
	return exec.Command(Tool(t, major, "java"), append(args, "-jar", App(t))...)
}

// Start runs App on a JDK, with JVM options, and waits until its main method runs.
func Start(t testing.TB, major int, options ...string) *Process {
	t.Helper()
	return StartCommand(t, Command(t, major, options...))
}

// StartCommand is Start for any command that ends up running App, such as Command with its own Env.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := Spawn(t, cmd)
	p.Await("app ready")
	return p
}

// Spawn starts any command, and waits for nothing.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = recorder{p}, recorder{p}
	cmd.WaitDelay = time.Second
	var err error
	p.stdin, err = cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // Tests judge a process by its output.
		close(p.ended)
	}()
	t.Cleanup(p.Stop)
	return p
}

type recorder struct{ p *Process }

func (r recorder) Write(b []byte) (int, error) {
	r.p.mu.Lock()
	defer r.p.mu.Unlock()
	return r.p.output.Write(b)
}

// Output returns stdout and stderr so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits for a whole line that holds text, and returns what follows text on it.
func (p *Process) Await(text string) string {
	p.t.Helper()
	deadline := time.After(Patience)
	for ended := false; ; {
		_, rest, _ := strings.Cut(p.Output(), text)
		if line, _, whole := strings.Cut(rest, "\n"); whole {
			return line
		}
		require.False(p.t, ended, "the process ended without printing %q:\n%s", text, p.Output())
		select {
		case <-p.ended:
			ended = true
		case <-deadline:
			require.FailNow(p.t, "timed out", "waiting for %q:\n%s", text, p.Output())
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Property returns a system property, or "" if it is unset. An answer also shows that the app is alive.
func (p *Process) Property(name string) string {
	p.t.Helper()
	p.asked++
	p.Send(fmt.Sprint(p.asked, " ", name))
	return p.Await(fmt.Sprintf("answer %d: ", p.asked))
}

// Send writes a line to the process.
func (p *Process) Send(line string) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, line)
	require.NoError(p.t, err, p.Output())
}

// Stop lets App exit normally, and kills a process that does not.
func (p *Process) Stop() {
	_ = p.stdin.Close()
	select {
	case <-p.ended:
	case <-time.After(10 * time.Second):
		p.Kill()
	}
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.ended
}
