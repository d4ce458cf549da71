package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
)

func scrape() string {
	recorder := httptest.NewRecorder()
	Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestOutcomesAreCountedByReason(t *testing.T) {
	for _, vec := range []*prometheus.MetricVec{admissions.MetricVec, admissionSeconds.MetricVec, attaches.MetricVec, attachSeconds.MetricVec, jarCopies.MetricVec} {
		vec.Reset()
	}
	Admission(Skipped, "Paused", time.Millisecond)
	Attach("shop", "exec", Loaded, "", 2*time.Second)
	Attach("shop", "exec", Loaded, "", time.Second)
	JARCopy(true)

	for _, line := range []string{
		`remora_admissions_total{reason="Paused",result="skipped"} 1`,
		`remora_admission_duration_seconds_sum{result="skipped"} 0.001`,
		`remora_attaches_total{reason="",result="loaded",target_namespace="shop",way="exec"} 2`,
		`remora_attach_duration_seconds_sum{result="loaded",way="exec"} 3`,
		`remora_jar_copies_total{route="direct"} 1`,
		`remora_jar_copies_total{route="exec"} 0`,
	} {
		assert.Contains(t, scrape(), line+"\n")
	}
}

func TestStateGoesWithItsObject(t *testing.T) {
	conditions := []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "ImagePullFailed"},
		{Type: v1alpha1.ConditionDeployed, Status: metav1.ConditionTrue, Reason: "Deployed"},
		{Type: "Forged", Status: metav1.ConditionTrue},
	}
	key := func(namespace, name string) types.NamespacedName {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	for _, agent := range []string{"gone", "stays"} {
		carrier := &v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: agent}}
		carrier.Status.Pods.Failed, carrier.Status.Conditions = 2, conditions
		Carrier(carrier)
		JavaAgent(&v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: agent}, Status: v1alpha1.JavaAgentStatus{Conditions: conditions}})
		Certificates(key("ops", agent), CertificateTimes{Expiry: map[string]time.Time{"old": time.Unix(1, 0)}, Margin: time.Hour, RestartBy: time.Unix(1, 0)})
	}
	Certificates(key("ops", "stays"), CertificateTimes{Expiry: map[string]time.Time{"new": time.Unix(9, 0)}, Margin: time.Minute, RestartBy: time.Unix(5, 0)})
	ForgetCarrier(key("shop", "gone"))
	ForgetJavaAgent(key("ops", "gone"))

	text := scrape()
	assert.NotRegexp(t, `"gone"|"old"|Forged`, text)
	for _, line := range []string{
		`remora_pods{agent="stays",state="failed",target_namespace="shop"} 2`,
		`remora_agent_condition{agent="stays",agent_namespace="",condition="Ready",kind="AgentCarrier",reason="ImagePullFailed",target_namespace="shop"} 0`,
		`remora_agent_condition{agent="stays",agent_namespace="ops",condition="Deployed",kind="JavaAgent",reason="",target_namespace=""} 1`,
		`remora_certificate_expiry_timestamp_seconds{agent="stays",agent_namespace="ops",certificate="new"} 9`,
		`remora_certificate_margin_seconds{agent="stays",agent_namespace="ops"} 60`,
		`remora_restart_deadline_timestamp_seconds{agent="stays",agent_namespace="ops"} 5`,
	} {
		assert.Contains(t, text, line+"\n")
	}
}

func TestRegisterTwice(t *testing.T) {
	registry := prometheus.NewRegistry()
	require.NoError(t, Register(registry))
	require.NoError(t, Register(registry))
}
