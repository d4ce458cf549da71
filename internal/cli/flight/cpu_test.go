package flight

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/protocol/wire"
)

func used(id int64, name string, userSeconds, systemSeconds float64) wire.Thread {
	seconds := func(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
	return wire.Thread{ID: id, Name: name, CPUTime: wire.CPUTime{User: seconds(userSeconds), System: seconds(systemSeconds)}}
}

func inJava(id int64, method string) sample {
	s := at(method)
	s.thread = thread{osID: id, javaID: id}
	return s
}

func inNative(id int64, method string) sample {
	s := inJava(id, "native:"+method)
	s.kind = nativeSample
	return s
}

// oneAfterAnother spaces samples as the sampler does.
func oneAfterAnother(samples ...[]sample) []sample {
	all := slices.Concat(samples...)
	for i := range all {
		all[i].at = time.Duration(i) * wire.SamplePeriod
	}
	return all
}

func TestACPUProfileAddsUpToTheProcesssTime(t *testing.T) {
	const accept = "sun.nio.ch.Net.accept"
	for name, test := range map[string]struct {
		threads []wire.Thread
		// unseen is the time of threads that were never seen.
		unseen  time.Duration
		samples []sample
		seconds map[string]float64
		warning string
	}{
		"native code that shares the sampler with idle threads": {
			threads: []wire.Thread{used(1, "exec-1", 4, 0), used(2, "acceptor", 0, 0), used(3, "custom", 0, 0)},
			samples: oneAfterAnother(times(100, inJava(1, "price")), slices.Repeat([]sample{inNative(1, "deflate"), inNative(2, accept), inNative(3, "Driver.loop")}, 100)),
			seconds: map[string]float64{"price": 1, "deflate": 3},
		},
		"a thread that mostly waits for a database": {
			threads: []wire.Thread{used(1, "exec-1", 1, 0.1)},
			samples: oneAfterAnother(times(100, inJava(1, "price")), times(900, inNative(1, "sun.nio.ch.SocketDispatcher.read0"))),
			seconds: map[string]float64{"price": 1, "sun.nio.ch.SocketDispatcher.read0": 0.1},
		},
		"idle threads in the pool of a busy one": {
			threads: []wire.Thread{used(1, "Thread-1", 1, 1), used(2, "Thread-2", 0, 0.01), used(3, "Thread-3", 0, 0)},
			samples: oneAfterAnother(times(100, inJava(1, "price")), slices.Repeat([]sample{inNative(1, "sun.nio.ch.read"), inNative(2, accept), inNative(3, "Driver.loop")}, 50)),
			seconds: map[string]float64{"price": 1, "sun.nio.ch.read": 1, accept: 0.01},
		},
		"a pool's thread that has no sample": {
			threads: []wire.Thread{used(1, "exec-1", 1, 0), used(2, "exec-20", 0.5, 0)},
			samples: oneAfterAnother(times(120, inJava(1, "price"))),
			seconds: map[string]float64{"price": 1.5},
		},
		"time that the sampler cannot see": {
			threads: []wire.Thread{used(1, "exec-1", 10, 0)},
			samples: oneAfterAnother(times(400, inJava(1, "price"))),
			seconds: map[string]float64{"price": 5, notSampled: 5},
			warning: "could not sample 50%",
		},
		"virtual threads, and threads that were never seen": {
			threads: []wire.Thread{used(1, "ForkJoinPool-1-", 2, 0)},
			unseen:  time.Second,
			samples: oneAfterAnother(times(200, inJava(0, "request")), times(100, inJava(77, "task"))),
			seconds: map[string]float64{"request": 2, "task": 1},
		},
		"the JVM's own threads": {
			threads: []wire.Thread{used(1, "GC Thread#0", 2, 0), used(2, "G1 Conc#0", 1, 0), used(3, "C2 CompilerThre", 2, 0), used(4, "VM Thread", 1, 0)},
			seconds: map[string]float64{garbageCollection: 3, compiler: 2, otherJVMWork: 1},
		},
		"the serial collector": {
			threads: []wire.Thread{used(1, "VM Thread", 3, 0), used(2, "GC Daemon", 0, 0)},
			seconds: map[string]float64{garbageCollection: 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			use := wire.CPUUse{Threads: test.threads, Process: wire.CPUTime{User: test.unseen}}
			for _, thread := range test.threads {
				use.Process = use.Process.Plus(thread.CPUTime)
			}
			p := build(accountForCPU(test.samples, use), wire.CPU)
			seconds := map[string]float64{}
			for _, share := range p.Top(100) {
				seconds[share.Method] = share.Part * time.Duration(p.Total()).Seconds()
			}
			assert.InDeltaMapValues(t, test.seconds, seconds, 0.01)
			if test.warning == "" {
				assert.Empty(t, p.Warnings())
			} else {
				assert.Contains(t, fmt.Sprint(p.Warnings()), test.warning)
			}
		})
	}
}

func TestAllocationsFromBeforeTheRecordingDoNotCount(t *testing.T) {
	allocated := func(id, bytes int64) sample {
		s := inJava(id, "allocate")
		s.kind, s.value = allocationSample, bytes
		return s
	}
	const earlier = 1 << 30
	threads := []wire.Thread{{ID: 1, Name: "main", Older: true}, {ID: 2, Name: "new"}, {ID: 3, Name: "ForkJoinPool-1-", Older: true}}
	samples := []sample{allocated(1, earlier), allocated(1, 1), allocated(2, 20), allocated(9, 300), allocated(0, 4000), allocated(0, earlier), allocated(0, 50_000)}
	// Each of the two samples that reach back counts as the middle one of the rest.
	assert.EqualValues(t, 54_321+2*300, build(withoutEarlierAllocations(samples, threads), wire.Alloc).Total())
}
