package flight

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"remora.dev/remora/internal/protocol/wire"
)

// The types of event that profiles are made of.
const (
	javaSample       = "jdk.ExecutionSample"
	nativeSample     = "jdk.NativeMethodSample"
	allocationSample = "jdk.ObjectAllocationSample"
	newTLAB          = "jdk.ObjectAllocationInNewTLAB"
	outsideTLAB      = "jdk.ObjectAllocationOutsideTLAB"
	monitorEnter     = "jdk.JavaMonitorEnter"
	threadPark       = "jdk.ThreadPark"
)

var eventTypes = map[wire.Event][]string{
	wire.CPU:   {javaSample, nativeSample},
	wire.Alloc: {allocationSample, newTLAB, outsideTLAB},
	wire.Lock:  {monitorEnter, threadPark},
}

// sample is one event of a recording.
type sample struct {
	// event is the zero value for a sample that no event of the recording matches.
	event event
	// kind is the event's type.
	kind  string
	stack *stack
	// detail, if set, is drawn as one more frame: the class of an object or a lock, or the name of a thread.
	detail string
	thread thread
	// at is the time since the recording's start.
	at time.Duration
	// value is bytes or nanoseconds.
	value int64
}

// thread has no osID if it is virtual.
type thread struct{ osID, javaID int64 }

// Profile is what one or more recordings measured.
type Profile struct {
	*profile.Profile
	Event wire.Event
	// Samples is the number of events that it rests on.
	Samples int
	// callersGetLoops is that of wire.CPUUse.
	callersGetLoops bool
	// shortLivedThreads is set for a profile of allocations.
	shortLivedThreads bool
}

// Read makes a profile of one kind of event. cpu is nil for a recording by async-profiler, whose samples need no correction.
func Read(recording []byte, kind wire.Event, cpu *wire.CPUUse) (_ Profile, err error) {
	defer catch(&err)
	samples, start, duration := readSamples(recording, kind, cpu)
	if cpu != nil && kind == wire.CPU {
		samples = accountForCPU(samples, *cpu)
	}
	p := build(samples, kind)
	p.callersGetLoops = kind == wire.CPU && cpu != nil && cpu.CallersGetLoops
	p.shortLivedThreads = kind == wire.Alloc && cpu != nil && hasShortLivedThreads(*cpu)
	p.TimeNanos, p.DurationNanos = start, duration
	return p, nil
}

// readSamples returns the events that count, oldest first, with the recording's start and duration in nanoseconds.
func readSamples(recording []byte, kind wire.Event, cpu *wire.CPUUse) (samples []sample, start, duration int64) {
	for c := range chunks(recording) {
		start = cmp.Or(start, c.header.StartNanos)
		duration += c.header.DurationNanos
		samples = append(samples, c.samples(kind, time.Duration(c.header.StartNanos-start))...)
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
	if cpu != nil && kind == wire.Alloc {
		samples = withoutEarlierAllocations(samples, cpu.Threads)
	}
	if kind == wire.Lock {
		samples = slices.DeleteFunc(samples, func(s sample) bool { return strings.HasPrefix(s.stack.frames[0].name, "jdk.jfr.internal.") })
	}
	return samples, start, duration
}

// samples reads the chunk's events of one kind. offset is the time from the recording's start to the chunk's.
func (c *chunk) samples(kind wire.Event, offset time.Duration) (samples []sample) {
	duration := func(ticks int64) time.Duration {
		return time.Duration(float64(ticks) * float64(time.Second) / float64(max(c.header.TicksPerSecond, 1)))
	}
	methods, stacks, classes := map[value]frame{}, map[value]*stack{}, map[value]string{}
	class := func(e event, field string) string {
		class := e.field(field)
		if _, known := classes[class]; !known {
			classes[class] = className(class)
		}
		return classes[class]
	}
	for e := range c.events(eventTypes[kind]) {
		s := sample{event: e, kind: e.class.Name, at: offset + duration(e.field("startTime").number()-c.header.StartTicks)}
		switch s.kind {
		case javaSample, nativeSample:
			s.value = int64(wire.SamplePeriod)
		case allocationSample:
			s.value, s.detail = e.field("weight").number(), class(e, "objectClass")
		case newTLAB:
			s.value, s.detail = e.field("tlabSize").number(), class(e, "objectClass")
		case outsideTLAB:
			s.value, s.detail = e.field("allocationSize").number(), class(e, "objectClass")
		case monitorEnter:
			s.value, s.detail = int64(duration(e.field("duration").number())), class(e, "monitorClass")
		case threadPark:
			s.value, s.detail = int64(duration(e.field("duration").number())), class(e, "parkedClass")
		}
		if s.kind == threadPark && !isLock(s.detail) {
			continue
		}
		trace := e.field("stackTrace")
		if stacks[trace] == nil {
			stacks[trace] = readStack(trace, methods)
		}
		s.stack = stacks[trace]
		t := cmp.Or(e.field("sampledThread"), e.field("eventThread"))
		s.thread = thread{osID: t.field("osThreadId").number(), javaID: t.field("javaThreadId").number()}
		samples = append(samples, s)
	}
	return samples
}

// isLock tells a wait for a lock from that of an idle thread for work.
func isLock(class string) bool {
	name := strings.TrimPrefix(class, "java.util.concurrent.")
	return strings.HasPrefix(name, "locks.Reentrant") || strings.HasPrefix(name, "locks.StampedLock") || strings.HasPrefix(name, "Semaphore")
}
