//go:build linux

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// shop runs the class Shop from its source, so that it can use what its JDK has.
func shop(t *testing.T, major int, main, members string, options ...string) (app *jvms.Process, target string) {
	t.Helper()
	dir := t.TempDir()
	source := `import java.util.concurrent.*; import java.util.concurrent.locks.*;
public class Shop {
    static volatile Object sink;
    static volatile long sum;
    static void nap(long millis) { try { Thread.sleep(millis); } catch (InterruptedException e) {} }
    static void compute() { for (int i = 0; i < 2000; i++) sum += Long.toString(sum).hashCode(); }
    ` + members + `
    public static void main(String[] args) throws Exception { System.out.println("app ready"); ` + main + ` }
}`
	require.NoError(t, os.WriteFile(dir+"/Shop.java", []byte(source), 0o600))
	out, err := exec.Command(jvms.Tool(t, major, "javac"), "-J-XX:TieredStopAtLevel=1", dir+"/Shop.java").CombinedOutput()
	require.NoError(t, err, "%s", out)
	app = jvms.StartCommand(t, exec.Command(jvms.Tool(t, major, "java"), append(options, "-Xmx128m", "-cp", dir, "Shop")...))
	t.Cleanup(app.Kill)
	return app, fmt.Sprint("pid/", app.PID)
}

// partsOf records a profile, and returns the part of it that lies under each method.
func partsOf(t *testing.T, target string, args ...string) (parts map[string]float64, stderr string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "out.pb.gz")
	_, stderr, err := remoraWithStderr(t.Context(), append([]string{"profile", target, "--duration=3s", "-o", file}, args...)...)
	require.NoError(t, err)
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	parsed, err := profile.ParseData(data)
	require.NoError(t, err)
	parts, total := map[string]float64{}, 0.0
	for _, sample := range parsed.Sample {
		total += float64(sample.Value[0])
		seen := map[string]bool{}
		for _, location := range sample.Location {
			if name := location.Line[0].Function.Name; !seen[name] {
				seen[name] = true
				parts[name] += float64(sample.Value[0])
			}
		}
	}
	for name := range parts {
		parts[name] /= total
	}
	return parts, stderr
}

func TestAProfileHasWholeStacksAndStableNames(t *testing.T) {
	const filter = "static void filter(int left) { if (left > 0) filter(left - 1); else compute(); }"
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			_, target := shop(t, major, "Runnable task = () -> filter(300); for (;;) task.run();", filter)
			parts, stderr := partsOf(t, target)
			assert.Positive(t, parts["Shop.main"])
			assert.NotContains(t, parts, "[truncated]")
			assert.NotRegexp(t, `Lambda[^.]|0x`, fmt.Sprint(parts))
			assert.Regexp(t, `s of CPU time in \ds, from \d+ samples`, stderr)
		})
	}
	_, target := shop(t, jvms.Default, "for (;;) filter(300);", filter, "-XX:FlightRecorderOptions=stackdepth=32")
	_, stderr := partsOf(t, target)
	assert.Contains(t, stderr, "stacks that were cut off")
}

func TestVirtualThreadsCountOrAreNamed(t *testing.T) {
	const members = `static void request() { for (int i = 0; i < 180; i++) sink = new byte[1008]; }
		static void tidy() { for (int i = 0; i < 20; i++) sink = new byte[1008]; }`
	for _, major := range []int{21, 25} {
		for executor, virtual := range map[string]bool{"newFixedThreadPool(4)": false, "newVirtualThreadPerTaskExecutor()": true} {
			t.Run(fmt.Sprint("jdk", major, executor), func(t *testing.T) {
				_, target := shop(t, major, "ExecutorService pool = Executors."+executor+"; for (;;) { pool.execute(Shop::request); tidy(); nap(2); }", members)
				parts, _ := partsOf(t, target, "--event=alloc")
				assert.Greater(t, parts["Shop.request"], 0.7)
				for _, args := range [][]string{{"jcmd", target, "Thread.print"}, {"profile", target, "--event=lock", "--duration=1s", "-o", t.TempDir() + "/lock.html"}} {
					_, stderr, err := remoraWithStderr(t.Context(), args...)
					require.NoError(t, err)
					if virtual {
						assert.Contains(t, stderr, "\n  remora jcmd "+target+" Thread.dump_to_file")
					} else {
						assert.NotContains(t, stderr, "virtual")
					}
				}
			})
		}
	}
}

func TestAProfileWarnsOfLoopsThatFlightRecorderMisses(t *testing.T) {
	const loop = "static long discount() { long sum = 1; for (int i = 1; i < 1_000_000; i++) sum += sum % i + 1; return sum; }"
	for collector, warns := range map[string]bool{"-XX:+UseSerialGC": true, "-XX:+UseG1GC": false} {
		t.Run(collector, func(t *testing.T) {
			_, target := shop(t, 25, "for (;;) sum += discount();", loop, collector, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Shop::discount")
			parts, stderr := partsOf(t, target)
			if warns {
				assert.Contains(t, stderr, "may be that of a method it calls")
				parts, stderr = partsOf(t, target, "--async-profiler", tools.Path(t, "async-profiler"))
			}
			assert.Greater(t, parts["Shop.discount"], 0.5)
			assert.NotContains(t, stderr, "may be that of")
		})
	}
}

func TestAsyncProfilerShowsNativeFramesAgainAndAgain(t *testing.T) {
	const pack = `byte[] in = new byte[1 << 18]; java.util.Random random = new java.util.Random(1);
		for (int i = 0; i < in.length; i++) in[i] = (byte) random.nextInt(20);
		for (;;) { java.util.zip.Deflater zip = new java.util.zip.Deflater(); zip.setInput(in); zip.finish(); zip.deflate(in.clone()); zip.end(); }`
	for _, major := range []int{8, 21} {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			_, target := shop(t, major, pack, "")
			for range 2 {
				parts, _ := partsOf(t, target, "--async-profiler", tools.Path(t, "async-profiler"), "--duration=2s")
				assert.Greater(t, parts["deflate"], 0.5, parts)
			}
			parts, _ := partsOf(t, target, "--async-profiler", tools.Path(t, "async-profiler"), "--event=alloc")
			assert.Greater(t, parts["Shop.main"], 0.5, parts)
		})
	}
	_, target := shop(t, jvms.Default, pack, "", "-javaagent:"+tools.Path(t, "async-profiler"))
	_, err := remora(t.Context(), "profile", target, "--async-profiler", tools.Path(t, "async-profiler"), "-o", t.TempDir()+"/a.html")
	assert.ErrorContains(t, err, "two such profilers")
}

func TestARecordingLeavesOutTheTextOfTheAppsOwnEvents(t *testing.T) {
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			_, target := shop(t, major, `String url = "/orders?token=" + System.getProperty("token");
				for (;;) { Request request = new Request(); request.url = url; request.commit(); compute(); nap(1); }`,
				"static class Request extends jdk.jfr.Event { String url; }", "-XX:StartFlightRecording=name=own", "-Dtoken="+secret)
			file := filepath.Join(t.TempDir(), "ours.jfr")
			mustRun(t, "profile", target, "--duration=2s", "-o", file)
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.NotContains(t, string(data), secret)
			assert.Contains(t, jfr(t, major, "summary", file), "jdk.ExecutionSample")
		})
	}
}

func TestABadTempDirIsNamed(t *testing.T) {
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			app := jvms.Start(t, major, "-Djava.io.tmpdir=/dev/null/tmp")
			_, err := remora(t.Context(), "profile", fmt.Sprint("pid/", app.PID), "--duration=1s", "-o", t.TempDir()+"/a.html")
			assert.ErrorContains(t, err, reason.RecordingFailed.Code)
			assert.ErrorContains(t, err, "java.io.tmpdir is /dev/null/tmp")
		})
	}
}
