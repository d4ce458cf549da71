package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"remora.dev/remora/api/v1alpha1"
)

// No label is called namespace: Prometheus gives that name to the namespace of the scraped pod.
var (
	pods = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "remora_pods", Help: "Pods that ask for an agent, by state.",
	}, []string{"target_namespace", "agent", "state"})
	certificateExpiry = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "remora_certificate_expiry_timestamp_seconds", Help: "When a certificate of a JavaAgent expires.",
	}, []string{"agent_namespace", "agent", "certificate"})
	restartDeadline = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "remora_restart_deadline_timestamp_seconds",
		Help: "When the first certificate expires that a JVM has loaded and cannot reload.",
	}, []string{"agent_namespace", "agent"})
)

// Pods sets the pod counts of an AgentCarrier. Nil forgets the carrier.
func Pods(namespace, agent string, counts *v1alpha1.PodCounts) {
	if counts == nil {
		pods.DeletePartialMatch(prometheus.Labels{"target_namespace": namespace, "agent": agent})
		return
	}
	for state, n := range map[string]int32{
		"loaded": counts.Loaded, "pending": counts.Pending, "needsRestart": counts.NeedsRestart,
		"failed": counts.Failed, "outdated": counts.Outdated,
	} {
		pods.WithLabelValues(namespace, agent, state).Set(float64(n))
	}
}

// Certificates replaces the expiry times of a JavaAgent's certificates, keyed by name. Nil forgets them.
func Certificates(namespace, agent string, notAfter map[string]time.Time) {
	certificateExpiry.DeletePartialMatch(prometheus.Labels{"agent_namespace": namespace, "agent": agent})
	for name, t := range notAfter {
		certificateExpiry.WithLabelValues(namespace, agent, name).Set(float64(t.Unix()))
	}
}

// RestartDeadline sets the time by which pods of a JavaAgent need a restart. The zero time means that none does.
func RestartDeadline(namespace, agent string, deadline time.Time) {
	if deadline.IsZero() {
		restartDeadline.DeleteLabelValues(namespace, agent)
		return
	}
	restartDeadline.WithLabelValues(namespace, agent).Set(float64(deadline.Unix()))
}
