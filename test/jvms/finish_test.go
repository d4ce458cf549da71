//go:build linux

package jvms_test

import (
	"fmt"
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
)

// holder is an agent with a thread that would keep a JVM alive for ten minutes.
func holder(t *testing.T) string {
	return doing(t, `Thread t = new Thread(() -> { try { Thread.sleep(600000); } catch (Exception e) {} }, "probe-upload"); t.setDaemon(false); t.start();`)
}

func job(t *testing.T, major int, jar string) *exec.Cmd {
	return exec.CommandContext(t.Context(), jvms.Tool(t, major, "java"), "-XX:TieredStopAtLevel=1", "-jar", jar)
}

func TestAFinishedJobEndsAsItWouldHave(t *testing.T) {
	t.Parallel()
	const hook = `Runtime.getRuntime().addShutdownHook(new Thread() { public void run() { System.out.println("hook ran"); } }); `
	const throw = `if (args != null) throw new IllegalStateException("no database");`
	jobs := map[string]string{
		"returns":               program(t, hook),
		"throws":                program(t, hook+throw),
		"has a default handler": program(t, hook+`Thread.setDefaultUncaughtExceptionHandler((t, e) -> System.out.println("handled")); `+throw),
		"works on in a thread":  program(t, `new Thread(() -> { try { Thread.sleep(14000); } catch (Exception e) {} `+hook+` }).start();`),
		"cannot initialize its class": jvms.JAR(t, map[string]string{"Main.java": `public class Main {
    static { ` + hook + ` Integer.parseInt("x"); }
    public static void main(String[] args) {}
}`}, "Main-Class: Main"),
	}
	v := inject(t, injected{settings.Agent{Name: "probe", Finite: true, MainClass: "Main"}, holder(t)})
	// These mostly wait, so they all run at once.
	var running sync.WaitGroup
	for name, jar := range jobs {
		for _, major := range []int{8, 17, 25} {
			plain, held := job(t, major, jar), v.on(job(t, major, jar))
			running.Go(func() {
				want, _ := plain.Output()
				var log strings.Builder
				held.Stderr = &log
				got, _ := held.Output()
				assert.Equal(t, plain.ProcessState.ExitCode(), held.ProcessState.ExitCode(), "%s on JDK %d: %s", name, major, &log)
				assert.Equal(t, string(want), string(got), "%s on JDK %d", name, major)
				assert.Contains(t, string(got), "hook ran")
				assert.Contains(t, log.String(), settings.EndedLine+"probe kept its JVM alive: probe-upload")
			})
		}
	}
	running.Wait()
}

func TestAFinishedJobStaysIfItsStatusIsUnknown(t *testing.T) {
	t.Parallel()
	const handle = `(Thread.UncaughtExceptionHandler) (t, e) -> {}`
	const fail = ` System.out.println("app ready"); throw new IllegalStateException();`
	ownHandler := program(t, `Thread.currentThread().setUncaughtExceptionHandler(`+handle+`);`+fail)
	build := func(name, source string) string {
		return jvms.JAR(t, map[string]string{name + ".java": source}, "Main-Class: "+name)
	}
	apps := map[string]*jvms.Process{}
	for name, jar := range map[string]string{
		"its own handler": ownHandler,
		"by reflection":   program(t, `Thread.class.getMethod("setUncaughtExceptionHandler", Thread.UncaughtExceptionHandler.class).invoke(Thread.currentThread(), `+handle+`);`+fail),
		"in a closed class loader": build("Boot", `public class Boot { public static void main(String[] args) throws Exception {
    try (java.net.URLClassLoader loader = new java.net.URLClassLoader(new java.net.URL[] {new java.net.URL("file:`+ownHandler+`")})) {
        loader.loadClass("Main").getMethod("main", String[].class).invoke(null, (Object) args);
    }
} }`),
		"an instance main": build("Main", `public class Main { public Main() {`+fail+` } public void main(String[] args) {} }`),
	} {
		v := inject(t, injected{settings.Agent{Name: "probe", Finite: true}, holder(t)})
		apps[name] = jvms.StartCommand(t, v.on(job(t, 25, jar)))
		defer apps[name].Kill()
	}
	for name, app := range apps {
		assert.Contains(t, app.Await("probe-upload; "), "the JVM stays", name)
		requireProblem(t, wire.Failed, reason.AgentHoldsJVM, awaitOutcome(t, wire.Failed, app.PID), "probe-upload")
	}
}

// The pool takes the group of the thread that makes it, which is the agent's here.
const pooledSource = `
import java.util.concurrent.*;
public class Main {
    static final ScheduledExecutorService POOL = Executors.newSingleThreadScheduledExecutor();
    public static void main(String[] args) {
        POOL.schedule(() -> { Thread.sleep(%d); System.out.println("work done"); POOL.shutdown(); return null; }, %d, TimeUnit.MILLISECONDS);
    }
}`

func TestAnAppsPoolIsNotTakenForTheAgents(t *testing.T) {
	t.Parallel()
	v := inject(t, injected{settings.Agent{Name: "probe", Finite: true, MainClass: "Main"}, doing(t, `Class.forName("Main");`)})
	start := func(busy, idle int) *jvms.Process {
		return jvms.Spawn(t, v.on(job(t, jvms.Default, jvms.JAR(t, map[string]string{"Main.java": fmt.Sprintf(pooledSource, busy, idle)}, "Main-Class: Main"))))
	}
	busy, scheduled := start(18_000, 0), start(0, 18_000)
	busy.Await("work done")
	scheduled.Await("work done")
	assert.NotContains(t, busy.Output(), "remora: ")
}

func TestAJobThatGotItsAgentLiveEndsToo(t *testing.T) {
	t.Parallel()
	log := filepath.Join(publicDir(t), "termination-log")
	require.NoError(t, os.WriteFile(log, nil, 0o666))
	jar := copyFile(t, program(t, `System.out.println("app ready"); System.in.read(); throw new IllegalStateException();`), filepath.Join(publicDir(t), "job.jar"), 0o644)
	ownDev := "mount -t tmpfs tmpfs /dev; touch /dev/termination-log; mount --bind " + log + " /dev/termination-log; "
	app := startContainer(t, jvms.Default, ownTmp+ownDev+"${APP%% *} -jar "+jar+" || echo status $?")
	c := attaching(t, holder(t), 0)
	c.Agent.Finite = true
	requireOutcome(t, wire.Loaded, c.through(t, app.exec()...))
	app.Send("")
	assert.Equal(t, "1", app.Await("\nstatus "))
	message, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Equal(t, settings.EndedLine+"probe kept its JVM alive: probe-upload", string(message))
}
