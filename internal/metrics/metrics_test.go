package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	Attach("exec", Loaded, "", 2*time.Second)
	Attach("exec", Loaded, "", time.Second)
	JARCopy(true)

	for _, line := range []string{
		`remora_admissions_total{reason="Paused",result="skipped"} 1`,
		`remora_admission_duration_seconds_sum{result="skipped"} 0.001`,
		`remora_attaches_total{reason="",result="loaded",way="exec"} 2`,
		`remora_attach_duration_seconds_sum{result="loaded",way="exec"} 3`,
		`remora_jar_copies_total{route="direct"} 1`,
	} {
		assert.Contains(t, scrape(), line+"\n")
	}
}

func TestStateGoesWithItsObject(t *testing.T) {
	for _, agent := range []string{"gone", "stays"} {
		Pods("shop", agent, &v1alpha1.PodCounts{Failed: 2})
		Certificates("ops", agent, map[string]time.Time{"old": time.Unix(1, 0)})
		RestartDeadline("ops", agent, time.Unix(5, 0))
	}
	Certificates("ops", "stays", map[string]time.Time{"new": time.Unix(9, 0)})
	Pods("shop", "gone", nil)
	Certificates("ops", "gone", nil)
	RestartDeadline("ops", "gone", time.Time{})

	text := scrape()
	assert.NotRegexp(t, `"gone"|"old"`, text)
	assert.Contains(t, text, `remora_pods{agent="stays",state="failed",target_namespace="shop"} 2`)
	assert.Contains(t, text, `remora_certificate_expiry_timestamp_seconds{agent="stays",agent_namespace="ops",certificate="new"} 9`)
	assert.Contains(t, text, `remora_restart_deadline_timestamp_seconds{agent="stays",agent_namespace="ops"} 5`)
}

func TestRegisterTwice(t *testing.T) {
	registry := prometheus.NewRegistry()
	require.NoError(t, Register(registry))
	require.NoError(t, Register(registry))
}
