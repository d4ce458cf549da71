//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/olm"
	"remora.dev/remora/test/rig"
)

// localHosts keeps the sample's proxy and collector inside the test's cluster. Neither answers.
var localHosts = strings.NewReplacer("proxy.example.com", "proxy.olm.svc", "otel-collector.observability.svc", "collector.olm.svc")

// TestInstallBundle has the real OLM install the bundle from the catalog, by the sample
// Subscription, and removes the resources before the operator.
func TestInstallBundle(t *testing.T) {
	catalog := olm.Catalog(t, env.For(t).RemoraImage())
	env.For(t).Tool("olm")
	r := env.Bare(t)
	e := newEstate(t, r)
	startOLM(t, r, catalog)

	t.Cleanup(func() { unsubscribe(r) })
	for _, object := range localSample(t) {
		require.NoError(t, r.Client.Create(t.Context(), object))
	}
	r.Eventually("OLM to install the operator", func() error {
		phase, err := r.TryKubectl("get", "clusterserviceversion", olm.CSV, "--namespace", rig.OperatorNamespace, "--output=jsonpath={.status.phase}: {.status.message}")
		if !strings.HasPrefix(phase, "Succeeded") {
			return errors.Join(err, errors.New(phase))
		}
		return nil
	})
	r.WaitOperator(rig.OperatorNamespace)
	injected := e.serve()
	running := r.Ready(e.live)[0]

	attacher := r.WaitAttacher().Spec.Containers[0]
	assert.Contains(t, attacher.Env, corev1.EnvVar{Name: "LOG_LEVEL", Value: "debug"})
	assert.Contains(t, attacher.Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy.olm.svc:3128"})
	assert.Contains(t, fmt.Sprint(attacher.Env), "collector.olm.svc:4317")

	require.NoError(t, r.Client.Delete(t.Context(), e.agent))
	r.Eventually("the JavaAgent's objects to go", func() error {
		if left := e.leftovers(estateFirst) + e.leftovers(estateSecond); left != "" {
			return errors.New(left)
		}
		return nil
	})
	unsubscribe(r)
	e.restart(injected)
	sameRun(t, r, e.live, running)
	e.deleteNamespaces()
}

func localSample(t *testing.T) (sample manifest.Objects) {
	t.Helper()
	for _, object := range olm.Sample(t, "subscription-configured") {
		text, err := object.MarshalJSON()
		require.NoError(t, err)
		local := new(unstructured.Unstructured)
		require.NoError(t, local.UnmarshalJSON([]byte(localHosts.Replace(string(text)))))
		local.SetNamespace(rig.OperatorNamespace)
		sample = append(sample, local)
	}
	return sample
}

// startOLM runs OLM for the rest of the test, and leaves nothing of it on the cluster.
func startOLM(t *testing.T, r *rig.Rig, catalog string) {
	t.Helper()
	r.Namespace(olm.Namespace)
	installed := r.Kubectl("get", "deployments", "--all-namespaces", "--selector=app=olm-operator", "--output=name")
	require.Empty(t, installed, "this test runs its own OLM and removes OLM's CRDs, so it needs a cluster without one")
	t.Cleanup(func() {
		remove := []string{"delete", "customresourcedefinitions"}
		for crd := range strings.FieldsSeq(r.Kubectl("get", "customresourcedefinitions", "--output=jsonpath={.items[*].metadata.name}")) {
			if strings.HasSuffix(crd, ".operators.coreos.com") {
				remove = append(remove, crd)
			}
		}
		r.Kubectl(append(remove, "--timeout=5m")...)
		r.Kubectl("delete", "clusterroles,clusterrolebindings", "--selector=olm.managed=true")
	})
	require.NoError(t, r.Client.Create(t.Context(), olm.Start(t, r.Kubeconfig, catalog)))
}

// unsubscribe uninstalls as the manual says, and waits until the operator and the attacher are gone.
func unsubscribe(r *rig.Rig) {
	for _, object := range []string{"subscription/remora", "clusterserviceversion/" + olm.CSV, "operatorgroup/remora"} {
		r.Kubectl("delete", object, "--namespace", rig.OperatorNamespace, "--ignore-not-found", "--timeout=5m")
	}
	r.Eventually("OLM's install to go", func() error {
		left := r.Kubectl("get", "deployments,pods,services,poddisruptionbudgets", "--selector="+v1alpha1.LabelComponent+" in (operator,attacher)", "--namespace", rig.OperatorNamespace, "--output=name") +
			r.Kubectl("get", "serviceaccounts,mutatingwebhookconfigurations,validatingwebhookconfigurations", "--selector=olm.managed=true", "--namespace", rig.OperatorNamespace, "--output=name")
		if left != "" {
			return errors.New(left)
		}
		return nil
	})
	r.Kubectl("delete", "lease/remora", "lease/remora-attacher", "--namespace", rig.OperatorNamespace, "--ignore-not-found")
}
