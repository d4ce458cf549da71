package flight

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"remora.dev/remora/internal/protocol/wire"
)

// Flight Recorder's samples say where threads were, and the kernel says how much CPU time they used. This file joins the two, so that
// a profile adds up to the time of the whole process.

// The frames for time that has no stack.
const (
	garbageCollection = "[garbage collection]"
	compiler          = "[JIT compiler]"
	otherJVMWork      = "[other work of the JVM]"
	notSampled        = "[not sampled]"
)

var (
	collectorThread = regexp.MustCompile(`^(GC Thread|GC task|G1 |ParGC|Gang worker|CMS |Concurrent Mark|Shenandoah|[ZX](Worker|Driver|Director|Stat|Uncommit|Unmap)|RuntimeWorker|StrDedup|StringDedup)`)
	compilerThread  = regexp.MustCompile(`^(C[12] Compiler|JVMCI|Sweeper thread)`)
	otherJVMThread  = regexp.MustCompile(`^(VM Thread|VM Periodic|JFR (Thread |CPU )?Sampl|JFR Recorder|Service Thread|Monitor Deflati)`)
	digits          = regexp.MustCompile(`[0-9]+`)
	// waitingMethod matches the native methods in which a thread mostly waits: those for files, sockets and processes.
	waitingMethod = regexp.MustCompile(`^(sun\.nio|java\.io|java\.net|java\.lang\.(UNIX)?Process|io\.netty\.channel)|(?i:wait|poll|accept|select|receive|recv|sleep)[^.]*$`)
)

func waits(method string) bool { return method == unknownMethod || waitingMethod.MatchString(method) }

// mayBeCarrier reports whether a thread's name is like that of the threads on which virtual threads run.
func mayBeCarrier(name string) bool { return strings.HasPrefix(name, "ForkJoi") }

// pool is the threads whose names differ only in numbers. A single thread of a pool has too few samples to go by.
type pool struct {
	// name is that of one of its threads.
	name string
	cpu  wire.CPUTime
	// running holds its samples in methods that do not wait.
	running []sample
}

// accountForCPU gives each sample its part of its pool's CPU time, and adds a sample for each pool's time that has none.
func accountForCPU(samples []sample, use wire.CPUUse) (accounted []sample) {
	// The rest are virtual threads with their carriers, and threads that lived too briefly to be seen. Their ID is 0.
	rest := &pool{name: "virtual or short-lived threads", cpu: use.Process}
	pools, poolOf, cpuOf := map[string]*pool{"": rest}, map[int64]*pool{0: rest}, map[int64]wire.CPUTime{}
	for _, t := range use.Threads {
		if mayBeCarrier(t.Name) {
			continue
		}
		name := digits.ReplaceAllString(t.Name, "N")
		// "C1" and "G1" are names, and not numbers in a pool.
		if collectorThread.MatchString(t.Name) || compilerThread.MatchString(t.Name) {
			name = strings.TrimRight(t.Name, "#0123456789")
		}
		if pools[name] == nil {
			pools[name] = &pool{name: name}
		}
		pools[name].cpu = pools[name].cpu.Plus(t.CPUTime)
		poolOf[t.ID] = pools[name]
		cpuOf[t.ID] = t.CPUTime
		rest.cpu = rest.cpu.Minus(t.CPUTime)
	}
	cpuOf[0] = rest.cpu

	weighByTurns(samples, javaSample, 5)
	weighByTurns(samples, nativeSample, 1)
	waiting := map[int64][]sample{}
	for _, s := range samples {
		id := s.thread.osID
		if poolOf[id] == nil {
			id = 0
		}
		switch {
		case cpuOf[id] == wire.CPUTime{}:
			// The thread was idle, whatever its method is called.
		case s.kind == nativeSample && waits(s.stack.frames[0].name):
			waiting[id] = append(waiting[id], s)
		default:
			poolOf[id].running = append(poolOf[id].running, s)
		}
	}
	// A method that waits gets only time in the kernel, and only that of its own thread.
	for _, id := range slices.Sorted(maps.Keys(waiting)) {
		poolOf[id].cpu.System -= share(waiting[id], cpuOf[id].System)
		accounted = append(accounted, waiting[id]...)
	}

	// The serial collector has no threads of its own.
	isSerial := !slices.ContainsFunc(use.Threads, func(t wire.Thread) bool { return collectorThread.MatchString(t.Name) })
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		p := pools[name]
		cpu := p.cpu.User + p.cpu.System
		unexplained := cpu - share(p.running, cpu)
		accounted = append(accounted, p.running...)
		what := &stack{frames: []frame{{name: workOf(p.name, isSerial), origin: jvmCode}}}
		accounted = append(accounted, sample{stack: what, detail: p.name, value: int64(unexplained)})
	}
	return accounted
}

// workOf says what a thread does while it has no Java stack.
func workOf(thread string, isSerial bool) string {
	switch {
	case collectorThread.MatchString(thread), isSerial && thread == "VM Thread":
		return garbageCollection
	case compilerThread.MatchString(thread):
		return compiler
	case otherJVMThread.MatchString(thread):
		return otherJVMWork
	}
	return notSampled
}

// weighByTurns gives each sample of one type the time that it stands for. In each period the sampler takes only perPeriod threads
// of that type, and goes round all of them in the order of their creation. So a sample stands for the length of its round.
func weighByTurns(samples []sample, kind string, perPeriod int) {
	var round []*sample
	inRound := map[thread]bool{}
	finish := func() {
		for _, s := range round {
			s.value = max(s.value, s.value*int64(len(round))/int64(perPeriod))
		}
		round = round[:0]
		clear(inRound)
	}
	for i := range samples {
		s := &samples[i]
		if s.kind != kind {
			continue
		}
		if len(round) > 0 {
			last := round[len(round)-1]
			wrapped := s.thread.osID != 0 && s.thread.osID < last.thread.osID
			foundNoThread := s.at-last.at > 3*wire.SamplePeriod
			if wrapped || foundNoThread || inRound[s.thread] {
				finish()
			}
		}
		round = append(round, s)
		inRound[s.thread] = true
	}
	finish()
}

// share divides cpu in proportion to the samples' values, and returns how much of it they can stand for. The sampler sees nothing in
// some of the JVM's routines, and that time must not go to whatever else the thread does.
func share(samples []sample, cpu time.Duration) (explained time.Duration) {
	// The sampler sleeps a little longer than its period, and a few samples may be fewer by chance.
	const lateness, deviations = 0.15, 2
	if len(samples) == 0 {
		return 0
	}
	var sampled float64
	for _, s := range samples {
		sampled += float64(s.value)
	}
	explained = min(cpu, time.Duration(sampled*(1+lateness+deviations/math.Sqrt(float64(len(samples))))))
	for i := range samples {
		samples[i].value = int64(float64(samples[i].value) * float64(explained) / sampled)
	}
	return explained
}
