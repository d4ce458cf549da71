package flight

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/grafana/jfr-parser/parser"
	"github.com/grafana/jfr-parser/parser/types"
	"github.com/grafana/jfr-parser/parser/types/def"

	"remora.dev/remora/internal/protocol/wire"
)

var valueTypes = map[wire.Event]profile.ValueType{
	wire.CPU:   {Type: "samples", Unit: "count"},
	wire.Alloc: {Type: "alloc_space", Unit: "bytes"},
	wire.Lock:  {Type: "delay", Unit: "nanoseconds"},
}

// reader sums a recording's events up by stack.
type reader struct {
	*parser.Parser
	profile   *profile.Profile
	locations map[line]*profile.Location
	functions map[string]*profile.Function
	// samples holds those of the chunk that began at chunk, for which alone their references hold.
	samples map[sampleKey]*profile.Sample
	chunk   uint64
	// sampled holds the threads that have had an allocation sample.
	sampled map[types.ThreadRef]bool
}

type line struct {
	function string
	number   uint32
}

type sampleKey struct {
	stack types.StackTraceRef
	class types.ClassRef
}

// Read makes a profile of a recording that Scrub has left with one kind of event.
func Read(recording []byte, event wire.Event) (p *profile.Profile, err error) {
	defer catch(&err)
	r := reader{
		Parser:    parser.NewParser(recording, parser.Options{SymbolProcessor: parser.ProcessSymbols}),
		profile:   &profile.Profile{SampleType: []*profile.ValueType{new(valueTypes[event])}},
		locations: map[line]*profile.Location{}, functions: map[string]*profile.Function{}, sampled: map[types.ThreadRef]bool{},
	}
	for {
		kind, err := r.ParseEvent()
		if errors.Is(err, io.EOF) {
			return r.profile, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		if header := r.ChunkHeader(); r.samples == nil || header.StartNanos != r.chunk {
			r.samples, r.chunk = map[sampleKey]*profile.Sample{}, header.StartNanos
			r.profile.TimeNanos = cmp.Or(r.profile.TimeNanos, int64(header.StartNanos))
			r.profile.DurationNanos += int64(header.DurationNanos)
		}
		r.take(kind)
	}
}

func (r *reader) take(kind def.TypeID) {
	nanoseconds := func(ticks uint64) uint64 {
		return uint64(float64(ticks) * 1e9 / float64(r.ChunkHeader().TicksPerSecond))
	}
	// The app's own recording may have both kinds of allocation event, and each kind counts every byte.
	byTLAB := r.TypeMap.NameMap["jdk.ObjectAllocationSample"] == nil
	switch {
	case kind == r.TypeMap.T_EXECUTION_SAMPLE:
		r.add(r.ExecutionSample.StackTrace, 0, 1)
	case kind == r.TypeMap.T_ALLOC_SAMPLE:
		// A thread's first sample weighs all that it has allocated since it began.
		e := &r.ObjectAllocationSample
		if r.sampled[e.EventThread] {
			r.add(e.StackTrace, e.ObjectClass, e.Weight)
		}
		r.sampled[e.EventThread] = true
	case kind == r.TypeMap.T_ALLOC_IN_NEW_TLAB && byTLAB:
		r.add(r.ObjectAllocationInNewTLAB.StackTrace, r.ObjectAllocationInNewTLAB.ObjectClass, r.ObjectAllocationInNewTLAB.TlabSize)
	case kind == r.TypeMap.T_ALLOC_OUTSIDE_TLAB && byTLAB:
		r.add(r.ObjectAllocationOutsideTLAB.StackTrace, r.ObjectAllocationOutsideTLAB.ObjectClass, r.ObjectAllocationOutsideTLAB.AllocationSize)
	case kind == r.TypeMap.T_MONITOR_ENTER:
		r.add(r.JavaMonitorEnter.StackTrace, r.JavaMonitorEnter.MonitorClass, nanoseconds(r.JavaMonitorEnter.Duration))
	case kind == r.TypeMap.T_THREAD_PARK && isLock(r.className(r.ThreadPark.ParkedClass)):
		r.add(r.ThreadPark.StackTrace, r.ThreadPark.ParkedClass, nanoseconds(r.ThreadPark.Duration))
	}
}

// isLock tells a wait for a lock from that of an idle thread for work.
func isLock(class string) bool {
	name := strings.TrimPrefix(class, "java.util.concurrent.")
	return strings.HasPrefix(name, "locks.Reentrant") || strings.HasPrefix(name, "locks.StampedLock") || strings.HasPrefix(name, "Semaphore")
}

// add counts an event. Its class, if it has one, is a label of the sample.
func (r *reader) add(stack types.StackTraceRef, class types.ClassRef, value uint64) {
	sample := r.samples[sampleKey{stack, class}]
	if sample == nil {
		sample = &profile.Sample{Value: []int64{0}, Location: r.stack(stack)}
		if name := r.className(class); name != "" {
			sample.Label = map[string][]string{classLabel: {name}}
		}
		r.samples[sampleKey{stack, class}], r.profile.Sample = sample, append(r.profile.Sample, sample)
	}
	sample.Value[0] += int64(value)
}

const classLabel = "class"

// stack lists the innermost frame first.
func (r *reader) stack(ref types.StackTraceRef) (locations []*profile.Location) {
	trace := r.GetStacktrace(ref)
	if trace == nil || len(trace.Frames) == 0 {
		return []*profile.Location{r.location(line{function: "[no stack]"})}
	}
	for _, frame := range trace.Frames {
		name := "[unknown]"
		if method := r.GetMethod(frame.Method); method != nil {
			name = r.className(method.Type) + "." + r.GetSymbolString(method.Name)
		}
		locations = append(locations, r.location(line{name, frame.LineNumber}))
	}
	if trace.Truncated {
		locations = append(locations, r.location(line{function: "[truncated]"}))
	}
	return locations
}

func (r *reader) location(at line) *profile.Location {
	if r.functions[at.function] == nil {
		r.functions[at.function] = &profile.Function{ID: uint64(len(r.functions) + 1), Name: at.function}
		r.profile.Function = append(r.profile.Function, r.functions[at.function])
	}
	if r.locations[at] == nil {
		// A frame with no line has -1.
		r.locations[at] = &profile.Location{ID: uint64(len(r.locations) + 1), Line: []profile.Line{{Function: r.functions[at.function], Line: max(int64(int32(at.number)), 0)}}}
		r.profile.Location = append(r.profile.Location, r.locations[at])
	}
	return r.locations[at]
}

var primitives = map[string]string{"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short", "Z": "boolean"}

// className spells a class as Java's source does.
func (r *reader) className(ref types.ClassRef) string {
	class := r.GetClass(ref)
	if class == nil {
		return ""
	}
	name := strings.ReplaceAll(r.GetSymbolString(class.Name), "/", ".")
	element := strings.TrimLeft(name, "[")
	if element == name {
		return name
	}
	return cmp.Or(primitives[element], strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")) + strings.Repeat("[]", len(name)-len(element))
}
