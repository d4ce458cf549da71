//go:build linux

package jvms_test

import (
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
	jar := program(t, `Thread.currentThread().setUncaughtExceptionHandler((t, e) -> System.out.println("app ready")); throw new IllegalStateException();`)
	v := inject(t, injected{settings.Agent{Name: "probe", Finite: true}, holder(t)})
	app := jvms.StartCommand(t, v.on(job(t, jvms.Default, jar)))
	defer app.Kill()
	requireProblem(t, wire.Failed, reason.AgentHoldsJVM, awaitOutcome(t, wire.Failed, app.PID), "probe-upload")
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
