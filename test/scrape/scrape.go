// Package scrape reads values from a page of Prometheus metrics.
package scrape

import (
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Series names a metric, and the labels that narrow it.
type Series struct {
	Name   string
	Labels model.LabelSet
}

// Sum adds up the samples of a series. It fails the test if the page has none.
func Sum(t testing.TB, page string, series Series) (sum float64) {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	// The format ends in a newline, which the rig trims.
	families, err := parser.TextToMetricFamilies(strings.NewReader(page + "\n"))
	require.NoError(t, err)
	require.Contains(t, families, series.Name)
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[series.Name])
	require.NoError(t, err)
	found := false
	for _, sample := range samples {
		if labels := model.LabelSet(sample.Metric); labels.Merge(series.Labels).Equal(labels) {
			sum, found = sum+float64(sample.Value), true
		}
	}
	require.True(t, found, "the page lacks %v:\n%s", series, page)
	return sum
}
