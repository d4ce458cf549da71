//go:build linux

package jvms_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

func TestAttachLoadsOnceAndLeavesNothing(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		app := jvms.Start(t, major)
		c := probe(t, app.PID)
		c.Agent.Args = strings.Repeat("long, with = and spaces ü ", 400)
		requireOutcome(t, wire.NotLoaded, inspecting("probe", app.PID).through(t))

		c.DryRun = true
		dry := c.through(t)
		requireOutcome(t, wire.WouldLoad, dry)
		assert.Regexp(t, fmt.Sprintf(`^(1\.)?%d\b`, major), dry.JVM.Version)
		assert.False(t, c.sentJAR())
		assert.Empty(t, leftovers(t, app.PID))
		assert.NoFileExists(t, fmt.Sprint("/tmp/.java_pid", app.PID), "a dry run sends no signal")

		c.DryRun = false
		result := c.through(t)
		requireOutcome(t, wire.Loaded, result)
		assert.Equal(t, wire.Live, result.Way)
		assert.Equal(t, c.Agent.SHA256, result.SHA256)
		assert.Equal(t, &wire.JVM{PID: app.PID, Version: app.Property("java.version"), UID: os.Getuid(), GID: os.Getgid(), Main: jvms.App(t)}, result.JVM)
		assert.Equal(t, c.Agent.Args, app.Property("probe.args"))
		assert.Equal(t, "agentmain", app.Property("probe.way"))
		assert.Equal(t, "true", app.Property("probe.retransform"))

		requireOutcome(t, wire.AlreadyLoaded, c.through(t))
		assert.False(t, c.sentJAR())
		assert.Equal(t, "1", app.Property("probe.loads"))
		assert.NotContains(t, app.Output(), "Full thread dump")

		awaitLease(t, app.PID)
		app.Stop()
		assert.Empty(t, leftovers(t, app.PID))
	})
}

// awaitLease waits until the JVM has locked its directory, which it does in the background.
func awaitLease(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the JVM holds its lease", func() bool {
		infos, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
		for _, info := range infos {
			if content, _ := os.ReadFile(info); strings.Contains(string(content), "POSIX") {
				return true
			}
		}
		return false
	})
}

// bytemanRule makes App answer every question with "intercepted", which needs a loaded class to be retransformed.
func bytemanRule(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rule.btm")
	require.NoError(t, os.WriteFile(path, []byte("RULE r\nCLASS app.App\nMETHOD property\nIF true\nDO return \"intercepted\"\nENDRULE\n"), 0o644))
	return path
}

func askByteman(t *testing.T, port int) string {
	t.Helper()
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	require.NoError(t, err)
	_, err = io.WriteString(conn, "VERSION\n")
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	return string(answer)
}

func TestAttachByteman(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		app, port := jvms.Start(t, major), freePort(t)
		c := attaching(t, tools.Path(t, "byteman"), app.PID)
		c.JAR.Path = tools.Path(t, "byteman")
		c.Agent.Name, c.Agent.CheckPort = "", port
		c.Agent.Args = fmt.Sprintf("listener:true,address:127.0.0.1,port:%d", port)
		// Debian's Byteman cannot rewrite classes on every JDK; its listener works on all.
		if major == jvms.Default {
			c.Agent.Args += ",script:" + bytemanRule(t)
		}
		result := c.inProcess(t)
		requireOutcome(t, wire.Loaded, result)
		assert.Equal(t, wire.CheckPassed, result.Check)
		assert.False(t, c.sentJAR(), "a JAR that the JVM can read is used in place")
		assert.Contains(t, askByteman(t, port), "OK")
		if major == jvms.Default {
			assert.Equal(t, "intercepted", app.Property("anything"))
		}
		requireOutcome(t, wire.AlreadyLoaded, c.inProcess(t))
	})
}

func aspectJ(t *testing.T) string {
	t.Helper()
	tools.Debian(t, "libaspectj-java")
	return "/usr/share/java/aspectjweaver.jar"
}

func TestAttachSeveralAgents(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, jvms.Default)
	weaver := &call{Request: wire.Request{Mode: wire.Attach, PID: app.PID, JAR: wire.JAR{Path: aspectJ(t)}}}
	requireOutcome(t, wire.Loaded, weaver.inProcess(t))
	requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
	requireOutcome(t, wire.AlreadyLoaded, weaver.inProcess(t))

	nameless := probe(t, app.PID)
	nameless.Agent.Name = ""
	requireOutcome(t, wire.AlreadyLoaded, nameless.inProcess(t))

	rebuilt := attaching(t, jvms.AgentWith(t, "probe", "Agent-Class: probe.Agent", "Build: 2"), app.PID)
	result := rebuilt.inProcess(t)
	requireOutcome(t, wire.AlreadyLoaded, result)
	assert.Equal(t, nameless.Agent.SHA256, result.SHA256, "the digest is that of what runs")
	rebuilt.Agent.Name = ""
	requireProblem(t, wire.Refused, reason.AgentConflict, rebuilt.inProcess(t), "probe.Agent")
	assert.Equal(t, "1", app.Property("probe.loads"))
}

func TestAttachKnowsTheAppsOwnAgent(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, jvms.Default, "-javaagent:"+jvms.Agent(t, "probe"))
	c := probe(t, app.PID)
	requireProblem(t, wire.Refused, reason.AgentConflict, c.inProcess(t), "-javaagent:")
	c.Agent.Name = ""
	requireOutcome(t, wire.AlreadyLoaded, c.inProcess(t))
	assert.Equal(t, "1", app.Property("probe.loads"))
}

func TestAttachAwkwardPaths(t *testing.T) {
	t.Parallel()
	long := strings.Repeat(strings.Repeat("d", 200)+"/", 7)
	for name, path := range map[string]string{
		"space and equals": "my dir/a=b,c.jar", "not ASCII": "ünï/😀.jar", "URL marks": "a!/b#c%20:d.jar", "long": long + "a.jar",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := jvms.Command(t, jvms.Default)
			cmd.Env = []string{"LC_ALL=C"}
			app := jvms.StartCommand(t, cmd)
			dir := t.TempDir()
			require.NoError(t, os.Symlink(copyFile(t, jvms.Agent(t, "probe"), filepath.Join(dir, path), 0o644), dir+"/link.jar"))
			c := &call{Request: wire.Request{Mode: wire.Attach, PID: app.PID, JAR: wire.JAR{Path: dir + "/link.jar"}}}
			requireOutcome(t, wire.Loaded, c.inProcess(t))
			assert.Equal(t, "1", app.Property("probe.loads"))
		})
	}
}

func TestAttachUnusualJVMs(t *testing.T) {
	t.Parallel()
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("-Xrs on ", major), func(t *testing.T) {
			t.Parallel()
			app := jvms.Start(t, major, "-Xrs")
			requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
			assert.Equal(t, "1", app.Property("probe.loads"))
		})
	}
	t.Run("just started", func(t *testing.T) {
		t.Parallel()
		for _, major := range jvms.Versions {
			c := probe(t, 0)
			app := jvms.Spawn(t, jvms.Command(t, major))
			c.PID = app.PID
			var result wire.Result
			eventually(t, "the JVM is ready", func() bool { result = c.inProcess(t); return result.Outcome != wire.Retry })
			require.True(t, result.HasAgent(), "JDK %d: %v\n%s", major, result.Problem, app.Output())
			assert.Equal(t, "1", app.Property("probe.loads"))
			assert.NotContains(t, app.Output(), "Full thread dump")
		}
	})
	t.Run("a renamed java in a runtime with two modules", func(t *testing.T) {
		t.Parallel()
		home := jlink(t, "java.base,java.instrument")
		require.NoError(t, os.Rename(home+"/bin/java", home+"/bin/shop"))
		app := jvms.StartCommand(t, exec.Command(home+"/bin/shop", "-jar", jvms.App(t)))
		requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
}

func jlink(t *testing.T, modules string) string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "jre")
	output, err := exec.Command(jvms.Tool(t, jvms.Default, "jlink"), "-J-XX:TieredStopAtLevel=1", "--add-modules", modules, "--output", home).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return home
}

func TestAttachNeverTwice(t *testing.T) {
	t.Parallel()
	t.Run("at the same time", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		outcomes := make([]wire.Outcome, 4)
		var group sync.WaitGroup
		for i := range outcomes {
			c := probe(t, app.PID)
			group.Go(func() { outcomes[i] = c.inProcess(t).Outcome })
		}
		group.Wait()
		assert.ElementsMatch(t, []wire.Outcome{wire.Loaded, wire.AlreadyLoaded, wire.AlreadyLoaded, wire.AlreadyLoaded}, outcomes)
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
	t.Run("while the agent is starting", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		first, second := probe(t, app.PID), probe(t, app.PID)
		first.Agent.Args = "sleep:2000"
		var group sync.WaitGroup
		defer group.Wait()
		group.Go(func() { assert.Equal(t, wire.Loaded, first.inProcess(t).Outcome) })
		eventually(t, "the agent has begun", func() bool { return app.Property("probe.loads") != "" })
		requireOutcome(t, wire.AlreadyLoaded, second.inProcess(t))
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
	for _, phase := range []wire.Phase{wire.PhaseCopy, wire.PhaseLoad} {
		t.Run("killed in "+string(phase), func(t *testing.T) {
			t.Parallel()
			app := jvms.Start(t, jvms.Default)
			c := probe(t, app.PID)
			cmd, stdout, stdin := startSession(t)
			caller := c.caller()
			caller.OnPhase = func(p wire.Phase) {
				if p == phase {
					assert.NoError(t, cmd.Process.Kill())
				}
			}
			// The helper may have finished before the signal came.
			_, _ = wire.Call(stdout, stdin, c.Request, caller)
			_ = cmd.Wait()
			eventually(t, "the agent is in", func() bool { return c.through(t).HasAgent() })
			assert.Equal(t, "1", app.Property("probe.loads"))
		})
	}
	t.Run("after a cleaner took the record", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, jvms.Default)
		requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
		awaitLease(t, app.PID)
		require.NoError(t, os.RemoveAll(leftovers(t, app.PID)[0]))
		requireOutcome(t, wire.AlreadyLoaded, probe(t, app.PID).inProcess(t))
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
}

func TestAttachSettingsAndSecrets(t *testing.T) {
	t.Parallel()
	cmd := jvms.Command(t, jvms.Default, "-Down.property=app", "-Dlist=a=1")
	cmd.Env = []string{"OWN_VARIABLE=app"}
	app := jvms.StartCommand(t, cmd)
	c := probe(t, app.PID)
	c.PodInfo = settings.PodInfo{PodIP: "fd00::1"}
	c.Secrets = map[string][]byte{"tls.crt": []byte("first"), "tls.key": []byte("key 1"), "password": []byte("hunter2\n")}
	c.Agent.Secrets, c.Agent.Merge = []string{"tls.key"}, []string{"list"}
	c.Agent.Args = "password=${secret:password},url=https://${pod.host}"
	c.Agent.Properties = map[string]string{"dir": "${secrets.dir}", "own.property": "ours", "own.variable": "ours", "list": "b=2"}
	result := c.through(t)
	requireOutcome(t, wire.Loaded, result)
	assert.Equal(t, map[string]string{"tls.crt": "first"}, result.LoadedCerts)
	assert.Equal(t, "password=hunter2,url=https://[fd00::1]", app.Property("probe.args"))
	assert.Equal(t, "app", app.Property("own.property"))
	assert.Empty(t, app.Property("own.variable"))
	assert.Equal(t, "b=2,a=1", app.Property("list"))

	dir := app.Property("dir")
	before, err := os.Readlink(dir)
	require.NoError(t, err)
	c.Mode = wire.Refresh
	requireOutcome(t, wire.AlreadyLoaded, c.through(t))
	unchanged, err := os.Readlink(dir)
	require.NoError(t, err)
	assert.Equal(t, before, unchanged)

	c.Secrets = map[string][]byte{"tls.crt": []byte("second"), "tls.key": []byte("key 2"), "both.crt": []byte("BEGIN PRIVATE KEY")}
	result = c.through(t)
	assert.Equal(t, map[string]string{"tls.crt": "first"}, result.LoadedCerts)
	assert.Equal(t, map[string]string{"tls.crt": "second"}, result.CurrentCerts)
	key, err := os.ReadFile(dir + "/tls.key")
	require.NoError(t, err)
	assert.Equal(t, "key 2", string(key))
	assert.NoFileExists(t, dir+"/password")

	awaitLease(t, app.PID)
	app.Stop()
	assert.Empty(t, leftovers(t, app.PID), "secrets go with the JVM")
}

func TestAttachChecksThatTheAgentWorks(t *testing.T) {
	t.Parallel()
	app, port := jvms.Start(t, jvms.Default), freePort(t)
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	require.NoError(t, err)
	c := probe(t, app.PID)
	c.Agent.CheckPort, c.Agent.CheckProperty = port, "probe.loads"
	c.Agent.Args = fmt.Sprint("listen:", c.Agent.CheckPort)
	requireProblem(t, wire.Refused, reason.AgentPortInUse, c.inProcess(t), fmt.Sprint(c.Agent.CheckPort))

	require.NoError(t, listener.Close())
	// A child that another test is starting holds the socket for a moment longer.
	eventually(t, "the port is free", func() bool { return c.inProcess(t).HasAgent() })
	assert.Equal(t, wire.CheckPassed, inspecting("probe", app.PID).inProcess(t).Check)
}
