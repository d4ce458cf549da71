package flight

import (
	"cmp"
	"slices"
	"time"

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
	var kept, earliest, firsts []sample
	for _, s := range samples {
		switch {
		case !isWeighed(s):
			// The app's own recording may have turned on the other types, which count the same bytes.
		case unsampled[s.thread.osID]:
			unsampled[s.thread.osID] = false
			firsts = append(firsts, s)
		case s.thread.osID == 0 && len(earliest) < earliestPerCarrier*carriers:
			earliest = append(earliest, s)
		default:
			kept = append(kept, s)
		}
	}
	largestFirst := func(a, b sample) int { return cmp.Compare(b.value, a.value) }
	slices.SortFunc(earliest, largestFirst)
	carriers = min(carriers, len(earliest))
	firsts = append(firsts, earliest[:carriers]...)
	kept = append(kept, earliest[carriers:]...)
	if len(kept) == 0 {
		return nil
	}

	// A first sample still stands for some bytes, which matters in a large pool. Its event keeps the wrong weight, and is left out of a file.
	usual := slices.SortedFunc(slices.Values(kept), largestFirst)[len(kept)/2].value
	for _, s := range firsts {
		if s.value > usual {
			s.value, s.event = usual, event{}
		}
		kept = append(kept, s)
	}
	return kept
}

// hasShortLivedThreads reports whether much of the work was done by threads that lived too briefly to be seen.
func hasShortLivedThreads(use wire.CPUUse) bool {
	unseen := use.Process
	for _, t := range use.Threads {
		unseen = unseen.Minus(t.CPUTime)
	}
	return unseen.User > max(use.Process.User/4, 200*time.Millisecond)
}
