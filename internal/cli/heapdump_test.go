//go:build linux

package cli

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func TestHeapDumpOnEveryJDK(t *testing.T) {
	const orders = 5000
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			app := jvms.StartCommand(t, exec.Command(jvms.Tool(t, major, "java"), "-Xmx64m", "-jar", jvms.Hoard(t), fmt.Sprint(orders)))
			t.Cleanup(app.Kill)
			target, dir := fmt.Sprint("pid/", app.PID), t.TempDir()
			mustRun(t, "heapdump", target, "-o", dir+"/plain.hprof")
			mustRun(t, "heapdump", target, "-o", dir+"/packed.hprof.gz")
			require.NoError(t, exec.Command("gunzip", dir+"/packed.hprof.gz").Run())
			for _, file := range []string{"/plain.hprof", "/packed.hprof"} {
				assert.Equal(t, orders, jvms.Instances(t, dir+file, jvms.OrderClass))
			}
		})
	}
}

func TestACommandThatFailsExitsWithAnError(t *testing.T) {
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			target, dir := fmt.Sprint("pid/", jvms.Start(t, major).PID), t.TempDir()
			// In each pair the first command works, and the second fails.
			pairs := [][2]string{
				{"GC.heap_dump " + dir + "/heap.hprof", "GC.heap_dump " + dir + "/heap.hprof"},
				{"JFR.start name=own", "JFR.start name=other settings=absent"},
				{"JFR.dump name=own filename=" + dir + "/own.jfr", "JFR.dump name=absent filename=" + dir + "/absent.jfr"},
				{"JFR.start delay=1h", "JFR.start delay=soon"},
				{"JFR.stop name=own", "JFR.stop name=own"},
			}
			if major >= 11 {
				pairs = append(pairs, [2]string{"VM.set_flag HeapDumpOnOutOfMemoryError 1", "VM.set_flag MaxHeapSize 1"})
			}
			if major >= 21 {
				pairs = append(pairs, [2]string{"Thread.dump_to_file " + dir + "/threads", "Thread.dump_to_file " + dir + "/threads"})
			}
			if major >= 25 {
				pairs = append(pairs, [2]string{"System.dump_map -F=" + dir + "/map", "System.dump_map -F=/dev/null/map"}, [2]string{"JFR.start -help", "JFR.stop"})
			}
			for _, pair := range pairs {
				mustRun(t, "jcmd", target, pair[0])
				_, err := remora(t.Context(), "jcmd", target, pair[1])
				assert.ErrorContains(t, err, reason.CommandFailed.Code, pair[1])
			}
		})
	}
}

func TestGivingUpDuringAPauseLeavesNoThreadDumpInTheLog(t *testing.T) {
	t.Parallel()
	// One thread does not come to a stop, so the collection holds the others.
	app, target := shop(t, jvms.Default, `for (int i = 0; i < 50000; i++) spin(i % 2 == 0 ? 0 : Long.MAX_VALUE, 50);
		new Thread(() -> spin(System.nanoTime() + 8_000_000_000L, Integer.MAX_VALUE - 1)).start();
		nap(500);
		System.out.println("pauses"); System.gc(); System.out.println("goes on"); nap(300000);`,
		"static void spin(long end, int most) { for (int i = 0; i < most; i++) if (System.nanoTime() > end) break; }",
		"-XX:+UseSerialGC", "-XX:-TieredCompilation", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shop::spin")
	app.Await("pauses")
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := remora(ctx, "jcmd", target, "Thread.print")
		cancel()
		require.ErrorIs(t, err, errInterrupted)
	}
	assert.Contains(t, mustRun(t, "jcmd", target, "Thread.print"), "Shop.main")
	app.Await("goes on")
	mustRun(t, "jcmd", target, "VM.uptime")
	assert.False(t, strings.Contains(app.Output(), "Full thread dump"))
}
