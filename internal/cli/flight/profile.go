package flight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

var valueTypes = map[wire.Event]profile.ValueType{
	wire.CPU:   {Type: "cpu", Unit: "nanoseconds"},
	wire.Alloc: {Type: "alloc_space", Unit: "bytes"},
	wire.Lock:  {Type: "delay", Unit: "nanoseconds"},
}

// detailLabel names the label that holds a sample's detail.
func detailLabel(kind wire.Event) string {
	if kind == wire.CPU {
		return "thread"
	}
	return "class"
}

// build sums samples up by stack. A function's file name is its origin.
func build(samples []sample, kind wire.Event) Profile {
	p := Profile{Event: kind, Profile: &profile.Profile{SampleType: []*profile.ValueType{new(valueTypes[kind])}, PeriodType: new(valueTypes[kind])}}
	functions, locations := map[string]*profile.Function{}, map[frame]*profile.Location{}
	locate := func(f frame) *profile.Location {
		if functions[f.name] == nil {
			functions[f.name] = &profile.Function{ID: uint64(len(functions) + 1), Name: f.name, Filename: string(f.origin)}
			p.Function = append(p.Function, functions[f.name])
		}
		if locations[f] == nil {
			locations[f] = &profile.Location{ID: uint64(len(locations) + 1), Line: []profile.Line{{Function: functions[f.name], Line: f.line}}}
			p.Location = append(p.Location, locations[f])
		}
		return locations[f]
	}

	type key struct {
		stack  *stack
		detail string
	}
	sums := map[key]*profile.Sample{}
	for _, s := range samples {
		if s.value <= 0 {
			continue
		}
		if s.kind != "" {
			p.Samples++
		}
		sum := sums[key{s.stack, s.detail}]
		if sum == nil {
			sum = &profile.Sample{Value: []int64{0}}
			for _, f := range s.stack.frames {
				sum.Location = append(sum.Location, locate(f))
			}
			if s.detail != "" {
				sum.Label = map[string][]string{detailLabel(kind): {s.detail}}
			}
			sums[key{s.stack, s.detail}] = sum
			p.Sample = append(p.Sample, sum)
		}
		sum.Value[0] += s.value
	}
	return p
}

// Merge adds up profiles of the same kind, which were recorded at the same time.
func Merge(profiles []Profile) (Profile, error) {
	merged := Profile{Event: profiles[0].Event}
	var all []*profile.Profile
	var duration int64
	for _, p := range profiles {
		all = append(all, p.Profile)
		merged.Samples += p.Samples
		merged.callersGetLoops = merged.callersGetLoops || p.callersGetLoops
		merged.shortLivedThreads = merged.shortLivedThreads || p.shortLivedThreads
		duration = max(duration, p.DurationNanos)
	}
	var err error
	if merged.Profile, err = profile.Merge(all); err != nil {
		return Profile{}, err
	}
	merged.DurationNanos = duration
	return merged, nil
}

// Total is the sum of the profile's bytes or nanoseconds.
func (p Profile) Total() (total int64) {
	for _, sample := range p.Sample {
		total += sample.Value[0]
	}
	return total
}

// Summary says how much was measured, and from how many samples.
func (p Profile) Summary() string {
	amount := fmt.Sprintf("%.1f s of CPU time", time.Duration(p.Total()).Seconds())
	switch p.Event {
	case wire.Alloc:
		amount = settings.Size(p.Total()) + " allocated"
	case wire.Lock:
		amount = fmt.Sprintf("%.1f s of waits for locks", time.Duration(p.Total()).Seconds())
	}
	return fmt.Sprintf("%s in %v, from %d samples", amount, time.Duration(p.DurationNanos).Round(time.Second), p.Samples)
}

// Share is a method's part of a profile, from 0 to 1.
type Share struct {
	Method string
	Part   float64
}

// Top lists the methods that the most of a profile fell in, leaving out what they called. A wait for a lock counts for the
// method that asked for the lock.
func (p Profile) Top(most int) (top []Share) {
	values := map[string]int64{}
	for _, sample := range p.Sample {
		stack := sample.Location
		for p.Event == wire.Lock && len(stack) > 1 && isParking(nameOf(stack[0])) {
			stack = stack[1:]
		}
		values[nameOf(stack[0])] += sample.Value[0]
	}
	total := float64(max(p.Total(), 1))
	for method, value := range values {
		top = append(top, Share{method, float64(value) / total})
	}
	slices.SortFunc(top, func(a, b Share) int { return cmp.Or(cmp.Compare(b.Part, a.Part), cmp.Compare(a.Method, b.Method)) })
	return top[:min(most, len(top))]
}

func nameOf(location *profile.Location) string { return location.Line[0].Function.Name }

func isParking(method string) bool {
	return strings.HasSuffix(method, ".Unsafe.park") || strings.HasPrefix(method, "java.util.concurrent.locks.") || isLock(method)
}
