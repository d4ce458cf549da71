// Package metrics declares Remora's Prometheus metrics. The attacher links this package, so it
// imports neither controller-runtime nor Helm.
package metrics

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"remora.dev/remora/internal/telemetry/tracing"
)

// Collectors returns every metric of this package.
func Collectors() []prometheus.Collector {
	// A counter that starts at zero shows its first count as an increase.
	jarCopies.WithLabelValues(routeDirect)
	jarCopies.WithLabelValues(routeExec)
	return []prometheus.Collector{
		admissions, admissionSeconds, attaches, attachSeconds, jarCopies, halts,
		pods, agentCondition, certificateExpiry, certificateMargin, restartDeadline,
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "remora_spans_exported_total", Help: "Spans that a collector took.",
		}, func() float64 { return float64(tracing.Stats().Exported) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "remora_spans_dropped_total", Help: "Spans lost to a full queue, or refused by the collector.",
		}, func() float64 { return float64(tracing.Stats().Dropped) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "remora_spans_queued", Help: "Spans that wait for a collector.",
		}, func() float64 { return float64(tracing.Stats().Queued) }),
	}
}

// Register adds every metric to a registry, such as controller-runtime's. A second call does nothing.
func Register(registry prometheus.Registerer) error {
	for _, c := range Collectors() {
		if err := registry.Register(c); err != nil && !errors.As(err, &prometheus.AlreadyRegisteredError{}) {
			return err
		}
	}
	return nil
}

// Handler serves the metrics of a process that has no registry of its own.
func Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collectors()...)
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
