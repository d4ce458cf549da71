package flight

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"remora.dev/remora/internal/protocol/wire"
)

// Warnings say where the profile may mislead.
func (p Profile) Warnings() (warnings []string) {
	const fewSamples, largePart = 100, 0.2
	under := func(outermost string) float64 {
		var sum int64
		for _, sample := range p.Sample {
			if nameOf(sample.Location[len(sample.Location)-1]) == outermost {
				sum += sample.Value[0]
			}
		}
		return float64(sum) / float64(max(p.Total(), 1))
	}
	if part := under(truncated); part > largePart {
		warnings = append(warnings, fmt.Sprintf("%.0f%% of the profile has stacks that were cut off. "+
			"Flight Recorder's depth was already set in this JVM; -XX:FlightRecorderOptions=stackdepth=1024 raises it", 100*part))
	}
	if method := p.hotJavaMethod(largePart); p.callersGetLoops && method != "" {
		warnings = append(warnings, fmt.Sprintf("the time of %s may be that of a method it calls. With the serial or the parallel collector, "+
			"Flight Recorder can miss a method that only loops. --async-profiler does", method))
	}
	if p.shortLivedThreads {
		warnings = append(warnings, "much of the work is in threads that live for under a second. "+
			"The JVM samples mostly the first and the largest allocations of such a thread, so their shares may be far off")
	}
	withStacks := 1 - under(garbageCollection) - under(compiler) - under(otherJVMWork) - under(notSampled)
	switch unsampled := under(notSampled); {
	case p.Samples == 0 && p.Event != wire.CPU:
		warnings = append(warnings, fmt.Sprintf("the JVM had no %s event in that time. A thread dump shows what it waits for", p.Event))
	case p.Event == wire.CPU && p.Total() < p.DurationNanos/20:
		warnings = append(warnings, "the JVM used almost no CPU time. Unless it gets none, a thread dump shows what it waits for")
	case unsampled > largePart && unsampled*float64(p.Total()) > float64(time.Second):
		warnings = append(warnings, fmt.Sprintf("Flight Recorder could not sample %.0f%% of the CPU time, as in the JVM's built-in "+
			"routines for arrays, hashes and ciphers. --async-profiler can", 100*unsampled))
	case p.Event != wire.Lock && p.Samples < fewSamples && withStacks > largePart:
		warnings = append(warnings, fmt.Sprintf("the figures rest on only %d samples. A longer --duration gives more", p.Samples))
	}
	return warnings
}

// hotJavaMethod names the first method in Java code that has more than that part of the profile, or returns "".
func (p Profile) hotJavaMethod(part float64) string {
	for _, share := range p.Top(int(1 / part)) {
		isThatInJava := func(f *profile.Function) bool { return f.Name == share.Method && origin(f.Filename) == javaCode }
		if share.Part > part && slices.ContainsFunc(p.Function, isThatInJava) {
			return share.Method
		}
	}
	return ""
}
