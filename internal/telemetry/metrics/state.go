package metrics

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// No label is called namespace: Prometheus gives that name to the namespace of the scraped pod.
var (
	pods = newGauge("remora_pods", "Pods that ask for an agent, by state.", "target_namespace", "agent", "state")
	// A JavaAgent's series have no target_namespace, and those of a carrier that has none have no agent_namespace.
	agentCondition = newGauge("remora_agent_condition", "1 if a condition of a JavaAgent or an AgentCarrier is true, otherwise 0.",
		"kind", "agent_namespace", "target_namespace", "agent", "condition", "reason")
	certificateExpiry = newGauge("remora_certificate_expiry_timestamp_seconds", "When a certificate of a JavaAgent expires.",
		"agent_namespace", "agent", "certificate")
	certificateMargin = newGauge("remora_certificate_margin_seconds", "A certificate of the JavaAgent with less time left should have been replaced.",
		"agent_namespace", "agent")
	restartDeadline = newGauge("remora_restart_deadline_timestamp_seconds",
		"When the first certificate expires that a JVM has loaded and cannot reload.", "agent_namespace", "agent")
)

// gauge holds the series of each resource apart, so that replacing them costs the same however many resources there are.
type gauge struct {
	desc *prometheus.Desc

	mu     sync.Mutex
	series map[owner][]prometheus.Metric
}

type owner struct {
	kind string
	key  types.NamespacedName
}

func newGauge(name, help string, labels ...string) *gauge {
	return &gauge{desc: prometheus.NewDesc(name, help, labels, nil), series: map[owner][]prometheus.Metric{}}
}

func (g *gauge) sample(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
}

func (g *gauge) replace(of owner, series ...prometheus.Metric) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.series[of] = series; len(series) == 0 {
		delete(g.series, of)
	}
}

func (g *gauge) Describe(descs chan<- *prometheus.Desc) { descs <- g.desc }

func (g *gauge) Collect(metrics chan<- prometheus.Metric) {
	g.mu.Lock()
	all := slices.Concat(slices.Collect(maps.Values(g.series))...)
	g.mu.Unlock()
	for _, metric := range all {
		metrics <- metric
	}
}

// Carrier exports the pod counts and the conditions of an AgentCarrier.
func Carrier(carrier *v1alpha1.AgentCarrier) {
	of, counts := owner{v1alpha1.KindAgentCarrier, types.NamespacedName{Namespace: carrier.Namespace, Name: carrier.Name}}, carrier.Status.Pods
	var series []prometheus.Metric
	for state, n := range map[string]int32{
		"loaded": counts.Loaded, "pending": counts.Pending, "needsRestart": counts.NeedsRestart,
		"failed": counts.Failed, "outdated": counts.Outdated,
	} {
		series = append(series, pods.sample(float64(n), carrier.Namespace, carrier.Name, state))
	}
	pods.replace(of, series...)
	exportConditions(of, carrier.Labels[v1alpha1.LabelAgentNamespace], carrier.Namespace, carrier.Status.Conditions)
}

// ForgetCarrier drops the series of an AgentCarrier that is gone.
func ForgetCarrier(key types.NamespacedName) {
	pods.replace(owner{v1alpha1.KindAgentCarrier, key})
	agentCondition.replace(owner{v1alpha1.KindAgentCarrier, key})
}

// JavaAgent exports the conditions of a JavaAgent.
func JavaAgent(agent *v1alpha1.JavaAgent) {
	exportConditions(owner{v1alpha1.KindJavaAgent, types.NamespacedName{Namespace: agent.Namespace, Name: agent.Name}}, agent.Namespace, "", agent.Status.Conditions)
}

// ForgetJavaAgent drops the series of a JavaAgent that is gone.
func ForgetJavaAgent(key types.NamespacedName) {
	agentCondition.replace(owner{v1alpha1.KindJavaAgent, key})
	Certificates(key, CertificateTimes{})
}

// conditionTypes bounds the series of a resource, to which anyone who may write its status can add conditions.
var conditionTypes = []string{
	v1alpha1.ConditionReady, v1alpha1.ConditionPaused, v1alpha1.ConditionAgentResolved, v1alpha1.ConditionTargetsReady,
	v1alpha1.ConditionTLSReady, v1alpha1.ConditionDefault, v1alpha1.ConditionDeployed, v1alpha1.ConditionJavaAgentFound,
	v1alpha1.ConditionDefaultRecorded, v1alpha1.ConditionImageChecked, v1alpha1.ConditionSecretsCopied,
	v1alpha1.ConditionAttacherReady, v1alpha1.ConditionWebhookReachable, v1alpha1.ConditionUpToDate, v1alpha1.ConditionFilesCopied,
	v1alpha1.ConditionRolledOut, v1alpha1.ConditionImageVolumes,
}

func exportConditions(of owner, home, target string, conditions []metav1.Condition) {
	var series []prometheus.Metric
	for _, conditionType := range conditionTypes {
		condition := meta.FindStatusCondition(conditions, conditionType)
		if condition == nil {
			continue
		}
		value, why := 1.0, reason.Reason{}
		if condition.Status != metav1.ConditionTrue {
			value = 0
			why, _ = reason.Find(condition.Reason)
		}
		series = append(series, agentCondition.sample(value, of.kind, home, target, of.key.Name, conditionType, why.Code))
	}
	agentCondition.replace(of, series...)
}

// CertificateTimes are the times of one JavaAgent's certificates.
type CertificateTimes struct {
	// Expiry maps a pod, as NAMESPACE/NAME, or a CA, as ca-FINGERPRINT, to when it expires.
	Expiry map[string]time.Time
	// Margin is less than the time that a certificate has left when it is replaced.
	Margin time.Duration
	// RestartBy is the first time by which a pod has to restart, if any has to.
	RestartBy time.Time
}

// Certificates replaces the series of a JavaAgent's certificates.
func Certificates(agent types.NamespacedName, times CertificateTimes) {
	var expiry, margin, deadline []prometheus.Metric
	for name, t := range times.Expiry {
		expiry = append(expiry, certificateExpiry.sample(float64(t.Unix()), agent.Namespace, agent.Name, name))
	}
	if times.Margin > 0 {
		margin = append(margin, certificateMargin.sample(times.Margin.Seconds(), agent.Namespace, agent.Name))
	}
	if !times.RestartBy.IsZero() {
		deadline = append(deadline, restartDeadline.sample(float64(times.RestartBy.Unix()), agent.Namespace, agent.Name))
	}
	of := owner{v1alpha1.KindJavaAgent, agent}
	certificateExpiry.replace(of, expiry...)
	certificateMargin.replace(of, margin...)
	restartDeadline.replace(of, deadline...)
}
