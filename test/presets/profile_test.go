//go:build linux

package presets

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/cli/flight"
	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// TestTheDefaultProfileAgreesWithAsyncProfiler records the same seconds with both. It runs alone, since its app is busy.
// With the serial collector Flight Recorder can miss a loop, and TestAProfileWarnsOfLoopsThatFlightRecorderMisses has that case.
func TestTheDefaultProfileAgreesWithAsyncProfiler(t *testing.T) {
	const duration, tolerance = 10 * time.Second, 0.10
	dir := t.TempDir()
	out, err := exec.Command("unzip", "-j", tools.Path(t, "async-profiler"), "linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"/*.so", "-d", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	type load struct{ path, leader string }
	loads := []load{
		{"/price", "shop.Work.discount"},
		{"/compress", "java.util.zip.Deflater.deflateBytesBytes"},
		{"/sessions", "[garbage collection]"},
	}
	for _, jvm := range []struct {
		major     int
		collector string
		loads     []load
	}{{17, "G1", loads}, {21, "G1", loads}, {25, "G1", loads}, {21, "Serial", loads[2:]}} {
		major := jvm.major
		t.Run(fmt.Sprint("jdk", major, jvm.collector), func(t *testing.T) {
			app := jvms.StartCommand(t, exec.Command(jvms.Tool(t, major, "java"), "-XX:+Use"+jvm.collector+"GC", "-Xmx192m",
				"-jar", tools.Path(t, "spring-shop"), "--server.port=0"))
			port := regexp.MustCompile(`(?m)^port (\d+)`).FindStringSubmatch(app.Output())[1]
			for _, load := range jvm.loads {
				stop := keepBusy(t, "http://127.0.0.1:"+port+load.path)
				// This gives the compiler time to finish, and has Flight Recorder start.
				defaultProfile(t, app.PID, 3*time.Second)
				finish := startAsyncProfiler(t, major, app.PID, dir+"/libasyncProfiler.so")
				ours := defaultProfile(t, app.PID, duration)
				theirs := finish()
				stop()

				top := slices.SortedFunc(maps.Keys(theirs), func(a, b string) int { return cmp.Compare(theirs[b], theirs[a]) })[:3]
				assert.Equal(t, load.leader, top[0], "the load is not what it is meant to be")
				for _, entry := range top {
					t.Logf("%-9s %5.1f%% against async-profiler's %5.1f%%  %s", load.path, 100*ours[entry], 100*theirs[entry], entry)
					assert.InDelta(t, theirs[entry], ours[entry], tolerance, "%s under %s", entry, load.path)
				}
			}
		})
	}
}

func keepBusy(t *testing.T, url string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var client sync.WaitGroup
	client.Go(func() {
		for ctx.Err() == nil {
			response, err := http.Get(url)
			if !assert.NoError(t, err) {
				return
			}
			_, _ = io.Copy(io.Discard, response.Body)
			assert.NoError(t, response.Body.Close())
			assert.Equal(t, http.StatusOK, response.StatusCode)
		}
	})
	stop = func() {
		cancel()
		client.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// defaultProfile returns each entry's part of the list that remora profile prints.
func defaultProfile(t *testing.T, pid int, duration time.Duration) map[string]float64 {
	var recording bytes.Buffer
	request := wire.Request{Mode: wire.Profile, PID: pid, Recording: wire.Recording{Event: wire.CPU, Duration: duration}}
	result := helper.Run(t.Context(), request, wire.Caller{Output: &recording})
	require.Nil(t, result.Problem)
	profile, err := flight.Read(recording.Bytes(), wire.CPU, result.CPU)
	require.NoError(t, err)
	parts := map[string]float64{}
	for _, share := range profile.Top(100) {
		parts[share.Method] = share.Part
	}
	return parts
}

// startAsyncProfiler uses none of Remora's code: the JDK's jcmd starts it, and it writes its own text format.
func startAsyncProfiler(t *testing.T, major, pid int, library string) (finish func() map[string]float64) {
	file := t.TempDir() + "/stacks.txt"
	call := func(options string) {
		out, err := exec.Command(jvms.Tool(t, major, "jcmd"), strconv.Itoa(pid), "JVMTI.agent_load", library, `"`+options+`"`).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "return code: 0")
	}
	call("start,event=cpu,interval=5ms,threads")
	return func() map[string]float64 {
		call("stop,collapsed,threads,dot,ann,file=" + file)
		stacks, err := os.ReadFile(file)
		require.NoError(t, err)
		return entriesOf(t, string(stacks))
	}
}

var (
	javaFrame = regexp.MustCompile(`^(.*)_\[[ij01]\]$`)
	// collecting and compiling match functions of the JVM, where Remora goes by the names of threads.
	collecting = regexp.MustCompile(`VM_GC_Operation|VM_Gen|VM_Serial|VM_Parallel|VM_G1|WorkerThread::run|GangWorker|ConcurrentGCThread::run`)
	compiling  = regexp.MustCompile(`CompileBroker::`)
)

// entriesOf counts each stack for its innermost Java method, or else for what the JVM was doing.
func entriesOf(t *testing.T, collapsed string) map[string]float64 {
	parts, total := map[string]float64{}, 0.0
	for line := range strings.Lines(collapsed) {
		space := strings.LastIndex(line, " ")
		count, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		require.NoError(t, err)
		entry := "[other work of the JVM]"
		if collecting.MatchString(line) {
			entry = "[garbage collection]"
		} else if compiling.MatchString(line) {
			entry = "[JIT compiler]"
		}
		for frame := range strings.SplitSeq(line[:space], ";") {
			if match := javaFrame.FindStringSubmatch(frame); match != nil {
				entry = match[1]
			}
		}
		parts[entry] += count
		total += count
	}
	for entry := range parts {
		parts[entry] /= total
	}
	return parts
}
