//go:build linux && bench

package presets

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/tools"
)

// peak returns the most memory that the app's JVM has held, in MiB, after five seconds of requests. It ends the JVM.
func (p *pod) peak() float64 {
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		p.order(p.t)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
	require.NoError(p.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(line, &kib)
	require.NoError(p.t, err)
	p.Kill()
	return kib / 1024
}

// BenchmarkHeadroom compares the Spring Boot app's peak memory with each working agent and with none. An agent comes live if it can.
func BenchmarkHeadroom(b *testing.B) {
	measure := func(name string, with func(b *testing.B) *pod) {
		b.Run(name, func(b *testing.B) {
			alone := newPod(b, "jolokia", "")
			alone.run(tools.Path(b, "spring-shop"), true)
			without := alone.peak()
			ratio.Report(b, "", "MiB", []float64{with(b).peak()}, []float64{without})
		})
	}
	for _, agent := range realAgents {
		measure(agent.name, func(b *testing.B) *pod {
			ways := agent.ways(b)
			return agent.work(b, ways[len(ways)-1])
		})
	}
	// A stand-in's memory says nothing.
	if os.Getenv("CRYOSTAT_AGENT_JAR") != "" {
		measure("cryostat", func(b *testing.B) *pod {
			p, server := cryostatPod(b, false)
			p.start(wire.Live, tools.Path(b, "spring-shop"))
			p.awaitVerified()
			server.record(b)
			return p
		})
	}
}
