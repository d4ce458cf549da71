package metrics

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "sigs.k8s.io/controller-runtime/pkg/controller" // Registers the controllers' metrics.
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"
)

// exposed returns the labels of each series name that the operator's registry can serve.
func exposed(t *testing.T) map[string][]string {
	require.NoError(t, Register(ctrlmetrics.Registry))
	descs := make(chan *prometheus.Desc, 1000)
	ctrlmetrics.Registry.(prometheus.Collector).Describe(descs)
	close(descs)
	// Prometheus adds up, job and namespace.
	series := map[string][]string{"up": {"job"}}
	describes := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
	for desc := range descs {
		m := describes.FindStringSubmatch(desc.String())
		require.NotNil(t, m, desc.String())
		if name, labels := m[1], append(strings.Split(m[2], ","), "job", "namespace"); strings.HasSuffix(name, "_duration_seconds") {
			series[name+"_bucket"] = append(labels, "le")
		} else {
			series[name] = labels
		}
	}
	return series
}

var (
	quoted    = regexp.MustCompile(`"[^"]*"|\[[^]]*\]|\b(?:or|unless|offset)\b`)
	labelList = regexp.MustCompile(`\b(?:by|on) \([^)]*\)|\{[^}]*\}`)
	function  = regexp.MustCompile(`\w+\s*\(`)
	word      = regexp.MustCompile(`\b[a-zA-Z_]\w*`)
)

// mentions lists the series and the labels in a query, for the part of PromQL that we ship.
func mentions(query string) (series, labels []string) {
	query = quoted.ReplaceAllString(query, "")
	for _, list := range labelList.FindAllString(query, -1) {
		labels = append(labels, word.FindAllString(list[strings.IndexAny(list, "({"):], -1)...)
	}
	query = function.ReplaceAllString(labelList.ReplaceAllString(query, ""), "(")
	return word.FindAllString(query, -1), labels
}

func TestMentions(t *testing.T) {
	series, labels := mentions(`sum by (le, a) (rate(x_bucket{b="c"}[5m])) > 1 + y - time()`)
	assert.Equal(t, []string{"x_bucket", "y"}, series)
	assert.Equal(t, []string{"le", "a", "b"}, labels)
}

func shippedQueries(t *testing.T, file string) (queries []string) {
	type query struct{ Expr string }
	var content struct {
		Groups []struct{ Rules []query }
		Panels []struct{ Targets []query }
	}
	text, err := os.ReadFile(filepath.Join("../../../helm-charts/remora/files/monitoring", file))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &content))
	var all []query
	for _, group := range content.Groups {
		all = append(all, group.Rules...)
	}
	for _, panel := range content.Panels {
		all = append(all, panel.Targets...)
	}
	for _, q := range all {
		if q.Expr != "" {
			queries = append(queries, q.Expr)
		}
	}
	require.NotEmpty(t, queries)
	require.Len(t, queries, len(regexp.MustCompile(`\bexpr"?:`).FindAll(text, -1)))
	return queries
}

func TestEveryQueriedMetricExists(t *testing.T) {
	known := exposed(t)
	for _, query := range slices.Concat(shippedQueries(t, "alerts.yaml"), shippedQueries(t, "dashboard.json")) {
		series, labels := mentions(query)
		require.NotEmpty(t, series, query)
		var available []string
		for _, name := range series {
			assert.Contains(t, known, name, query)
			available = append(available, known[name]...)
		}
		assert.Subset(t, available, labels, query)
	}
}

func TestEveryMetricAndAlertIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/metrics.md")
	require.NoError(t, err)
	for name := range exposed(t) {
		if strings.HasPrefix(name, "remora_") {
			assert.Contains(t, string(page), "`"+strings.TrimSuffix(name, "_bucket")+"`")
		}
	}
	alerts, err := os.ReadFile("../../../helm-charts/remora/files/monitoring/alerts.yaml")
	require.NoError(t, err)
	for _, m := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(alerts), -1) {
		assert.Contains(t, string(page), "`"+m[1]+"`")
	}
}
