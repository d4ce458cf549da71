package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/tools"
)

// startPrometheus runs one with the shipped rules, and returns a function that waits until a query has a result.
func startPrometheus(t *testing.T, operator *env.Process) (sees func(format string, args ...any)) {
	dir, address := t.TempDir(), ports.For(t).String()
	target, err := url.Parse(operator.MetricsURL)
	require.NoError(t, err)
	config := filepath.Join(dir, "prometheus.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: remora-operator, static_configs: [{targets: [%q]}]}]
`, filepath.Join(tools.Root(), "helm-charts/remora/files/monitoring/alerts.yaml"), target.Host), 0o600))
	prometheus := exec.Command(tools.Path(t, "prometheus"), "--config.file="+config, "--storage.tsdb.path="+dir, "--web.listen-address="+address)
	require.NoError(t, prometheus.Start())
	t.Cleanup(func() {
		_ = prometheus.Process.Kill()
		_ = prometheus.Wait()
	})
	return func(format string, args ...any) {
		t.Helper()
		query := fmt.Sprintf(format, args...)
		env.Eventually(t, func(c *assert.CollectT) {
			response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {query}})
			require.NoError(c, err)
			defer response.Body.Close()
			var answer struct {
				Data struct{ Result []json.RawMessage }
			}
			require.NoError(c, json.NewDecoder(response.Body).Decode(&answer))
			assert.NotEmpty(c, answer.Data.Result, query)
		})
	}
}

// runPods creates a Deployment with five pods, and has it ask for the agent once they run.
func runPods(t *testing.T, e *env.Env, namespace string) {
	deployment, set := newDeployment(namespace, nil), replicaSet(namespace, "cart-1")
	create(t, e, deployment)
	require.NoError(t, controllerutil.SetControllerReference(deployment, set, e.Scheme()))
	create(t, e, set)
	for i := range 6 {
		pod := newPod(namespace, nil)
		require.NoError(t, controllerutil.SetControllerReference(set, pod, e.Scheme()))
		if create(t, e, pod); i == 5 {
			mergeStatus(t, e, pod, `{"phase":"Succeeded"}`)
		}
	}
	create(t, e, newPod(namespace, nil))
	annotate(t, e, deployment, v1alpha1.AnnotationInjectAgent, "true")
}

// TestLifecyclePrometheusSeesOutages has no node, so the test reports the failed pull as a kubelet would.
func TestLifecyclePrometheusSeesOutages(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	operator := e.Operator(t, nil)
	sees := startPrometheus(t, operator)
	const alert = `ALERTS{alertname="RemoraTargetsNotReady", agent_namespace=%q, reason=%q}`
	const waiting = `remora_pods{target_namespace=%q, state="pending"} == 5`

	noAttacher := readyNamespace(t, e)
	sees(`remora_agent_condition{kind="JavaAgent", agent_namespace=%q, condition="Ready"} == 1`, noAttacher)
	require.NoError(t, e.Delete(t.Context(), env.AttacherLease()))
	runPods(t, e, noAttacher)
	sees(alert, noAttacher, reason.AttacherUnavailable.Code)
	sees(waiting, noAttacher)
	create(t, e, env.AttacherLease())

	noImage := e.NewNamespace(t, "shop")
	create(t, e, newAgent(noImage))
	// The first pod has no pull Secret, and the second has the namespace's.
	for _, count := range []int{1, 2} {
		var checks corev1.PodList
		env.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, e.List(t.Context(), &checks, client.InNamespace(noImage)))
			require.Len(c, checks.Items, count)
		})
		for i := range checks.Items {
			mergeStatus(t, e, &checks.Items[i], `{"containerStatuses":[{"name":"check","state":{"waiting":{"reason":"ImagePullBackOff"}}}]}`)
		}
	}
	runPods(t, e, noImage)
	sees(alert, noImage, reason.ImagePullFailed.Code)
	sees(waiting, noImage)

	for range 3 {
		create(t, e, newPod(noAttacher, map[string]string{v1alpha1.AnnotationInjectAgent: "other"}))
	}
	sees(`ALERTS{alertname="RemoraAdmissionsFailing", reason=%q}`, reason.UnknownAgent.Code)

	webhooks := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", "remora")}
	require.NoError(t, e.Patch(t.Context(), webhooks, client.RawPatch(types.JSONPatchType,
		fmt.Appendf(nil, `[{"op":"replace","path":"/webhooks/0/clientConfig/url","value":%q}]`, operator.WebhookURL+"/nowhere"))))
	awaitInjected(t, e, newPod(noAttacher, asks), false)
	noWebhook := e.NewNamespace(t, "shop")
	create(t, e, newAgent(noWebhook))
	sees(alert, noWebhook, reason.WebhookUnreachable.Code)
}
