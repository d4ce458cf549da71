//go:build bench

// Package bench measures each speed and memory goal as a ratio, with both sides in one run.
package bench

import (
	"slices"
	"testing"
)

// compare measures both sides in pairs, which take turns to go first.
func compare(b *testing.B, prefix, unit string, pairs int, ours, peer func() float64) {
	var ourValues, peerValues []float64
	for i := range pairs {
		if i%2 == 0 {
			ourValues, peerValues = append(ourValues, ours()), append(peerValues, peer())
		} else {
			peerValues, ourValues = append(peerValues, peer()), append(ourValues, ours())
		}
	}
	report(b, prefix, unit, ourValues, peerValues)
}

// report gives each side's median, and the median and quartiles of the pairs' ratios.
func report(b *testing.B, prefix, unit string, ours, peer []float64) {
	ratios := make([]float64, len(ours))
	for i := range ours {
		ratios[i] = ours[i] / peer[i]
	}
	quartile := func(values []float64, n int) float64 {
		return slices.Sorted(slices.Values(values))[min(len(values)*n/4, len(values)-1)]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quartile(ours, 2), prefix+"measured-"+unit)
	b.ReportMetric(quartile(peer, 2), prefix+"beside-"+unit)
	b.ReportMetric(quartile(ratios, 2), prefix+"ratio")
	b.ReportMetric(quartile(ratios, 1), prefix+"ratio-q1")
	b.ReportMetric(quartile(ratios, 3), prefix+"ratio-q3")
}
