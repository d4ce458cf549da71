//go:build linux

package jvms_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func looking(variables ...string) *call {
	return &call{Request: wire.Request{Mode: wire.Look, Variables: variables}}
}

// program returns a runnable JAR whose class Main runs these statements.
func program(t *testing.T, body string) string {
	return jvms.JAR(t, map[string]string{"Main.java": `public class Main { public static void main(String[] args) throws Throwable { ` + body + ` } }`}, "Main-Class: Main")
}

// starter runs its arguments as a child and waits, as Jetty's start.jar does.
func starter(t *testing.T) string {
	return copyFile(t, program(t, `System.exit(new ProcessBuilder(args).inheritIO().start().waitFor());`), filepath.Join(publicDir(t), "start.jar"), 0o644)
}

func TestALookNamesOptionsAndHoldsNoValue(t *testing.T) {
	t.Parallel()
	own := copyFile(t, jvms.Agent(t, "own"), filepath.Join(publicDir(t), "own.jar"), 0o644)
	app := startContainer(t, jvms.Default, ownTmp+"exec $APP",
		"JAVA_TOOL_OPTIONS=-Dpassword="+token+" -javaagent:"+own+"="+token+" -XX:MaxMetaspaceSize=48m -XX:-EnableDynamicAgentLoading")
	result := looking("NOT_SET", "PATH").through(t, app.exec()...)
	requireOutcome(t, wire.Looked, result)
	require.Len(t, result.Seen.JVMs, 1)
	seen := result.Seen.JVMs[0]
	assert.Regexp(t, fmt.Sprint("^", jvms.Default, `\.`), seen.Version)
	assert.True(t, seen.Server)
	assert.Equal(t, []int64{64 << 20, 48 << 20}, []int64{seen.Room.Heap.Limit, seen.Room.Metaspace.Limit})
	assert.Equal(t, []wire.SeenAgent{{JAR: "own.jar", Class: "own.Agent"}}, seen.Agents)
	assert.True(t, reason.DynamicLoadingDisabled.Is(seen.NotLive))
	assert.Equal(t, settings.Variables{Sets: []string{"PATH"}, Lacks: []string{"NOT_SET"}}, result.Seen.Variables)
	text, err := json.Marshal(result)
	require.NoError(t, err)
	assert.NotContains(t, string(text), token)
	assert.NotContains(t, succeed(t, command(app.exec("ls", "-A", "/tmp"))), ".", "it leaves no file, and opens no socket")
	assertUntouched(t, app.Process)
}

func TestTheOptionsThatAreSaidToStopAJVMDo(t *testing.T) {
	t.Parallel()
	loader := jvms.JAR(t, map[string]string{"Main.java": `public class Main extends ClassLoader {
    public Main(ClassLoader parent) { super(parent); }
    public static void main(String[] args) {}
}`}, "Main-Class: Main")
	for option, major := range map[string]int{
		"-XX:ArchiveClassesAtExit=a.jsa": 17, "-XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=a.jsa": 21, "-Djava.system.class.loader=Main": 17,
	} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			run := func() *exec.Cmd {
				cmd := exec.Command(jvms.Tool(t, major, "java"), append(strings.Fields(option), "-jar", loader)...)
				cmd.Dir = t.TempDir()
				return cmd
			}
			succeed(t, run())
			v := inject(t, probeAtStart(t, ""))
			assert.Equal(t, jvmopts.JavaAgentOption, v.causeOfFailure(t, run()))
			assert.NotNil(t, jvmopts.NotAtStart(jvmopts.Words(option)))
		})
	}
}

// causeOfFailure starts a JVM that is to fail, and returns what the guard would read in its log.
func (v volume) causeOfFailure(t *testing.T, cmd *exec.Cmd) jvmopts.Cause {
	t.Helper()
	log, err := v.on(cmd).CombinedOutput()
	require.Error(t, err, "%s", log)
	return jvmopts.CauseIn(string(log), v.path(settings.LauncherPath))
}

func TestAFailedStartIsBlamedOnTheRightOption(t *testing.T) {
	t.Parallel()
	v := inject(t, probeAtStart(t, ""))
	forEachJDK(t, func(t *testing.T, major int) {
		for _, own := range []string{"-XX:+UseConcMarkSweepGCs", "-Xmx1q", "-Xms128m", "-Xss1k", "-XX:+UseG1GC", "--no-such-option", "-javaagent:/no/such.jar", "-agentlib:missing"} {
			assert.NotEqual(t, jvmopts.JavaAgentOption, v.causeOfFailure(t, jvms.Command(t, major, own)), own)
		}
		assert.Equal(t, jvmopts.OwnOption, v.causeOfFailure(t, jvms.Command(t, major, "-XX:+Mistyped")))
		// Only these have the modules that jlink needs.
		if major == 8 || major == 25 {
			return
		}
		runtime := filepath.Join(t.TempDir(), "jre")
		succeed(t, exec.Command(jvms.Tool(t, major, "jlink"), "--add-modules", "java.base", "--output", runtime))
		assert.Equal(t, jvmopts.JavaAgentOption, v.causeOfFailure(t, exec.Command(runtime+"/bin/java", "-jar", jvms.App(t))))
	})
}

func TestTheFileGetsOnlyWhatTheAppLacks(t *testing.T) {
	t.Parallel()
	option := settings.JavaOption("app")
	for name, test := range map[string]struct {
		env      []string
		unquoted bool
		want     string
	}{
		"a plain image":          {want: "_JAVA_OPTIONS='" + option + "'\nLEVEL='debug'\n"},
		"a kubelet of 1.34":      {unquoted: true, want: "_JAVA_OPTIONS=" + option + "\nLEVEL=debug\n"},
		"its own variables":      {env: []string{"_JAVA_OPTIONS=-Da=" + token, "LEVEL="}, want: "JAVA_TOOL_OPTIONS='" + option + "'\n"},
		"both are taken":         {env: []string{"_JAVA_OPTIONS=-Da", "JAVA_TOOL_OPTIONS=-Db", "LEVEL=1"}},
		"an option rules it out": {env: []string{"JAVA_OPTS=-XX:ArchiveClassesAtExit=/a", "LEVEL=1"}},
	} {
		dir := t.TempDir()
		file, err := json.Marshal(settings.VariableFile{
			Container: "app", Unquoted: test.unquoted, OptionIn: []string{"_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS"}, Values: map[string]string{"LEVEL": "debug"},
		})
		require.NoError(t, err)
		cmd := exec.Command(helperBin, "look", "--dir", dir, "--hold", "--", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "LEVEL")
		cmd.Env = append(test.env, settings.EnvVariableFile+"="+string(file))
		var findings settings.Findings
		require.NoError(t, json.Unmarshal([]byte(succeed(t, cmd)), &findings), name)
		assert.Equal(t, test.want == "", findings.NoOption, name)
		written, err := os.ReadFile(filepath.Join(dir, "app.env"))
		require.NoError(t, err, name)
		assert.Equal(t, test.want, string(written), name)
	}
}

func TestALookAtAnImageHoldsOnlyAPodThatWouldBeHarmed(t *testing.T) {
	t.Parallel()
	java8 := "PATH=" + filepath.Dir(jvms.Tool(t, 8, "java"))
	for name, test := range map[string]struct {
		env, flags []string
		want       string
	}{
		"a plain image":          {env: []string{"JAVA_TOOL_OPTIONS=-Dpassword=" + token}},
		"the variable we use":    {env: []string{"_JAVA_OPTIONS=-Dpassword=" + token}, want: `"hidden":["_JAVA_OPTIONS"]`},
		"an archive in a script": {env: []string{"JAVA_OPTS=-XX:ArchiveClassesAtExit=/" + token}, want: "-XX:ArchiveClassesAtExit writes"},
		"the same, only mounted": {env: []string{"JAVA_OPTS=-XX:ArchiveClassesAtExit=/a"}, flags: []string{"--mount"}},
		"no room on JDK 8":       {env: []string{java8, "_JAVA_OPTIONS=-Da=" + strings.Repeat("x", 1000)}, flags: []string{"--added=", "--appended=" + settings.JavaOption("app")}, want: "JDK 8"},
	} {
		for _, hold := range []bool{false, true} {
			cmd := exec.Command(helperBin, append(append([]string{"look", "--added=_JAVA_OPTIONS", fmt.Sprint("--hold=", hold)}, test.flags...), "--", "_JAVA_OPTIONS")...)
			cmd.Env = test.env
			output, err := cmd.Output()
			assert.Equal(t, hold && test.want != "", err != nil, name)
			assert.Contains(t, string(output), test.want, name)
			assert.NotContains(t, string(output), token, name)
		}
	}
}

func TestALauncherThatForksTheServer(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, agent injected) *container {
		return startContainer(t, jvms.Default, ownTmp+"exec ${APP% *} "+starter(t)+" $APP", "_JAVA_OPTIONS="+inject(t, agent).option())
	}
	t.Run("an agent with no port goes to both", func(t *testing.T) {
		t.Parallel()
		app := start(t, probeAtStart(t, ""))
		assert.Equal(t, "premain", app.Property("probe.way"))
		seen := looking().through(t, app.exec()...).Seen.JVMs
		require.Len(t, seen, 2)
		assert.Equal(t, []bool{false, true}, []bool{seen[0].Server, seen[1].Server})
	})
	t.Run("one with a port is not said to be in the server", func(t *testing.T) {
		t.Parallel()
		port := freePort(t)
		agent := probeAtStart(t, fmt.Sprint("listen:", port))
		agent.Port = port
		app := start(t, agent)
		assert.Empty(t, app.Property("probe.loads"))
		c := inspecting("probe", 0)
		c.Agent.Port = port
		var result wire.Result
		eventually(t, "the child counts as the server", func() bool { result = c.through(t, app.exec()...); return result.Outcome != wire.Retry })
		requireProblem(t, wire.Refused, reason.AgentInOtherJVM, result, "start.jar has the agent", "test.jar runs without it")
		assert.Contains(t, result.Problem.Error(), "remora.dev/main-class")
	})
	t.Run("with the server's name from the report, it is", func(t *testing.T) {
		t.Parallel()
		agent := probeAtStart(t, "")
		agent.Port, agent.MainClass = freePort(t), "test.jar"
		assert.Equal(t, "premain", start(t, agent).Property("probe.way"))
	})
}

func TestWorkersOfTheNamedClassEachGetTheAgent(t *testing.T) {
	t.Parallel()
	agent := probeAtStart(t, "")
	agent.MainClass = "App"
	v := inject(t, agent)
	for _, worker := range []*jvms.Process{v.start(t, jvms.Default), v.start(t, jvms.Default)} {
		assert.Equal(t, "premain", worker.Property("probe.way"))
	}
}

func TestTheOffSwitchIsReadAtEachStart(t *testing.T) {
	t.Parallel()
	v := inject(t, probeAtStart(t, "halt"), injected{settings.Agent{Name: "second"}, jvms.Agent(t, "second")})
	off := filepath.Join(v.path(settings.OffDir), "probe")
	require.NoError(t, os.MkdirAll(filepath.Dir(off), 0o755))
	require.NoError(t, os.WriteFile(off, []byte("Halted"), 0o644))
	app := startContainer(t, jvms.Default, ownTmp+"version=$(${APP%% *} -version 2>&1); exec $APP", "_JAVA_OPTIONS="+v.option())
	assert.Equal(t, "1", app.Property("second.loads"))
	assert.Contains(t, app.Output(), settings.ToolLine)
	assert.Contains(t, app.Output(), settings.OffLine+"probe")
	requireProblem(t, wire.NotLoaded, reason.AgentOff, inspecting("probe", 0).through(t, app.exec()...))
	app.Stop()
	require.NoError(t, os.WriteFile(off, nil, 0o644))
	assert.EqualError(t, v.on(jvms.Command(t, jvms.Default)).Run(), "exit status 3")
}

func TestASlowAgentDoesNotMakeTheNextOneLookMissing(t *testing.T) {
	t.Parallel()
	v := inject(t, probeAtStart(t, "sleep:8000"), injected{settings.Agent{Name: "second"}, jvms.Agent(t, "second")})
	app := jvms.Spawn(t, v.on(jvms.Command(t, jvms.Default)))
	app.Await("Picked up")
	eventually(t, "the second has started", func() bool {
		result := inspecting("second", app.PID).inProcess(t)
		require.NotEqual(t, wire.NotLoaded, result.Outcome)
		return result.HasAgent()
	})
}
