//go:build linux

package jvms_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// injected is an agent with the JAR in its carrier.
type injected struct {
	settings.Agent
	jar string
}

func probeAtStart(t *testing.T, args string) injected {
	t.Helper()
	jar := jvms.Agent(t, "probe")
	return injected{settings.Agent{Name: "probe", Args: args, SHA256: agentjar.Describe(jar).SHA256}, jar}
}

// volume is a pod's shared volume.
type volume string

// inject does what a pod's init containers do for the container "app".
func inject(t *testing.T, agents ...injected) volume {
	t.Helper()
	v := volume(filepath.Join(publicDir(t), "remora"))
	pod := settings.Pod{Containers: map[string][]settings.Agent{}}
	for _, agent := range agents {
		pod.Containers["app"] = append(pod.Containers["app"], agent.Agent)
	}
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	install := exec.Command(helperBin, "install", "--dir", string(v))
	install.Env = []string{settings.EnvSettings + "=" + string(text), settings.EnvPodName + "=shop-1"}
	succeed(t, install)
	for _, agent := range agents {
		succeed(t, exec.Command(helperBin, "copy", agent.jar, v.path(settings.JARPath(agent.Name)), agent.SHA256))
	}
	return v
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// path moves what package settings puts under /remora to the test's directory.
func (v volume) path(text string) string { return strings.ReplaceAll(text, settings.Dir, string(v)) }

func (v volume) option() string { return v.path(settings.JavaOption("app")) }

func (v volume) on(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = []string{"_JAVA_OPTIONS=" + v.option(), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (v volume) start(t *testing.T, major int, options ...string) *jvms.Process {
	t.Helper()
	return jvms.StartCommand(t, v.on(jvms.Command(t, major, options...)))
}

func TestStartLoadsEachAgentOnce(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		port := freePort(t)
		first := probeAtStart(t, "pod=${pod.name}")
		first.CheckProperty, first.Properties = "probe.loads", map[string]string{"app.name": "${pod.name} ü"}
		byteman := injected{jar: tools.Path(t, "byteman"), Agent: settings.Agent{
			Name: "byteman", CheckPort: port, Args: fmt.Sprint("listener:true,address:127.0.0.1,port:", port),
		}}
		v := inject(t, first, byteman)
		app := v.start(t, major, v.option())
		assert.Equal(t, "1", app.Property("probe.loads"))
		assert.Equal(t, "premain", app.Property("probe.way"))
		assert.Equal(t, "pod=shop-1", app.Property("probe.args"))
		assert.Equal(t, "shop-1 ü", app.Property("app.name"))
		assert.Contains(t, askByteman(t, port), "OK")
		assert.NotContains(t, app.Output(), "remora: ")

		for _, c := range []*call{inspecting("byteman", app.PID), probe(t, app.PID)} {
			result := c.through(t)
			requireOutcome(t, wire.AlreadyLoaded, result)
			assert.Equal(t, wire.Startup, result.Way)
			assert.Equal(t, wire.CheckPassed, result.Check)
			assert.Len(t, result.SHA256, 64)
		}
		assert.Empty(t, leftovers(t, app.PID))
	})
}

func TestStartWithAgentsThatRewriteClasses(t *testing.T) {
	t.Parallel()
	t.Run("Byteman", func(t *testing.T) {
		t.Parallel()
		v := inject(t, injected{settings.Agent{Name: "byteman", Args: "script:" + bytemanRule(t)}, tools.Path(t, "byteman")})
		assert.Equal(t, "intercepted", v.start(t, jvms.Default).Property("anything"))
	})
	t.Run("AspectJ", func(t *testing.T) {
		t.Parallel()
		config := filepath.Join(t.TempDir(), "aop.xml")
		require.NoError(t, os.WriteFile(config, []byte(`<aspectj><weaver options="-verbose"/></aspectj>`), 0o644))
		v := inject(t, injected{jar: aspectJ(t), Agent: settings.Agent{
			Name: "aspectj", Properties: map[string]string{"org.aspectj.weaver.loadtime.configuration": "file:" + config},
		}})
		assert.Contains(t, v.start(t, jvms.Default).Output(), "AspectJ Weaver Version")
	})
}

func TestStartHonoursBootClassPath(t *testing.T) {
	t.Parallel()
	jar := jvms.AgentWith(t, "probe", "Premain-Class: probe.Agent", "Boot-Class-Path: probe-1.0.jar")
	app := inject(t, injected{settings.Agent{Name: "probe"}, jar}).start(t, jvms.Default)
	assert.Equal(t, "true", app.Property("probe.boot"))
}

// tooNew returns the probe agent with the class file version of a Java that does not exist.
func tooNew(t *testing.T) string {
	t.Helper()
	in, err := zip.OpenReader(jvms.Agent(t, "probe"))
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "new.jar"))
	require.NoError(t, err)
	out := zip.NewWriter(file)
	for _, entry := range in.File {
		reader, err := entry.Open()
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		if strings.HasSuffix(entry.Name, ".class") {
			content[7] = 200
		}
		writer, err := out.Create(entry.Name)
		require.NoError(t, err)
		_, err = writer.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, out.Close())
	require.NoError(t, file.Close())
	require.NoError(t, in.Close())
	return file.Name()
}

func TestTheAppStartsWhateverTheAgentDoes(t *testing.T) {
	t.Parallel()
	withJAR := func(jar string) func(*injected) { return func(a *injected) { a.jar, a.SHA256 = jar, "" } }
	for _, test := range []struct {
		name    string
		change  func(*injected)
		outcome wire.Outcome
		why     reason.Reason
		detail  string
	}{
		{"throws", func(a *injected) { a.Args = "throw\nup" }, wire.Failed, reason.AgentThrew, "told to throw"},
		{"exits", func(a *injected) { a.Args = "exit" }, wire.Failed, reason.AgentExited, "System.exit(3); it printed: giving up"},
		{"hangs", func(a *injected) { a.Args, a.TimeoutSeconds = "hang", 1 }, wire.Failed, reason.AgentHung, ""},
		{"does not work", func(a *injected) { a.CheckProperty = "never" }, wire.AlreadyLoaded, reason.AgentNotWorking, "never"},
		{"states a newer Java", func(a *injected) { a.MinJava = 11 }, wire.NotLoaded, reason.JavaTooOld, "Java 11"},
		{"is built for a newer Java", withJAR(tooNew(t)), wire.NotLoaded, reason.JavaTooOld, "UnsupportedClassVersionError"},
		{"is missing", withJAR("/no/agent.jar"), wire.NotLoaded, reason.JARMissing, "/no/agent.jar"},
		{"is no JAR", withJAR("/etc/passwd"), wire.NotLoaded, reason.JARInvalid, "not a JAR"},
		{"loads only live", withJAR(jvms.AgentWith(t, "probe", "Agent-Class: probe.Agent")), wire.NotLoaded, reason.NoPremainClass, ""},
		{"was swapped", func(a *injected) { a.jar = jvms.Agent(t, "other") }, wire.NotLoaded, reason.JARDigestMismatch, "digest"},
		{"lacks a secret", func(a *injected) { a.Args = "${secret:token}" }, wire.NotLoaded, reason.AgentSecretsMissing, "token"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			agent := probeAtStart(t, "")
			test.change(&agent)
			app := inject(t, agent, injected{settings.Agent{Name: "second"}, jvms.Agent(t, "second")}).start(t, 8)
			assert.Equal(t, "1", app.Property("second.loads"), "the next agent still loads")
			requireProblem(t, test.outcome, test.why, inspecting("probe", app.PID).inProcess(t), test.detail)
			if test.outcome != wire.AlreadyLoaded {
				assert.Equal(t, 1, strings.Count(app.Output(), "remora: agent probe"), app.Output())
			}
		})
	}
	t.Run("has no settings", func(t *testing.T) {
		t.Parallel()
		assert.Contains(t, inject(t).start(t, 8).Output(), "remora: no agent was loaded")
	})
}

func TestStartWithSecrets(t *testing.T) {
	t.Parallel()
	agent := probeAtStart(t, "")
	agent.Secrets = []string{"tls.crt"}
	v := inject(t, agent)
	early := v.start(t, jvms.Default)
	assert.Empty(t, early.Property("probe.loads"))
	c := probe(t, early.PID)
	c.Agent, c.Secrets = agent.Agent, map[string][]byte{"tls.crt": []byte("sent")}
	requireOutcome(t, wire.Loaded, c.through(t))
	assert.False(t, c.sentJAR(), "the volume has the JAR")
	early.Stop()

	cert := filepath.Join(v.path(settings.SecretsDir("probe")), "tls.crt")
	require.NoError(t, os.MkdirAll(filepath.Dir(cert), 0o755))
	require.NoError(t, os.WriteFile(cert, []byte("mounted"), 0o644))
	c.PID, c.Mode = v.start(t, jvms.Default).PID, wire.Refresh
	require.NoError(t, os.WriteFile(cert, []byte("renewed"), 0o644))
	result := c.through(t)
	assert.Equal(t, map[string]string{"tls.crt": "mounted"}, result.LoadedCerts)
	assert.Equal(t, map[string]string{"tls.crt": "renewed"}, result.CurrentCerts)
}

func TestStartStaysOutOfTools(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		// This agent would end any JVM that loaded it.
		v := inject(t, probeAtStart(t, "halt"))
		for _, argv := range [][]string{{"java", "-version"}, {"keytool", "-help"}, {"javac", "-version"}} {
			assert.NotContains(t, succeed(t, v.on(exec.Command(jvms.Tool(t, major, argv[0]), argv[1:]...))), "remora: ")
		}
		assert.EqualError(t, v.on(jvms.Command(t, major)).Run(), "exit status 3")
	})
}

func TestStartPicksOneJVM(t *testing.T) {
	t.Parallel()
	t.Run("the first, and after it the next", func(t *testing.T) {
		t.Parallel()
		v := inject(t, probeAtStart(t, fmt.Sprint("listen:", freePort(t))))
		succeed(t, v.on(jvms.Command(t, jvms.Default)))
		first := v.start(t, jvms.Default)
		assert.Equal(t, "premain", first.Property("probe.way"), "a JVM that has ended holds nothing")
		second := v.start(t, jvms.Default)
		assert.Empty(t, second.Property("probe.loads"))
		first.Stop()
		eventually(t, "the second has it", func() bool { return inspecting("probe", second.PID).inProcess(t).HasAgent() })
		assert.Equal(t, "agentmain", second.Property("probe.way"))
	})
	t.Run("of several that start at once", func(t *testing.T) {
		t.Parallel()
		v := inject(t, probeAtStart(t, ""))
		var apps []*jvms.Process
		for range 4 {
			apps = append(apps, jvms.Spawn(t, v.on(jvms.Command(t, jvms.Default))))
		}
		loads := ""
		for _, app := range apps {
			loads += app.Property("probe.loads")
		}
		assert.Equal(t, "1", loads)
	})
	for main, loads := range map[string]string{"app.App": "1", "App": "1", "test.jar": "1", "pp.App": "", "jar": ""} {
		t.Run("by main class "+main, func(t *testing.T) {
			t.Parallel()
			agent := probeAtStart(t, "")
			agent.MainClass = main
			assert.Equal(t, loads, inject(t, agent).start(t, jvms.Default).Property("probe.loads"))
		})
	}
}

func TestAgentsStartAfterTheAppsOwnWhicheverVariableHasThem(t *testing.T) {
	t.Parallel()
	own := jvms.JAR(t, map[string]string{"Own.java": `public class Own { public static void premain(String args) { System.out.println("own"); } }`}, "Premain-Class: Own")
	ours := doing(t, `System.out.println("ours");`)
	forEachJDK(t, func(t *testing.T, major int) {
		// JVMs that share a volume count as one container, in which only the first gets the agent.
		v := inject(t, injected{settings.Agent{Name: "probe"}, ours})
		for _, variable := range []string{"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"} {
			cmd := exec.Command(jvms.Tool(t, major, "java"), "-javaagent:"+own, "-jar", program(t, `System.out.println("main");`))
			cmd.Env = []string{variable + "=" + v.option()}
			output, err := cmd.Output()
			require.NoError(t, err)
			assert.Equal(t, "own\nours\nmain\n", string(output), variable)
		}
	})
}

func TestHungAgentsShareOneWait(t *testing.T) {
	t.Parallel()
	var agents []injected
	for _, name := range []string{"first", "second", "third"} {
		agents = append(agents, injected{settings.Agent{Name: name, Args: "hang", StartWaitSeconds: 16, TimeoutSeconds: 600}, jvms.Agent(t, name)})
	}
	waited := 0
	waits := regexp.MustCompile(`has not started after (\d+) s`).FindAllStringSubmatch(inject(t, agents...).start(t, jvms.Default).Output(), -1)
	require.Len(t, waits, len(agents))
	for _, wait := range waits {
		seconds, err := strconv.Atoi(wait[1])
		require.NoError(t, err)
		waited += seconds
	}
	assert.LessOrEqual(t, waited, 16)
}
