//go:build linux

package jvms_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func TestALiveAttachKeepsWithinTheKubeletsLimits(t *testing.T) {
	t.Parallel()
	tmp := publicDir(t)
	require.NoError(t, os.WriteFile(tmp+"/data", make([]byte, 1<<20), 0o644))
	app := startContainer(t, jvms.Default, "mount --bind "+tmp+" /tmp; exec $APP")
	c := probe(t, 0)
	c.Storage = wire.Storage{{Path: "/", Ephemeral: 10 << 20}}
	requireProblem(t, wire.Refused, reason.StorageLimit, c.through(t, app.exec()...))
	c.Storage = wire.Storage{{Path: "/tmp", SizeLimit: 1100 << 10}}
	requireProblem(t, wire.Retry, reason.DiskFull, c.through(t, app.exec()...), "sizeLimit")
	assert.False(t, c.sentJAR())
	c.Storage = wire.Storage{{Path: "/tmp", Ephemeral: 100 << 20, SizeLimit: 10 << 20}}
	requireOutcome(t, wire.Loaded, c.through(t, app.exec()...))
}

const hostSource = `
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static void quit(int signal) { _exit(0); }
int main(int argc, char **argv) {
	void *vm, *env;
	struct { int version, count; void *options; char lenient; } args = {0x10008};
	int (*create)(void **, void **, void *) = dlsym(dlopen(argv[1], RTLD_NOW), "JNI_CreateJavaVM");
	if (create(&vm, &env, &args)) return 1;
	signal(SIGQUIT, quit);
	puts("app ready");
	fflush(stdout);
	for (int id; scanf("%d %*s", &id) == 1; fflush(stdout)) printf("answer %d: alive\n", id);
}`

func TestAProgramThatEmbedsAJVMGetsNoSignal(t *testing.T) {
	t.Parallel()
	host := filepath.Join(t.TempDir(), "host")
	require.NoError(t, os.WriteFile(host+".c", []byte(hostSource), 0o644))
	succeed(t, exec.Command("gcc", "-o", host, host+".c", "-ldl"))
	library := filepath.Join(jvms.Tool(t, jvms.Default, "java"), "../../lib/server/libjvm.so")
	app := jvms.StartCommand(t, exec.Command(host, library))
	requireProblem(t, wire.Refused, reason.EmbeddedJVM, probe(t, app.PID).inProcess(t))
	assert.Equal(t, "alive", app.Property("anything"))

	listening := exec.Command(host, library)
	listening.Env = []string{"JAVA_TOOL_OPTIONS=-XX:+StartAttachListener"}
	requireOutcome(t, wire.Loaded, probe(t, jvms.StartCommand(t, listening).PID).inProcess(t))
}

// execSource restarts its JVM in place when it reads a line, as Jenkins does.
const execSource = `
import java.lang.foreign.*;
public class Again {
    public static void main(String[] command) throws Throwable {
        System.out.println("first ready");
        while (System.in.read() != '\n') {}
        Arena arena = Arena.global();
        MemorySegment argv = arena.allocate(ValueLayout.ADDRESS, command.length + 1);
        for (int i = 0; i < command.length; i++) argv.setAtIndex(ValueLayout.ADDRESS, i, arena.allocateFrom(command[i]));
        Linker linker = Linker.nativeLinker();
        linker.downcallHandle(linker.defaultLookup().find("execv").get(), FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.ADDRESS))
                .invoke(argv.getAtIndex(ValueLayout.ADDRESS, 0), argv);
    }
}`

func TestAnAppThatRestartsItselfByExecIsANewJVM(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "Again.java")
	require.NoError(t, os.WriteFile(source, []byte(execSource), 0o644))
	app := jvms.Spawn(t, exec.Command(jvms.Tool(t, 25, "java"), append([]string{source}, jvms.Command(t, 25).Args...)...))
	app.Await("first ready")
	requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
	app.Send("restart")
	app.Await("app ready")
	requireOutcome(t, wire.NotLoaded, inspecting("probe", app.PID).inProcess(t))
	requireOutcome(t, wire.Loaded, probe(t, app.PID).inProcess(t))
	assert.Equal(t, "1", app.Property("probe.loads"))
}

func TestAnAgentsDyingThreadDoesNotReachTheAppsHandler(t *testing.T) {
	t.Parallel()
	app := program(t, `Thread.setDefaultUncaughtExceptionHandler((t, e) -> Runtime.getRuntime().halt(50));
        Thread upload = (Thread) System.getProperties().get("upload"); upload.start(); upload.join();`)
	v := inject(t, injected{settings.Agent{Name: "probe"}, doing(t, `System.getProperties().put("upload", new Thread(() -> { throw new IllegalStateException("no answer"); }));`)})
	assert.Contains(t, succeed(t, v.on(exec.Command(jvms.Tool(t, jvms.Default, "java"), "-jar", app))), "no answer")
}

func TestTheLogLineNamesTheFix(t *testing.T) {
	t.Parallel()
	for want, test := range map[string]struct {
		agent   injected
		options []string
	}{
		"--add-modules": {injected{settings.Agent{Name: "probe"}, doing(t, `Class.forName("java.sql.Driver");`)}, []string{"--limit-modules=java.base,java.instrument"}},
		"grant launcher.jar java.security.AllPermission": {probeAtStart(t, ""), []string{"-Djava.security.manager"}},
		"the app's own value of the property shared.pkgs": {
			injected{settings.Agent{Name: "probe", Properties: map[string]string{"shared.pkgs": "ours"}}, jvms.Agent(t, "probe")}, []string{"-Dshared.pkgs=theirs"},
		},
	} {
		assert.Regexp(t, "remora: .*"+want, inject(t, test.agent).start(t, 11, test.options...).Output())
	}
}

func TestAServiceLinkIsNotTheAppsSetting(t *testing.T) {
	t.Parallel()
	agent := probeAtStart(t, "")
	agent.Properties = map[string]string{"probe.port": "9404"}
	cmd := inject(t, agent).on(jvms.Command(t, jvms.Default))
	cmd.Env = append(cmd.Env, "PROBE_PORT=tcp://192.0.2.7:80", "PROBE_SERVICE_HOST=192.0.2.7")
	assert.Equal(t, "9404", jvms.StartCommand(t, cmd).Property("probe.port"))
}

func TestAnAgentThatLooksForItsOwnOptionIsToldOfMount(t *testing.T) {
	t.Parallel()
	jar := doing(t, `if (!java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments().toString().contains("test.jar")) throw new IllegalStateException("where am I");`)
	app := inject(t, injected{settings.Agent{Name: "probe"}, jar}).start(t, jvms.Default)
	assert.ErrorContains(t, inspecting("probe", app.PID).inProcess(t).Problem, "attach-mode=mount")
}
