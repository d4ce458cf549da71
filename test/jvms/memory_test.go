//go:build linux

package jvms_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

const mib = 1 << 20

// cgroupOf lays a limit and a use, in MiB, over a container's own view of its cgroup, in both versions' names. It adds 10 MiB of file cache.
func cgroupOf(limit, used int) string {
	return fmt.Sprintf(`for at in $(findmnt -rno TARGET -t cgroup2; findmnt -rno TARGET -t cgroup -O memory); do
		mount -t tmpfs tmpfs $at; cd $at
		echo %d | tee memory.max >memory.limit_in_bytes
		echo %d | tee memory.current >memory.usage_in_bytes
		printf 'inactive_file 10485760\ntotal_inactive_file 10485760\n' >memory.stat
	done; `, limit*mib, (used+10)*mib)
}

func TestALiveAttachNeedsRoomInTheJVM(t *testing.T) {
	t.Parallel()
	const stay = `System.out.println("app ready"); System.in.read();`
	forEachJDK(t, func(t *testing.T, major int) {
		for part, argv := range map[string][]string{
			"heap":      {"-Xmx64m", "-jar", program(t, `byte[][] kept = new byte[480][]; for (int i = 0; i < kept.length; i++) kept[i] = new byte[100_000]; System.getProperties().put("kept", kept); `+stay)},
			"metaspace": {"-XX:MaxMetaspaceSize=33m", "-Xshare:off", "-jar", program(t, stay)},
		} {
			app := jvms.StartCommand(t, exec.Command(jvms.Tool(t, major, "java"), argv...))
			c := probe(t, app.PID)
			c.Agent.MemoryBytes, c.Agent.HeapBytes = 256*mib, 32*mib
			requireProblem(t, wire.Retry, reason.LowMemory, c.inProcess(t), "the JVM's "+part)
			assert.Empty(t, leftovers(t, app.PID))
			c.Agent.MemoryBytes, c.Agent.HeapBytes = 8*mib, mib
			requireOutcome(t, wire.Loaded, c.inProcess(t))
		}
	})
}

func TestALiveAttachNeedsRoomBesideAFullHeap(t *testing.T) {
	t.Parallel()
	// Over 140 MiB are free now, and about 90 will be once the heap of 64 MiB is in use.
	app := startContainer(t, jvms.Default, ownTmp+cgroupOf(256, 104)+"exec $APP")
	c := probe(t, 0)
	c.Agent.MemoryBytes = 128 * mib
	requireProblem(t, wire.Retry, reason.LowMemory, c.through(t, app.exec()...), "limit of 256 MiB", "heap of up to 64 MiB", "128 MiB for the agent", "would do")
	assertUntouched(t, app.Process)
	c.Agent.MemoryBytes = 80 * mib
	requireOutcome(t, wire.Loaded, c.through(t, app.exec()...))

	seen := looking().through(t, app.exec()...).Seen.JVMs[0]
	assert.Equal(t, []wire.OurAgent{{Name: "probe", MemoryBytes: 80 * mib}}, seen.Ours)
	assert.EqualValues(t, 104*mib, seen.Room.Container.Used)
	assert.InDelta(t, 98*mib, seen.Room.OutsideHeap, 6*mib)
}

func TestTheLauncherChecksTheRealLimitAndHeap(t *testing.T) {
	t.Parallel()
	needing := func(name string, memory int64) injected {
		return injected{settings.Agent{Name: name, MemoryBytes: memory * mib, HeapBytes: 8 * mib, AppMemoryBytes: 100 * mib}, jvms.Agent(t, name)}
	}
	forEachJDK(t, func(t *testing.T, major int) {
		// The heap of 64 MiB and the app leave 92.
		v := inject(t, needing("first", 60), needing("second", 33), needing("third", 32))
		app := startContainer(t, major, ownTmp+cgroupOf(256, 0)+"exec $APP", "_JAVA_OPTIONS="+v.option())
		assert.Equal(t, "1", app.Property("first.loads"))
		assert.Empty(t, app.Property("second.loads"))
		assert.Equal(t, "1", app.Property("third.loads"))
		requireProblem(t, wire.NotLoaded, reason.LowMemory, inspecting("second", 0).through(t, app.exec()...), "a limit of 273 MiB with -Xmx64m", "so would -Xmx47m")
	})
}

func TestASmallHeapOrMetaspaceKeepsTheAgentOutAtStart(t *testing.T) {
	t.Parallel()
	for part, option := range map[string]string{"metaspace": "-XX:MaxMetaspaceSize=12m", "heap": "-Xmx32m"} {
		agent := probeAtStart(t, "")
		agent.MemoryBytes, agent.HeapBytes = 96*mib, 40*mib
		app := inject(t, agent).start(t, jvms.Default, option)
		requireProblem(t, wire.NotLoaded, reason.LowMemory, inspecting("probe", app.PID).inProcess(t), "the JVM's "+part)
	}
}

var maxHeapFlag = regexp.MustCompile(`\bMaxHeapSize +:?= (\d+)`)

func TestMaxHeapIsWhatHotSpotTakes(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		for _, limit := range []int64{128 * mib, 384 * mib, 2048 * mib} {
			for _, options := range [][]string{nil, {"-XX:MaxRAMPercentage=75.0"}} {
				argv := slices.Concat(options, []string{fmt.Sprint("-XX:MaxRAM=", limit), "-XX:+UseSerialGC", "-XX:+PrintFlagsFinal", "-version"})
				want, err := strconv.Atoi(maxHeapFlag.FindStringSubmatch(succeed(t, exec.Command(jvms.Tool(t, major, "java"), argv...)))[1])
				require.NoError(t, err)
				got, _ := jvmopts.MaxHeap(options, limit)
				assert.InDelta(t, want, got, 2*mib, "%v", argv)
			}
		}
	})
}

func TestTheResidentHeapIsFoundFromOutside(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		collectors := []string{"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"}
		if major >= 17 {
			collectors = append(collectors, "-XX:+UseZGC")
		}
		for _, collector := range collectors {
			app := jvms.StartCommand(t, exec.Command(jvms.Tool(t, major, "java"), collector, "-Xms128m", "-Xmx512m", "-XX:+AlwaysPreTouch", "-jar", jvms.App(t)))
			process, err := proc.Read(app.PID)
			require.NoError(t, err)
			j, _ := jvm.Describe(process)
			assert.InDelta(t, 128*mib, j.ResidentHeap(), 10*mib, collector)
			app.Stop()
		}
	})
}
