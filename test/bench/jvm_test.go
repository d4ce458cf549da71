//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/incontainer/helper/volume"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/tools"
)

// One start differs from the next by a tenth, so telling 1.05 from 1.07 takes many more pairs than an attach does.
const attachPairs, startPairs = 31, 201

// jdkAttacher uses reflection only because test sources are compiled against Java 8's public classes.
const jdkAttacher = `public class Attach {
    public static void main(String[] args) throws Exception {
        Class<?> type = Class.forName("com.sun.tools.attach.VirtualMachine");
        Object jvm = type.getMethod("attach", String.class).invoke(null, args[0]);
        type.getMethod("loadAgent", String.class).invoke(jvm, args[1]);
        type.getMethod("detach").invoke(jvm);
    }
}`

// timeFirstAttach returns a function that times a command, from its start to its exit, against a new JVM.
func timeFirstAttach(b *testing.B, command func(pid int) *exec.Cmd) func() time.Duration {
	return func() time.Duration {
		app := jvms.Start(b, jvms.Default)
		defer app.Stop()
		require.Empty(b, app.Property("probe.loads"))
		cmd := command(app.PID)
		start := time.Now()
		output, err := cmd.CombinedOutput()
		took := time.Since(start)
		require.NoError(b, err, "%s", output)
		require.Equal(b, "1", app.Property("probe.loads"), "%s", output)
		return took
	}
}

// BenchmarkJVMHelperAttach is the helper's first attach of a trivial agent beside jattach's.
func BenchmarkJVMHelperAttach(b *testing.B) {
	tools.Debian(b, "jattach")
	helper, err := jvms.BuildHelper(b.TempDir())
	require.NoError(b, err)
	agent := jvms.Agent(b, "probe")
	compareOnJVMs(b, attachPairs, timeFirstAttach(b, func(pid int) *exec.Cmd {
		request, err := json.Marshal(wire.Request{Mode: wire.Attach, PID: pid, JAR: wire.JAR{Path: agent}})
		require.NoError(b, err)
		cmd := exec.Command(helper, wire.SessionCommand)
		cmd.Stdin = bytes.NewReader(append(request, '\n'))
		return cmd
	}), timeFirstAttach(b, func(pid int) *exec.Cmd {
		return exec.Command("jattach", strconv.Itoa(pid), "load", "instrument", "false", agent)
	}))
}

// BenchmarkJVMCommandAttach is `remora attach pid/N` beside the JDK's attach API. The goal is 0.5.
func BenchmarkJVMCommandAttach(b *testing.B) {
	remora, err := env.Binary()
	require.NoError(b, err)
	agent := jvms.Agent(b, "probe")
	attacher := jvms.JAR(b, map[string]string{"Attach.java": jdkAttacher}, "Main-Class: Attach")
	compareOnJVMs(b, attachPairs, timeFirstAttach(b, func(pid int) *exec.Cmd {
		return exec.Command(remora, "attach", "pid/"+strconv.Itoa(pid), "--jar", agent)
	}), timeFirstAttach(b, func(pid int) *exec.Cmd {
		return exec.Command(jvms.Tool(b, jvms.Default, "java"), "-jar", attacher, strconv.Itoa(pid), agent)
	}))
}

// BenchmarkJVMStart is the time to an app's first answer with Byteman and one rule, through the launcher and
// beside a plain -javaagent. The goal is 1.05.
func BenchmarkJVMStart(b *testing.B) {
	dir, byteman := b.TempDir(), tools.Path(b, "byteman")
	rule := filepath.Join(dir, "rule.btm")
	require.NoError(b, os.WriteFile(rule, []byte("RULE r\nCLASS app.App\nMETHOD property\nIF true\nDO return \"intercepted\"\nENDRULE\n"), 0o644))
	for name, args := range map[string]string{"rule": "script:" + rule, "listener": fmt.Sprint("listener:true,address:127.0.0.1,port:", ports.For(b).Port())} {
		pod, err := json.Marshal(settings.Pod{Containers: map[string][]settings.Agent{name: {{Name: "byteman", Args: args}}}})
		require.NoError(b, err)
		home := launch.Home(dir, name)
		require.NoError(b, volume.Install(dir, "/dev/null", string(pod), settings.PodInfo{}))
		require.NoError(b, volume.Copy(byteman, "", volume.JAR(home, "byteman"), settings.JAR{}, false))
		b.Run(name, func(b *testing.B) {
			compareOnJVMs(b, startPairs, func() time.Duration {
				// A new pod has no records.
				records := launch.Records(home, "byteman")
				require.NoError(b, errors.Join(os.RemoveAll(records), os.Mkdir(records, 0o755)))
				return timeStart(b, "-javaagent:"+dir+"/launcher.jar="+home)
			}, func() time.Duration { return timeStart(b, "-javaagent:"+byteman+"="+args) })
		})
	}
}

func timeStart(b *testing.B, option string) time.Duration {
	cmd := exec.Command(jvms.Tool(b, jvms.Default, "java"), option, "-jar", jvms.App(b))
	// The app answers, and exits at the end of its input.
	cmd.Stdin = strings.NewReader("1 org.jboss.byteman.agent.loaded\n")
	stdout, err := cmd.StdoutPipe()
	require.NoError(b, err)
	start := time.Now()
	require.NoError(b, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "answer") {
		require.Equal(b, "app ready", lines.Text())
	}
	took := time.Since(start)
	require.Regexp(b, "true|intercepted", lines.Text())
	require.NoError(b, cmd.Wait())
	return took
}

// compareOnJVMs begins with a pair that only warms the caches.
func compareOnJVMs(b *testing.B, pairs int, ours, peer func() time.Duration) {
	ours()
	peer()
	ratio.Compare(b, "", "ms", pairs, func() float64 { return ours().Seconds() * 1000 }, func() float64 { return peer().Seconds() * 1000 })
}
