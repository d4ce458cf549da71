//go:build e2e

package tracing

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/scrape"
)

const (
	operatorService = tracing.ServiceOperator
	reconcileSpan   = "reconcile TracingInstance"
	installPath     = reconcileSpan + " > helm install > create deployments"
)

type operator struct {
	*process
	metrics string
}

// launchOperator runs the operator's binary for one namespace. Settings are flags or NAME=VALUE pairs.
func launchOperator(t *testing.T, namespace string, settings ...string) operator {
	t.Helper()
	metrics := freeAddress(t)
	host, port, _ := net.SplitHostPort(freeAddress(t))
	args, env := []string{"operator"}, []string{
		"KUBECONFIG=" + api.Kubeconfig, "POD_NAMESPACE=" + namespace, "WATCH_NAMESPACE=" + namespace,
		"METRICS_BIND_ADDRESS=" + metrics, "HEALTH_PROBE_BIND_ADDRESS=" + freeAddress(t), "LEADER_ELECT=false",
		"WEBHOOK_HOST=" + host, "WEBHOOK_PORT=" + port, "WEBHOOK_CERT_DIR=" + api.WebhookCertDir(),
		serviceProxy(t, "", ""),
	}
	for _, setting := range settings {
		if strings.HasPrefix(setting, "--") {
			args = append(args, setting)
		} else {
			env = append(env, setting)
		}
	}
	return operator{run(t, remora, args, env), metrics}
}

func startOperator(t *testing.T, namespace string, settings ...string) operator {
	t.Helper()
	o := launchOperator(t, namespace, settings...)
	o.waitListening(t, o.metrics)
	return o
}

func startAttacher(t *testing.T, namespace string) {
	t.Helper()
	binary, err := env.AttacherBinary()
	require.NoError(t, err)
	run(t, binary, nil, []string{
		"KUBECONFIG=" + api.Kubeconfig, "POD_NAMESPACE=" + namespace, "WATCH_NAMESPACE=" + namespace,
		"METRICS_BIND_ADDRESS=0", "HEALTH_PROBE_BIND_ADDRESS=0", serviceProxy(t, "", ""),
	})
}

func (o operator) metric(t *testing.T, series scrape.Series) float64 {
	t.Helper()
	page, err := get("http://" + o.metrics + "/metrics")
	require.NoError(t, err)
	return scrape.Sum(t, page, series)
}

var (
	spansExported = scrape.Series{Name: "remora_spans_exported_total"}
	spansDropped  = scrape.Series{Name: "remora_spans_dropped_total"}
	spansQueued   = scrape.Series{Name: "remora_spans_queued"}
)

func (o operator) waitMetric(t *testing.T, series scrape.Series, ok func(float64) bool) {
	t.Helper()
	eventually(t, series.Name, func() error {
		if value := o.metric(t, series); !ok(value) {
			return fmt.Errorf("it is %v", value)
		}
		return nil
	})
}

func instance(namespace, name string) *v1alpha1.TracingInstance {
	return &v1alpha1.TracingInstance{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func ownInstance(namespace string) *v1alpha1.TracingInstance {
	return instance(namespace, v1alpha1.OwnTracingInstance)
}

// waitReason waits until a condition of the current generation has this reason, and returns its
// message. The reason of a true condition is its type.
func waitReason(t *testing.T, ti *v1alpha1.TracingInstance, condition, reason string) (message string) {
	t.Helper()
	eventually(t, condition+" of "+ti.Name, func() error {
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(ti), ti); err != nil {
			return err
		}
		c := meta.FindStatusCondition(ti.Status.Conditions, condition)
		if c == nil || c.Reason != reason || c.ObservedGeneration != ti.Generation {
			return fmt.Errorf("it is %+v", c)
		}
		message = c.Message
		return nil
	})
	return message
}

// deploy gives the operator one Helm release to install, and waits until it has.
func deploy(t *testing.T, namespace, name string) {
	t.Helper()
	ti := instance(namespace, name)
	require.NoError(t, api.Create(t.Context(), ti))
	waitReason(t, ti, v1alpha1.ConditionDeployed, v1alpha1.ConditionDeployed)
}

// requireNoOwnInstance is for after deploy, by when the operator would have provisioned one.
func requireNoOwnInstance(t *testing.T, namespace string) {
	t.Helper()
	own := ownInstance(namespace)
	err := api.Get(t.Context(), client.ObjectKeyFromObject(own), own)
	require.True(t, apierrors.IsNotFound(err), "the operator has an instance of its own: %v", err)
}

func patchSpec(t *testing.T, ti *v1alpha1.TracingInstance, spec string) {
	t.Helper()
	require.NoError(t, api.Patch(t.Context(), ti, client.RawPatch("application/merge-patch+json", []byte(`{"spec":`+spec+`}`))))
}
