//go:build linux

package jvms_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

// doing returns an agent that runs these statements. Its class Quit calls System.exit.
func doing(t *testing.T, body string, manifest ...string) string {
	return jvms.JAR(t, map[string]string{"Doer.java": `public class Doer {
    public static class Quit implements Runnable { long wide = 1L << 40; public void run() { System.exit(3); } }
    public static void premain(String args) throws Exception { agentmain(args); }
    public static void agentmain(String args) throws Exception { ` + body + ` }
}`}, append(manifest, "Premain-Class: Doer", "Agent-Class: Doer")...)
}

func awaitOutcome(t *testing.T, want wire.Outcome, pid int) (result wire.Result) {
	t.Helper()
	eventually(t, "the outcome "+string(want), func() bool {
		result = inspecting("probe", pid).inProcess(t)
		return result.Outcome == want
	})
	return result
}

func TestAnAgentsExitIsStopped(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		app := jvms.Start(t, major)
		c := probe(t, app.PID)
		c.Agent.Args = "exit"
		requireProblem(t, wire.Failed, reason.AgentExited, c.through(t), "System.exit(3)", "giving up")
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
	const isolated = `new java.net.URLClassLoader(new java.net.URL[] {Doer.class.getProtectionDomain().getCodeSource().getLocation()}, null)`
	for name, jar := range map[string]string{
		"that it catches":        doing(t, `try { new Quit().run(); } catch (Throwable t) {}`),
		"on a thread of its own": doing(t, `Thread.setDefaultUncaughtExceptionHandler((t, e) -> { try { Runtime.class.getMethod("halt", int.class).invoke(Runtime.getRuntime(), 4); } catch (Exception x) {} }); new Thread(() -> { try { Thread.sleep(300); } catch (Exception e) {} new Quit().run(); }).start();`),
		"by Runtime.exit":        doing(t, `Runtime.getRuntime().exit(3);`),
		"by Runtime.halt":        doing(t, `Runtime.getRuntime().halt(3);`),
		"by a method reference":  doing(t, `java.util.function.IntConsumer quit = Runtime.getRuntime()::halt; quit.accept(3);`),
		"after switches and wide instructions": doing(t, `int n = args == null ? 0 : 1; n += 1000;
            switch (n) { case 1: case 2: case 3: n = 0xb6; }
            switch (n) { case 0xb6: case 0xb600: return; }
            Runtime.getRuntime().halt(n);`),
		"on the boot class path": doing(t, `new Quit().run();`, "Boot-Class-Path: test.jar"),
		"in a loader of its own": doing(t, `((Runnable) `+isolated+`.loadClass("Doer$Quit").newInstance()).run();`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := inject(t, injected{settings.Agent{Name: "probe"}, jar}).start(t, jvms.Default)
			requireProblem(t, wire.Failed, reason.AgentExited, awaitOutcome(t, wire.Failed, app.PID))
			assert.NotEmpty(t, app.Property("java.version"))
		})
	}
}

func TestTheAppStillExitsThroughAnAgentsClass(t *testing.T) {
	t.Parallel()
	app := jvms.JAR(t, map[string]string{"Main.java": `public class Main {
    public static void main(String[] args) {
        System.out.println("stream " + System.err.getClass().getName());
        ((Runnable) System.getProperties().get("quit")).run();
    }
}`}, "Main-Class: Main")
	for _, quit := range []string{"new Quit()", "(Runnable) () -> Runtime.getRuntime().exit(3)", "(Runnable) () -> Runtime.getRuntime().halt(3)"} {
		v := inject(t, injected{settings.Agent{Name: "probe"}, doing(t, `System.getProperties().put("quit", `+quit+`);`)})
		output, err := v.on(exec.Command(jvms.Tool(t, jvms.Default, "java"), "-jar", app)).CombinedOutput()
		assert.EqualError(t, err, "exit status 3", quit)
		assert.Contains(t, string(output), "stream java.io.PrintStream", "the app has its own standard error back")
	}
}

func TestAThreadCheck(t *testing.T) {
	t.Parallel()
	jar := doing(t, `System.err.println("token " + System.getenv("APP_TOKEN") + " is wrong"); new Thread(() -> { try { Thread.sleep(600000); } catch (Exception e) {} }, "worker-1").start();`)
	start := func(prefix string) wire.Result {
		cmd := inject(t, injected{settings.Agent{Name: "probe", CheckThreads: []string{prefix}}, jar}).on(jvms.Command(t, jvms.Default))
		cmd.Env = append(cmd.Env, "APP_TOKEN="+token)
		return inspecting("probe", jvms.StartCommand(t, cmd).PID).inProcess(t)
	}
	assert.Equal(t, wire.CheckPassed, start("worker").Check)
	for _, prefix := range []string{"sampler", "Reference Handler"} {
		requireProblem(t, wire.AlreadyLoaded, reason.AgentNotWorking, start(prefix), "thread "+prefix, "it printed: token *** is wrong")
	}
}

func TestAnotherCopyOfTheAgent(t *testing.T) {
	t.Parallel()
	ours := jvms.Agent(t, "probe")
	older := jvms.AgentWith(t, "probe", "Premain-Class: probe.Agent", "Implementation-Version: 0.9")
	for name, own := range map[string]string{
		"the same JAR": "-javaagent:" + ours, "an older build": "-javaagent:" + older + "=x", "in a file of options": "@" + fileWith(t, "-javaagent:"+older),
	} {
		t.Run(name+", after the launcher", func(t *testing.T) {
			t.Parallel()
			cmd := jvms.Command(t, jvms.Default, own)
			cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS="+inject(t, probeAtStart(t, "")).option())
			app := jvms.StartCommand(t, cmd)
			requireProblem(t, wire.NotLoaded, reason.AgentConflict, inspecting("probe", app.PID).inProcess(t), "probe.Agent")
			assert.Equal(t, "1", app.Property("probe.loads"))
		})
	}
	t.Run("live", func(t *testing.T) {
		t.Parallel()
		app := jvms.Start(t, 8, "-javaagent:"+older)
		requireProblem(t, wire.Refused, reason.AgentConflict, probe(t, app.PID).through(t), older)
		assert.Equal(t, "1", app.Property("probe.loads"))
	})
	for library, want := range map[string]wire.Outcome{older: wire.Refused, ours: wire.Loaded} {
		t.Run("as the app's library", func(t *testing.T) {
			t.Parallel()
			app := jvms.StartCommand(t, exec.Command(jvms.Tool(t, jvms.Default, "java"), "-cp", jvms.App(t)+":"+library, "app.App"))
			requireOutcome(t, want, probe(t, app.PID).through(t))
		})
	}
}

func TestASecondAttachAsksForNothingElse(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, jvms.Default)
	attach := func(args string, properties map[string]string) wire.Result {
		c := probe(t, app.PID)
		c.Agent.Name, c.Agent.Args, c.Agent.Properties = "", args, properties
		return c.inProcess(t)
	}
	requireOutcome(t, wire.Loaded, attach("level=info", map[string]string{"a": "1"}))
	requireOutcome(t, wire.AlreadyLoaded, attach("level=info", map[string]string{"a": "1"}))
	requireOutcome(t, wire.AlreadyLoaded, attach("", nil))
	requireProblem(t, wire.Refused, reason.AgentConflict, attach("level=debug", nil))
	requireProblem(t, wire.Refused, reason.AgentConflict, attach("level=info", map[string]string{"a": "2"}))
	require.Equal(t, "level=info", app.Property("probe.args"))
}

func TestAnAgentThatPrintsAMissingModuleAndExitsGetsTheHint(t *testing.T) {
	t.Parallel()
	app := jvms.Start(t, jvms.Default, "--limit-modules=java.instrument")
	jar := doing(t, `try { Class.forName("java.sql.Driver"); } catch (Exception e) { e.printStackTrace(); System.exit(1); }`)
	requireProblem(t, wire.Failed, reason.AgentExited, attaching(t, jar, app.PID).inProcess(t), "--add-modules")
}
