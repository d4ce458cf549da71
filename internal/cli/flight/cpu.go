package flight

import (
	"maps"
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
	// running and waiting hold its samples, by whether their method is one that waits.
	running, waiting []sample
}

// accountForCPU gives each sample its part of its pool's CPU time, and adds a sample for each pool's time that has none.
func accountForCPU(samples []sample, use wire.CPUUse) (accounted []sample) {
	// The rest are virtual threads with their carriers, and threads that lived too briefly to be seen.
	rest := &pool{name: "virtual or short-lived threads", cpu: use.Process}
	pools, poolOf := map[string]*pool{"": rest}, map[int64]*pool{}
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
		rest.cpu = rest.cpu.Minus(t.CPUTime)
	}

	weighByTurns(samples, javaSample, 5)
	weighByTurns(samples, nativeSample, 1)
	for _, s := range samples {
		p := poolOf[s.thread.osID]
		if p == nil {
			p = rest
		}
		if s.kind == nativeSample && waits(s.stack.frames[0].name) {
			p.waiting = append(p.waiting, s)
		} else {
			p.running = append(p.running, s)
		}
	}

	// The serial collector has no threads of its own.
	isSerial := !slices.ContainsFunc(use.Threads, func(t wire.Thread) bool { return collectorThread.MatchString(t.Name) })
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		p := pools[name]
		unexplained := p.distribute()
		accounted = append(accounted, p.running...)
		accounted = append(accounted, p.waiting...)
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

// distribute shares the pool's CPU time out among its samples, and returns what is left. A method that waits gets only time in the kernel.
func (p *pool) distribute() (unexplained time.Duration) {
	kernel := time.Duration(0)
	if len(p.waiting) > 0 {
		kernel = p.cpu.System
	}
	return share(p.waiting, kernel) + share(p.running, p.cpu.User+p.cpu.System-kernel)
}

// share divides cpu in proportion to the samples' values, and returns the part that is more than they can stand for.
// The sampler loses some samples, but where it loses most, the rest say little about the time.
func share(samples []sample, cpu time.Duration) (unexplained time.Duration) {
	const mostPerSample = 2
	var sampled int64
	for _, s := range samples {
		sampled += s.value
	}
	explained := min(cpu, mostPerSample*time.Duration(sampled))
	for i := range samples {
		samples[i].value = int64(float64(samples[i].value) * float64(explained) / float64(sampled))
	}
	return cpu - explained
}
