//go:build bench && linux

package bench

import (
	"slices"
	"testing"
	"time"
)

// jvmPairs is the least number of pairs. JVMs are noisy, and the goals are as close as 5%.
const jvmPairs = 31

// compareOnJVMs times both sides in pairs, taking turns to go first, after one pair that warms the caches.
// It reports each side's median, and the median and quartiles of the pairs' ratios.
func compareOnJVMs(b *testing.B, ours, peer func() time.Duration) {
	ours()
	peer()
	var ourTimes, peerTimes, ratios []float64
	for i := range max(b.N, jvmPairs) {
		var our, their time.Duration
		if i%2 == 0 {
			our, their = ours(), peer()
		} else {
			their, our = peer(), ours()
		}
		ourTimes, peerTimes = append(ourTimes, our.Seconds()*1000), append(peerTimes, their.Seconds()*1000)
		ratios = append(ratios, our.Seconds()/their.Seconds())
	}
	quartile := func(values []float64, n int) float64 {
		return slices.Sorted(slices.Values(values))[(len(values)-1)*n/4]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quartile(ourTimes, 2), "remora-ms")
	b.ReportMetric(quartile(peerTimes, 2), "peer-ms")
	b.ReportMetric(quartile(ratios, 2), "ratio")
	b.ReportMetric(quartile(ratios, 1), "ratio-p25")
	b.ReportMetric(quartile(ratios, 3), "ratio-p75")
}
