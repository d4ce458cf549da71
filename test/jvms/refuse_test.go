//go:build linux

package jvms_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func TestOptionsThatForbidAttach(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		major  int
		option string
		why    reason.Reason
	}{
		{8, "-XX:+DisableAttachMechanism", reason.AttachDisabled},
		{25, "-XX:+DisableAttachMechanism", reason.AttachDisabled},
		{17, "-XX:-EnableDynamicAgentLoading", reason.DynamicLoadingDisabled},
		{25, "-XX:-EnableDynamicAgentLoading", reason.DynamicLoadingDisabled},
	} {
		t.Run(fmt.Sprint(test.option, " on ", test.major), func(t *testing.T) {
			t.Parallel()
			cmd := jvms.Command(t, test.major)
			cmd.Env = []string{"JAVA_TOOL_OPTIONS=" + test.option}
			app := jvms.StartCommand(t, cmd)
			c := probe(t, app.PID)
			requireProblem(t, wire.Refused, test.why, c.inProcess(t), test.option)
			assert.False(t, c.sentJAR())
			assert.Empty(t, leftovers(t, app.PID))
			assertUntouched(t, app)
		})
	}
}

// From JDK 21 the JVM's answer to this begins with 0, as for a success.
func TestAnOptionThatOnlyTheJVMKnowsOf(t *testing.T) {
	t.Parallel()
	for _, major := range []int{17, 21, 25} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "options")
			require.NoError(t, os.WriteFile(file, []byte("-XX:-EnableDynamicAgentLoading"), 0o644))
			app := jvms.Start(t, major, "@"+file)
			requireProblem(t, wire.Refused, reason.DynamicLoadingDisabled, probe(t, app.PID).inProcess(t), "runs with")
			require.NoError(t, os.Remove(file))
			requireProblem(t, wire.Refused, reason.DynamicLoadingDisabled, probe(t, app.PID).inProcess(t), "answered")
			assert.Empty(t, leftovers(t, app.PID))
			assertUntouched(t, app)
		})
	}
}

func TestBadRequestsLeaveTheJVMAlone(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, 8)
	premainOnly := jvms.AgentWith(t, "probe", "Premain-Class: probe.Agent")
	byPath := func(path string) func(*call) {
		return func(c *call) { c.JAR, c.Agent.SHA256 = wire.JAR{Path: path}, "" }
	}
	for _, test := range []struct {
		name    string
		change  func(*call)
		outcome wire.Outcome
		why     reason.Reason
		detail  string
	}{
		{"no Agent-Class, streamed", func(c *call) { *c = *attaching(t, premainOnly, app.PID) }, wire.Refused, reason.NoAgentClass, "Agent-Class"},
		{"no Agent-Class, in place", byPath(premainOnly), wire.Refused, reason.NoAgentClass, premainOnly},
		{"no such file", byPath("/no/agent.jar"), wire.Refused, reason.JARMissing, "/no/agent.jar"},
		{"a directory", byPath("/etc"), wire.Refused, reason.JARInvalid, "/etc"},
		{"not an agent", byPath(jvms.App(t)), wire.Refused, reason.JARInvalid, "neither"},
		{"damaged on the way", func(c *call) { c.jar[40]++ }, wire.Retry, reason.JARDigestMismatch, "digest"},
		{"damaged, after an offer that failed", func(c *call) { c.jar[40]++; c.JAR.Offer = &wire.Offer{IP: []byte{127, 0, 0, 1}} }, wire.Retry, reason.JARDigestMismatch, "digest"},
		{"cut short", func(c *call) { c.jar = c.jar[:100] }, wire.Retry, reason.JARDigestMismatch, "100 bytes"},
		{"cut short, with an offer", func(c *call) { c.jar, c.JAR.Offer = c.jar[:100], &wire.Offer{IP: []byte{127, 0, 0, 1}} }, wire.Retry, reason.JARDigestMismatch, "100 bytes"},
		{"another file in place", func(c *call) { c.JAR = wire.JAR{Path: premainOnly} }, wire.Retry, reason.JARDigestMismatch, premainOnly},
		{"too large", func(c *call) { c.JAR.Size = settings.MaxTreeBytes + 1 }, wire.Refused, reason.JARTooLarge, "512 MiB"},
		{"too new", func(c *call) { c.Agent.MinJava = 11 }, wire.Refused, reason.JavaTooOld, "1.8"},
		{"a secret not given", func(c *call) { c.Agent.Secrets = []string{"tls.key"} }, wire.Retry, reason.AgentSecretsMissing, "tls.key"},
		{"a secret's name", func(c *call) { c.Secrets = map[string][]byte{"../x": nil} }, wire.Refused, reason.AgentSettingsInvalid, "../x"},
		{"the agent's name", func(c *call) { c.Agent.Name = "a/b" }, wire.Refused, reason.AgentSettingsInvalid, "a/b"},
		{"a NUL", func(c *call) { c.Agent.Args = "a\x00b" }, wire.Refused, reason.AgentSettingsInvalid, "NUL"},
		{"the mode", func(c *call) { c.Mode = "detach" }, wire.Refused, reason.AgentSettingsInvalid, "detach"},
		{"no such process", func(c *call) { c.PID = 1 << 30 }, wire.Refused, reason.NoJVM, "no process"},
		{"not a JVM", func(c *call) { c.PID = os.Getpid() }, wire.Refused, reason.NoJVM, "is not a JVM"},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := probe(t, app.PID)
			test.change(c)
			requireProblem(t, test.outcome, test.why, c.inProcess(t), test.detail)
			assert.Empty(t, leftovers(t, app.PID))
		})
	}
	assertUntouched(t, app)
}

func TestAgentsThatMisbehave(t *testing.T) {
	t.Parallel()
	t.Run("throws", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		c := probe(t, app.PID)
		c.Agent.Args, c.Secrets = "throw ${secret:token}", map[string][]byte{"token": []byte("hunter2")}
		for range 2 {
			requireProblem(t, wire.Failed, reason.AgentThrew, c.inProcess(t), "IllegalStateException: told to throw ***")
		}
		assert.Equal(t, "1", app.Property("probe.loads"))
		assert.NotContains(t, app.Output(), "hunter2")
	})
	t.Run("hangs", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		c := probe(t, app.PID)
		c.Agent.Args, c.Agent.TimeoutSeconds = "hang", 1
		for range 2 {
			requireProblem(t, wire.Failed, reason.AgentHung, c.inProcess(t))
		}
		next := attaching(t, jvms.Agent(t, "second"), app.PID)
		next.Agent.Name = "second"
		requireOutcome(t, wire.Loaded, next.inProcess(t))
		eventually(t, "the first ran once", func() bool { return app.Property("probe.loads") == "1" })
	})
	t.Run("halts", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		c := probe(t, app.PID)
		c.Agent.Args = "halt"
		requireProblem(t, wire.Died, reason.JVMDied, c.inProcess(t))
		assert.Empty(t, leftovers(t, app.PID))
	})
	t.Run("lacks its class, and is then corrected", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		wrong := attaching(t, jvms.AgentWith(t, "second", "Agent-Class: no.Such"), app.PID)
		requireProblem(t, wire.Refused, reason.JARInvalid, wrong.inProcess(t), "no.Such")
		requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
	})
}

func TestAStoppedJVM(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, jvms.Default)
	require.NoError(t, syscall.Kill(app.PID, syscall.SIGSTOP))
	eventually(t, "it has stopped", func() bool { p, _ := proc.Read(app.PID); return p.Stopped() })
	result := probe(t, app.PID).inProcess(t)
	require.NoError(t, syscall.Kill(app.PID, syscall.SIGCONT))
	requireProblem(t, wire.Retry, reason.JVMStopped, result)
	assertUntouched(t, app)
	requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
}

func TestAJVMWithNoSignalHandlerYet(t *testing.T) {
	t.Parallel()
	for _, major := range []int{8, 25} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			pause := filepath.Join(t.TempDir(), "pause")
			app := jvms.Spawn(t, jvms.Command(t, major, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup", "-XX:PauseAtStartupFile="+pause))
			eventually(t, "it pauses", func() bool { _, err := os.Stat(pause); return err == nil })
			requireProblem(t, wire.Retry, reason.JVMStarting, probe(t, app.PID).inProcess(t))
			require.NoError(t, os.Remove(pause))
			app.Await("app ready")
			assertUntouched(t, app)
			requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
		})
	}
}

func TestAJVMThatListensButIsStillStarting(t *testing.T) {
	t.Parallel()
	for _, major := range []int{11, 25} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			c := probe(t, 0)
			app := jvms.Spawn(t, jvms.Command(t, major, "-XX:+StartAttachListener", "-javaagent:"+jvms.Agent(t, "second")+"=hang"))
			socket := fmt.Sprint("/tmp/.java_pid", app.PID)
			eventually(t, "it listens", func() bool { _, err := os.Stat(socket); return err == nil })
			c.PID = app.PID
			requireProblem(t, wire.Retry, reason.JVMStarting, c.inProcess(t))
			app.Kill()
			require.NoError(t, os.Remove(socket))
		})
	}
}

func TestAProgramNamedJava(t *testing.T) {
	t.Parallel()
	fake := filepath.Join(t.TempDir(), "java")
	require.NoError(t, os.Symlink("/bin/sh", fake))
	process := jvms.Spawn(t, exec.Command(fake, "-c", `while read -r id name; do echo "answer $id: alive"; done`))
	requireProblem(t, wire.Refused, reason.NotAJVM, probe(t, process.PID).inProcess(t), "named java")
	assert.Equal(t, "alive", process.Property("anything"))
}

func TestARuntimeWithNoInstrumentModule(t *testing.T) {
	t.Parallel()
	home := jlink(t, "java.base")
	app := jvms.StartCommand(t, exec.Command(home+"/bin/java", "-jar", jvms.App(t)))
	requireProblem(t, wire.Refused, reason.NoInstrumentModule, probe(t, app.PID).inProcess(t))
	require.NoError(t, os.Remove(home+"/release"))
	requireProblem(t, wire.Refused, reason.NoInstrumentModule, probe(t, app.PID).inProcess(t))
	assertUntouched(t, app)
}

func TestADeletedAttachSocket(t *testing.T) {
	t.Parallel()
	deleteSocket := func(t *testing.T, app *jvms.Process) string {
		first := attaching(t, jvms.Agent(t, "second"), app.PID)
		first.Agent.Name = "second"
		requireOutcome(t, wire.Loaded, first.inProcess(t))
		socket := fmt.Sprint("/tmp/.java_pid", app.PID)
		require.NoError(t, os.Remove(socket))
		return socket
	}
	forEachJDK(t, func(t *testing.T, major int) {
		app := jvms.Start(t, major)
		deleteSocket(t, app)
		requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
	})
	t.Run("with -Xrs", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default, "-Xrs")
		socket := deleteSocket(t, app)
		requireProblem(t, wire.Refused, reason.AttachSocketLost, probe(t, app.PID).inProcess(t), socket)
		assertUntouched(t, app)
	})
	t.Run("and another listener in its place", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		socket := deleteSocket(t, app)
		other, err := net.Listen("unix", socket)
		require.NoError(t, err)
		requireProblem(t, wire.Refused, reason.AttachSocketLost, probe(t, app.PID).through(t), socket)
		require.NoError(t, other.Close())
		assert.Empty(t, app.Property("probe.loads"))
	})
}
