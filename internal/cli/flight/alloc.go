package flight

import (
	"cmp"
	"slices"

	"remora.dev/remora/internal/protocol/wire"
)

// withoutEarlierAllocations leaves out the bytes that Flight Recorder would count wrongly or twice.
//
// A sample weighs all that its thread has allocated since the one before, so the first sample of an older thread reaches back to
// before the recording. A virtual thread's sample weighs what its carrier has allocated, and does not name the carrier.
func withoutEarlierAllocations(samples []sample, threads []wire.Thread) []sample {
	isWeighed := func(s sample) bool { return s.kind == allocationSample }
	if !slices.ContainsFunc(samples, isWeighed) {
		return samples
	}
	unsampled, carriers := map[int64]bool{}, 0
	for _, t := range threads {
		unsampled[t.ID] = t.Older
		if t.Older && mayBeCarrier(t.Name) {
			carriers++
		}
	}
	// The carriers' first samples are taken to be the largest among the earliest ones.
	const earliestPerCarrier = 10
	var kept, earliest []sample
	for _, s := range samples {
		switch {
		case !isWeighed(s):
			// The app's own recording may have turned on the other types, which count the same bytes.
		case unsampled[s.thread.osID]:
			unsampled[s.thread.osID] = false
		case s.thread.osID == 0 && len(earliest) < earliestPerCarrier*carriers:
			earliest = append(earliest, s)
		default:
			kept = append(kept, s)
		}
	}
	slices.SortFunc(earliest, func(a, b sample) int { return cmp.Compare(b.value, a.value) })
	return append(kept, earliest[min(carriers, len(earliest)):]...)
}
