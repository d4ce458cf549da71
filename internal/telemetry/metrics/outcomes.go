package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Result is how an admission or an attach ended.
type Result string

// The results. An admission is Injected, Skipped or Failed; an attach is Loaded, Skipped or Failed.
const (
	Injected Result = "injected"
	Loaded   Result = "loaded"
	// Skipped means that the pod asked for an agent, and rightly got none.
	Skipped Result = "skipped"
	Failed  Result = "failed"
)

var (
	admissions = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "remora_admissions_total", Help: "Admissions of pods that asked for an agent.",
	}, []string{"result", "reason"})
	admissionSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "remora_admission_duration_seconds", Help: "Time that the webhook took for a pod that asked for an agent.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .25, 1, 2.5},
	}, []string{"result"})
	attaches = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "remora_attaches_total", Help: "Attempts to load an agent into a running JVM.",
	}, []string{"target_namespace", "way", "result", "reason"})
	attachSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "remora_attach_duration_seconds", Help: "Time that an attempt to attach took.",
		Buckets: []float64{.05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120},
	}, []string{"way", "result"})
	jarCopies = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "remora_jar_copies_total", Help: "Copies of the agent's JAR into a running pod.",
	}, []string{"route"})
	halts = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "remora_halts_total", Help: "Pods whose end made the guard halt their workload.",
	}, []string{"target_namespace", "reason"})
)

// Admission counts a pod that asked for an agent. The code is that of a reason, or empty.
func Admission(result Result, code string, took time.Duration) {
	admissions.WithLabelValues(string(result), code).Inc()
	admissionSeconds.WithLabelValues(string(result)).Observe(took.Seconds())
}

// Attach counts an attempt to attach in a namespace. The way is a wire.Way; the code is that of a reason, or empty.
func Attach(namespace, way string, result Result, code string, took time.Duration) {
	attaches.WithLabelValues(namespace, way, string(result), code).Inc()
	attachSeconds.WithLabelValues(way, string(result)).Observe(took.Seconds())
}

const (
	routeDirect = "direct"
	routeExec   = "exec"
)

// JARCopy counts a JAR that went into a running pod: directly over the pod network, or else over an exec stream.
func JARCopy(direct bool) {
	route := routeExec
	if direct {
		route = routeDirect
	}
	jarCopies.WithLabelValues(route).Inc()
}

// Halt counts a halt in a namespace, by the code of its reason.
func Halt(namespace, code string) { halts.WithLabelValues(namespace, code).Inc() }
