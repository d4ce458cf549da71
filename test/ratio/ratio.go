// Package ratio compares two sides of a benchmark that were measured in one run.
package ratio

import (
	"slices"
	"testing"
)

// Pairs measures both sides n times. They take turns to go first.
func Pairs(n int, ours, peer func() float64) (ourValues, peerValues []float64) {
	for i := range n {
		if i%2 == 0 {
			ourValues, peerValues = append(ourValues, ours()), append(peerValues, peer())
		} else {
			peerValues, ourValues = append(peerValues, peer()), append(ourValues, ours())
		}
	}
	return ourValues, peerValues
}

// Compare measures n pairs and reports them.
func Compare(b *testing.B, prefix, unit string, n int, ours, peer func() float64) {
	ourValues, peerValues := Pairs(n, ours, peer)
	Report(b, prefix, unit, ourValues, peerValues)
}

// Report gives each side's median, and the median and quartiles of the pairs' ratios.
func Report(b *testing.B, prefix, unit string, ours, peer []float64) {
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
