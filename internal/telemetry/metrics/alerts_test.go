package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// series maps a series to its values in promtool's notation, one for each minute.
type series map[string]string

type alertCase struct {
	name   string
	series series
	// minute is when the alert is looked at, and firing is how many instances of it fire then.
	minute, firing int
}

func condition(kind, target, condition, reason string) string {
	return fmt.Sprintf(`remora_agent_condition{kind=%q,agent_namespace="ops",target_namespace=%q,agent="a",condition=%q,reason=%q}`, kind, target, condition, reason)
}

const (
	day = 86400

	operatorUp  = `up{job="remora-operator"}`
	errorsTotal = `controller_runtime_reconcile_errors_total{job="remora-operator",controller="javaagent"}`
	failedPods  = `remora_pods{target_namespace="shop",agent="a",state="failed"}`
	pendingPods = `remora_pods{target_namespace="shop",agent="a",state="pending"}`
	refused     = `remora_admissions_total{result="failed",reason="InjectionRefused"}`
	died        = `remora_attaches_total{target_namespace="shop",result="failed",reason="JVMDied"}`
	disabled    = `remora_attaches_total{target_namespace="shop",result="failed",reason="AttachDisabled"}`
	margin      = `remora_certificate_margin_seconds{agent_namespace="ops",agent="a"}`
	deadline    = `remora_restart_deadline_timestamp_seconds{agent_namespace="ops",agent="a"}`
	dropped     = `remora_spans_dropped_total{job="remora-operator"}`
)

func constant(value int) string { return fmt.Sprintf("%d+0x120", value) }

// sevenDayCertificates are those of three pods, with this many seconds left at minute 0.
func sevenDayCertificates(left int) series {
	all := series{margin: constant(7 * day / 6)}
	for pod := range 3 {
		all[fmt.Sprintf(`remora_certificate_expiry_timestamp_seconds{agent_namespace="ops",agent="a",certificate="shop/%d"}`, pod)] = constant(left)
	}
	return all
}

func admissionTimes(underASecond string) series {
	const bucket = `remora_admission_duration_seconds_bucket{le="%s"}`
	return series{fmt.Sprintf(bucket, "0.25"): underASecond, fmt.Sprintf(bucket, "1"): underASecond, fmt.Sprintf(bucket, "2.5"): "0+10x60", fmt.Sprintf(bucket, "+Inf"): "0+10x60"}
}

var alertCases = map[string][]alertCase{
	"RemoraOperatorDown": {
		{"down", series{operatorUp: "1 0+0x30"}, 15, 1},
		{"a restart", series{operatorUp: "1 0 0 1+0x30"}, 15, 0},
	},
	"RemoraReconcilesFailing": {
		{"errors go on", series{errorsTotal: "0+1x60"}, 40, 1},
		{"one error", series{errorsTotal: "0 1+0x60"}, 40, 0},
	},
	"RemoraTargetsNotReady": {
		{"one alert for all namespaces", series{
			condition("AgentCarrier", "shop", "WebhookReachable", "WebhookUnreachable"): constant(0),
			condition("AgentCarrier", "bank", "WebhookReachable", "WebhookUnreachable"): constant(0),
			condition("AgentCarrier", "bank", "Ready", "WebhookUnreachable"):            constant(0),
		}, 12, 1},
		{"a check that is tried again", series{condition("AgentCarrier", "shop", "ImageChecked", "ImagePullFailed"): "0+0x4 stale 0+0x4 stale 0+0x4"}, 13, 1},
		{"an attacher that starts", series{
			condition("AgentCarrier", "shop", "AttacherReady", "AttacherUnavailable"): "0 0 stale",
			condition("AgentCarrier", "shop", "AttacherReady", ""):                    "_ _ 1+0x30",
		}, 12, 0},
	},
	"RemoraAgentNotReady": {
		{"cert-manager is down", series{condition("JavaAgent", "", "TLSReady", "CertificatePending"): constant(0)}, 12, 1},
		{"a rollout takes its course", series{condition("JavaAgent", "", "RolledOut", "RollingOut"): constant(0)}, 12, 0},
		{"a target says the same", series{
			condition("JavaAgent", "", "TargetsReady", "ImagePullFailed"):        constant(0),
			condition("AgentCarrier", "shop", "ImageChecked", "ImagePullFailed"): constant(0),
		}, 12, 0},
	},
	"RemoraPodsWithoutAgent": {
		{"a pod has failed", series{failedPods: constant(1)}, 16, 1},
		{"it was replaced", series{failedPods: "1 1 0+0x30"}, 16, 0},
	},
	"RemoraPodsWaiting": {
		{"pods wait", series{pendingPods: constant(5)}, 61, 1},
		{"the agent is paused", series{pendingPods: constant(5), condition("AgentCarrier", "shop", "Paused", ""): constant(1)}, 61, 0},
	},
	"RemoraAdmissionsFailing": {
		{"a burst before the first scrape", series{refused: "_x40 5+0x30"}, 47, 1},
		{"an old burst", series{refused: constant(5)}, 47, 0},
		{"a pause", series{`remora_admissions_total{result="skipped",reason="Paused"}`: "0+5x60"}, 47, 0},
	},
	"RemoraAdmissionsSlow": {
		{"slow", admissionTimes("0+5x60"), 20, 1},
		{"quick", admissionTimes("0+10x60"), 20, 0},
	},
	"RemoraAttachesFailing": {
		{"500 in three minutes", series{died: "1+0x40 100 300 501+0x30"}, 48, 1},
		{"one", series{disabled: "_x40 1+0x30"}, 48, 0},
		{"two in each of two namespaces", series{disabled: "_x40 2+0x30", strings.Replace(disabled, "shop", "bank", 1): "_x40 2+0x30"}, 48, 0},
	},
	"RemoraJVMDied": {
		{"500 in three minutes", series{died: "_x40 100 300 500+0x30"}, 41, 1},
		{"the first, in an attacher that then ends", series{died: "_x40 1 stale"}, 50, 1},
		{"after the attach", series{`remora_halts_total{target_namespace="shop",reason="JVMDied"}`: "_x40 1+0x30"}, 41, 1},
		{"long ago", series{died: constant(1)}, 50, 0},
		{"a refusal", series{disabled: "0+1x60"}, 50, 0},
	},
	"RemoraCertificateExpiring": {
		{"one alert for all pods", sevenDayCertificates(day), 10, 1},
		{"seven days, and about to be renewed", sevenDayCertificates(7 * day / 2), 10, 0},
	},
	"RemoraRestartNeeded": {
		{"two days left", series{deadline: constant(2 * day)}, 16, 1},
		{"a month left", series{deadline: constant(30 * day)}, 16, 0},
	},
	"RemoraSpansDropped": {
		{"spans are lost", series{dropped: "0+10x60"}, 20, 1},
		{"none is", series{dropped: constant(0)}, 20, 0},
	},
}

// promtoolTest is one entry of a promtool test file.
type promtoolTest struct {
	Name     string          `json:"name"`
	Interval string          `json:"interval"`
	Series   []promtoolInput `json:"input_series"`
	Queries  []promtoolQuery `json:"promql_expr_test"`
}

type promtoolInput struct {
	Series string `json:"series"`
	Values string `json:"values"`
}

type promtoolQuery struct {
	Expr    string           `json:"expr"`
	Time    string           `json:"eval_time"`
	Samples []promtoolSample `json:"exp_samples"`
}

type promtoolSample struct {
	Labels string `json:"labels"`
	Value  int    `json:"value"`
}

func TestEachAlertFiresAndStaysQuiet(t *testing.T) {
	rules := filepath.Join(tools.Root(), "helm-charts/remora/files/monitoring/alerts.yaml")
	text, err := os.ReadFile(rules)
	require.NoError(t, err)
	file := struct {
		Rules []string       `json:"rule_files"`
		Tests []promtoolTest `json:"tests"`
	}{Rules: []string{rules}}
	shipped := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(text), -1)
	require.Len(t, shipped, len(alertCases))
	for _, match := range shipped {
		alert, fires := match[1], map[bool]bool{}
		for _, c := range alertCases[alert] {
			fires[c.firing > 0] = true
			test := promtoolTest{Name: alert + ": " + c.name, Interval: "1m", Queries: []promtoolQuery{{
				Expr: fmt.Sprintf(`count(ALERTS{alertname=%q, alertstate="firing"}) or vector(0)`, alert),
				Time: fmt.Sprint(c.minute, "m"), Samples: []promtoolSample{{Labels: "{}", Value: c.firing}},
			}}}
			for name, values := range c.series {
				test.Series = append(test.Series, promtoolInput{name, values})
			}
			file.Tests = append(file.Tests, test)
		}
		assert.Len(t, fires, 2, "%s needs a case in which it fires, and one in which it does not", alert)
	}
	encoded, err := json.Marshal(file)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "alerts_test.json")
	require.NoError(t, os.WriteFile(path, encoded, 0o600))
	out, err := exec.Command(tools.Path(t, "promtool"), "test", "rules", path).CombinedOutput()
	assert.NoError(t, err, string(out))
}
