//go:build linux

package jvms_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// container is a process with its own PID namespace, mounts and /tmp.
type container struct {
	*jvms.Process
	// init is the ID, outside, of its PID 1.
	init int
	java string
}

// ownTmp gives a container a /tmp of its own.
const ownTmp = "mount -t tmpfs tmpfs /tmp; "

// spawnContainer runs a script as PID 1. In it, $APP is the command of the app.
func spawnContainer(t *testing.T, major int, script string, env ...string) *container {
	t.Helper()
	// The cache may be under a home directory that other users cannot enter, or under /tmp.
	cache := publicDir(t)
	java := strings.ReplaceAll(strings.Join(jvms.Command(t, major).Args, " "), tools.Cache(), cache)
	args := []string{"--mount", "--pid", "--fork", "--mount-proc", "--kill-child"}
	if os.Getuid() != 0 {
		args = append(args, "--map-root-user")
	}
	cmd := exec.Command("unshare", append(args, "sh", "-ec", `mount --bind -o ro "$0" "$1"; cd /; echo begun; `+script, tools.Cache(), cache)...)
	cmd.Env = append(env, "APP="+java, "PATH="+os.Getenv("PATH"))
	c := &container{Process: jvms.Spawn(t, cmd), java: java}
	c.Await("begun")
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", c.PID))
	require.NoError(t, err)
	c.init, err = strconv.Atoi(strings.TrimSpace(string(children)))
	require.NoError(t, err)
	return c
}

func startContainer(t *testing.T, major int, script string, env ...string) *container {
	t.Helper()
	c := spawnContainer(t, major, script, env...)
	c.Await("app ready")
	return c
}

// exec is the prefix that runs a command in the container, as `kubectl exec` does.
func (c *container) exec(more ...string) []string {
	prefix := []string{"nsenter", "--target", strconv.Itoa(c.init), "--mount", "--pid"}
	if os.Getuid() != 0 {
		prefix = append(prefix, "--user", "--preserve-credentials")
	}
	return append(prefix, more...)
}

// beside is the prefix that runs a command in another container, which shares only this one's processes.
func (c *container) beside(more ...string) []string {
	return append(c.exec("unshare", "--mount", "sh", "-ec", ownTmp+`exec "$@"`, "sh"), more...)
}

func command(argv []string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }

func as(t *testing.T, uid, gid int) []string {
	t.Helper()
	require.Zero(t, os.Getuid(), "running as another user needs root")
	return []string{"setpriv", "--clear-groups", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", gid)}
}

func appAs(t *testing.T, uid, gid int) string {
	t.Helper()
	return "exec " + strings.Join(as(t, uid, gid), " ") + " $APP"
}

func TestTheHelperFindsTheJVM(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"as PID 1":               ownTmp + "exec $APP",
		"under a wrapper script": ownTmp + "$APP; true",
		"with a noexec /tmp":     "mount -t tmpfs -o noexec tmpfs /tmp; exec $APP",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := startContainer(t, jvms.Default, script)
			requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec()...))
			assert.Equal(t, "1", app.Property("probe.loads"))
		})
	}
	t.Run("or says that there is none", func(t *testing.T) {
		t.Parallel()
		shell := startContainer(t, jvms.Default, "echo app ready; read -r line")
		requireProblem(t, wire.Refused, reason.NoJVM, probe(t, 0).through(t, shell.exec()...), "only sh")
	})
	t.Run("among several", func(t *testing.T) {
		t.Parallel()
		other := copyFile(t, jvms.App(t), filepath.Join(publicDir(t), "other.jar"), 0o644)
		app := startContainer(t, jvms.Default, ownTmp+"sleep 600 | ${APP% *} "+other+" | sed -u s/app/other/ & exec $APP")
		app.Await("other ready")
		c := probe(t, 0)
		requireProblem(t, wire.Refused, reason.SeveralJVMs, c.through(t, app.exec()...), "other.jar", "test.jar")
		c.Agent.MainClass = "shop.Main"
		requireProblem(t, wire.Refused, reason.MainClassNotFound, c.through(t, app.exec()...), "shop.Main", "other.jar")
		c.Agent.MainClass = "test.jar"
		requireOutcome(t, wire.Loaded, c.through(t, app.exec()...))
		assert.Equal(t, "1", app.Property("probe.loads"))
		requireOutcome(t, wire.AlreadyLoaded, inspecting("probe", 0).through(t, app.exec()...))
	})
	t.Run("and passes over a probe and a neighbour", func(t *testing.T) {
		t.Parallel()
		app := startContainer(t, jvms.Default, ownTmp+"exec $APP")
		visitor := jvms.StartCommand(t, command(app.exec(strings.Fields(app.java)...)))
		neighbour := jvms.StartCommand(t, command(app.beside(strings.Fields(app.java)...)))
		requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec()...))
		assert.Equal(t, "1", app.Property("probe.loads"))
		assertUntouched(t, visitor)
		assertUntouched(t, neighbour)
	})
}

func TestFromAnotherContainer(t *testing.T) {
	t.Parallel()
	second := copyFile(t, jvms.Agent(t, "second"), filepath.Join(publicDir(t), "second.jar"), 0o644)
	app := startContainer(t, jvms.Default, ownTmp+"cp "+second+" /tmp/real.jar; ln -s /tmp/real.jar /tmp/link.jar; exec $APP")
	c := probe(t, 0)
	requireProblem(t, wire.Refused, reason.NoJVM, c.through(t, app.beside()...))
	c.ContainerID = "containerd://0123"
	requireOutcome(t, wire.Loaded, c.through(t, app.beside()...))
	assert.Equal(t, "1", app.Property("probe.loads"))

	linked := &call{Request: wire.Request{Mode: wire.Attach, ContainerID: c.ContainerID, JAR: wire.JAR{Path: "/tmp/link.jar"}}}
	requireOutcome(t, wire.Loaded, linked.through(t, app.beside()...))
	assert.Equal(t, "1", app.Property("second.loads"))
}

func TestIdleEndsWithItsTarget(t *testing.T) {
	t.Parallel()
	pod := startContainer(t, jvms.Default, ownTmp+"ln -s /bin/cat /tmp/pause; echo app ready; exec /tmp/pause")
	target := jvms.StartCommand(t, command(pod.beside("sh", "-c", "echo app ready; read -r line")))
	idle := jvms.Spawn(t, command(pod.beside("sh", "-c", helperBin+" idle; echo idle ended $?")))
	assert.Never(t, func() bool { return strings.Contains(idle.Output(), "ended") }, time.Second, 50*time.Millisecond)
	target.Stop()
	assert.Equal(t, "0", idle.Await("idle ended "))
}

func TestOtherUsers(t *testing.T) {
	t.Parallel()
	for _, major := range []int{8, 21} {
		t.Run(fmt.Sprint("root outside the container, JDK ", major), func(t *testing.T) {
			t.Parallel()
			app := startContainer(t, major, ownTmp+appAs(t, 1000650000, 0))
			c := probe(t, app.init)
			c.JAR.Path = copyFile(t, jvms.Agent(t, "probe"), filepath.Join(publicDir(t), "private.jar"), 0o600)
			requireOutcome(t, wire.Loaded, c.inProcess(t))
			assert.True(t, c.sentJAR(), "the JVM cannot read root's file")
			assert.Equal(t, "1", app.Property("probe.loads"))
			assert.Zero(t, os.Geteuid())
		})
	}
	t.Run("root that may not trace", func(t *testing.T) {
		t.Parallel()
		app := startContainer(t, 8, ownTmp+appAs(t, 1234, 1234))
		requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec("setpriv", "--bounding-set=-sys_ptrace")...))
	})
	t.Run("the wrong user or group, then the right one", func(t *testing.T) {
		t.Parallel()
		app := startContainer(t, jvms.Default, ownTmp+appAs(t, 1234, 5678))
		result := probe(t, 0).through(t, app.exec(as(t, 4321, 5678)...)...)
		requireProblem(t, wire.Refused, reason.JVMUserMismatch, result, "UID 1234", "UID 4321")
		assert.Equal(t, []int{1234, 5678}, []int{result.JVM.UID, result.JVM.GID})
		requireProblem(t, wire.Refused, reason.JVMUserMismatch, probe(t, 0).through(t, app.exec(as(t, 1234, 1)...)...), "GID 5678", "GID 1")
		assertUntouched(t, app.Process)
		requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec(as(t, 1234, 5678)...)...))
	})
	t.Run("at start", func(t *testing.T) {
		t.Parallel()
		v := inject(t, probeAtStart(t, ""))
		app := startContainer(t, jvms.Default, "mount -t tmpfs -o ro tmpfs /tmp; "+appAs(t, 1234, 5678), "_JAVA_OPTIONS="+v.option())
		requireOutcome(t, wire.AlreadyLoaded, inspecting("probe", 0).through(t, app.exec(as(t, 1234, 5678)...)...))
	})
}

func TestNoRoom(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, setup string
		outcome     wire.Outcome
		why         reason.Reason
		details     []string
	}{
		{"a read-only /tmp", "mount -t tmpfs -o ro tmpfs /tmp; ", wire.Refused, reason.TmpNotWritable, []string{"read-only"}},
		{"a full /tmp", "mount -t tmpfs -o size=1m tmpfs /tmp; head -c 1000k /dev/zero >/tmp/fill; ", wire.Retry, reason.DiskFull, []string{"KiB free"}},
		{"no inodes", "mount -t tmpfs -o nr_inodes=6 tmpfs /tmp; ", wire.Retry, reason.DiskFull, []string{"inodes"}},
		{"little memory", ownTmp + cgroupOf(256, 240), wire.Retry, reason.LowMemory, []string{"limit of 256 MiB", "32 MiB for the agent", "would do"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			app := startContainer(t, jvms.Default, test.setup+"exec $APP")
			c := probe(t, 0)
			c.Agent.MemoryBytes = 32 * mib
			requireProblem(t, test.outcome, test.why, c.through(t, app.exec()...), test.details...)
			assert.False(t, c.sentJAR())
			assertUntouched(t, app.Process)
		})
	}
}

func TestARestartedContainerIsANewJVM(t *testing.T) {
	t.Parallel()
	tmp, v := publicDir(t), inject(t, injected{inspecting("second", 0).Agent, jvms.Agent(t, "second")})
	long := time.Now().Add(-time.Hour)
	for range 2 {
		app := startContainer(t, jvms.Default, "mount --bind "+tmp+" /tmp; exec $APP", "_JAVA_OPTIONS="+v.option())
		assert.Equal(t, "1", app.Property("second.loads"))
		requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec()...))
		work, err := filepath.Glob(tmp + "/.remora-jvm-1-*")
		require.NoError(t, err)
		require.Len(t, work, 1, "the killed JVM's files are swept")
		app.Kill()
		eventually(t, "it is gone", func() bool { _, err := os.Stat(fmt.Sprint("/proc/", app.init, "/fd/0")); return err != nil })
		require.NoError(t, os.Chtimes(work[0], long, long))
	}
	records, err := filepath.Glob(string(v) + "/containers/app/records/second/1-*")
	require.NoError(t, err)
	assert.Len(t, records, 1)
}

func TestTwoContainersWithOneTmp(t *testing.T) {
	t.Parallel()
	tmp := publicDir(t)
	long := time.Now().Add(-time.Hour)
	for i := range 2 {
		app := startContainer(t, jvms.Default, "mount --bind "+tmp+" /tmp; exec $APP")
		requireOutcome(t, wire.Loaded, probe(t, 0).through(t, app.exec()...))
		assert.Equal(t, "1", app.Property("probe.loads"), "both are PID 1, and each gets its own")
		awaitLease(t, app.init)
		work, err := filepath.Glob(tmp + "/.remora-jvm-1-*")
		require.NoError(t, err)
		require.Len(t, work, i+1, "a living JVM's files stay")
		require.NoError(t, os.Chtimes(work[0], long, long))
	}
}

func TestAProbeThatComesFirstDoesNotTakeTheAgent(t *testing.T) {
	t.Parallel()
	v, gate := inject(t, probeAtStart(t, "")), filepath.Join(publicDir(t), "gate")
	succeed(t, exec.Command("mkfifo", gate))
	// The pause makes PID 1 older than the probe by more than a clock tick.
	app := spawnContainer(t, jvms.Default, ownTmp+"sleep 0.05; echo waiting; read -r go <"+gate+"; $APP; true", "_JAVA_OPTIONS="+v.option())
	app.Await("waiting")
	visitor := jvms.StartCommand(t, v.on(command(app.exec(strings.Fields(app.java)...))))
	require.NoError(t, os.WriteFile(gate, []byte("go\n"), 0o600))
	assert.Equal(t, "premain", app.Property("probe.way"))
	assertUntouched(t, visitor)
}
