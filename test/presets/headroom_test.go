//go:build linux && bench

package presets

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// heapMiB is the app's heap. All of it is resident from the start, so the rest of the process lies outside it.
const heapMiB = 512

var wholeHeap = []string{fmt.Sprintf("-Xms%dm", heapMiB), fmt.Sprintf("-Xmx%dm", heapMiB), "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"}

var heapUsed = regexp.MustCompile(`used (\d+)K \[`)

// memory returns the most that the app's JVM has held outside its heap during half a minute of requests, and what it then keeps in
// the heap, in MiB. It ends the JVM.
func (p *pod) memory() (outside, heap float64) {
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		p.order(p.t)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
	require.NoError(p.t, err)
	mib := func(field string) (kib float64) {
		_, line, _ := strings.Cut(string(status), field)
		_, err := fmt.Sscan(line, &kib)
		require.NoError(p.t, err)
		return kib / 1024
	}
	var info []byte
	pid := fmt.Sprint(p.PID)
	for _, command := range []string{"GC.run", "GC.heap_info"} {
		info, err = exec.Command("nsenter", "--mount", "--target", pid, jvms.Tool(p.t, jvms.Default, "jcmd"), pid, command).CombinedOutput()
		require.NoError(p.t, err, "%s", info)
	}
	for _, generation := range heapUsed.FindAllSubmatch(info, -1) {
		kib, err := strconv.ParseFloat(string(generation[1]), 64)
		require.NoError(p.t, err)
		heap += kib / 1024
	}
	p.Kill()
	// The kernel drops the pages of files before it kills.
	return mib("VmHWM:") - mib("RssFile:") - heapMiB, heap
}

// BenchmarkHeadroom compares the Spring Boot app's memory with each working agent and with none.
func BenchmarkHeadroom(b *testing.B) {
	alone := newPod(b, "jolokia", "")
	alone.options = wholeHeap
	alone.run(tools.Path(b, "spring-shop"), true)
	appOutside, appHeap := alone.memory()
	measure := func(name string, with func(b *testing.B) *pod) {
		b.Run(name, func(b *testing.B) {
			outside, heap := with(b).memory()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(appOutside, "app-outside-MiB")
			b.ReportMetric(outside-appOutside, "agent-outside-MiB")
			b.ReportMetric(heap-appHeap, "agent-heap-MiB")
		})
	}
	// With a /tmp for jcmd, and a heap of a known size.
	start := func(p *pod) {
		p.options = wholeHeap
		p.initialize()
		p.run(tools.Path(p.t, "spring-shop"), true)
		p.Await("app ready")
	}
	for _, agent := range realAgents {
		measure(agent.name, func(b *testing.B) *pod {
			p := agent.pod(b)
			done := agent.job(p)
			start(p)
			eventually(b, func(c *assert.CollectT) {
				p.order(c)
				done(c)
			})
			return p
		})
	}
	// A stand-in's memory says nothing.
	if os.Getenv("CRYOSTAT_AGENT_JAR") != "" {
		measure("cryostat", func(b *testing.B) *pod {
			p, server := cryostatPod(b, false)
			start(p)
			p.awaitVerified()
			server.record(b)
			return p
		})
	}
}
