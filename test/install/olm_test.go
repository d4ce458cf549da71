package install

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/test/manifest"
	"remora.dev/remora/test/olm"
)

// TestOLMInstallModes has the real OLM install the bundle from the catalog, in each mode.
func TestOLMInstallModes(t *testing.T) {
	const image = "m.io/remora:1"
	catalog := olm.Catalog(t, image)
	s := startAPIServer(t, olm.Namespace, "example", "billing", "other")
	require.NoError(t, s.Create(t.Context(), olm.Start(t, s.kubeconfig, catalog)))

	for _, test := range []struct {
		mode, sample string
		targets      []string
		rights       map[string]bool
	}{
		{"own", "subscription", []string{"own"}, map[string]bool{"create pods/exec own": true, "get secrets example": false}},
		{"single", "subscription", []string{"example"}, map[string]bool{"create pods/exec example": true, "get secrets billing": false}},
		{"multi", "subscription-configured", []string{"billing", "example", "multi"}, map[string]bool{"create pods/exec billing": true, "get secrets other": false}},
		{"all", "subscription", nil, map[string]bool{"create pods/exec": true, "create clusterroles.rbac.authorization.k8s.io": false}},
	} {
		t.Run(test.mode, func(t *testing.T) {
			ns := test.mode
			s.subscribe(t, ns, olm.Sample(t, test.sample), test.targets)
			pods := s.awaitInstall(t, ns)
			s.awaitRights(t, ns, test.rights)
			s.checkOLMWebhooks(t, ns)

			for _, pod := range pods {
				assert.Equal(t, image, pod.Spec.Containers[0].Image)
				assert.Equal(t, strings.Join(test.targets, ","), pod.Annotations["olm.targetNamespaces"])
				if test.sample != "subscription-configured" {
					continue
				}
				assert.Subset(t, variables(t, pod.Spec.Containers[0]), map[string]string{
					"LOG_LEVEL": "debug", "JAEGER_AGENT_HOSTPORT": "otel-collector.observability.svc:4317", "HTTPS_PROXY": "http://proxy.example.com:3128",
				})
				assert.Equal(t, "768Mi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
			}
			// OLM lets only one operator own a CRD in a namespace, and this server cannot delete namespaces.
			for _, kind := range []string{"subscriptions", "clusterserviceversions", "operatorgroups"} {
				s.run(t, "kubectl", "delete", kind, "--all", "--namespace="+ns, "--timeout=4m")
			}
		})
	}
}

func (s apiServer) subscribe(t *testing.T, ns string, sample manifest.Objects, targets []string) {
	t.Helper()
	s.run(t, "kubectl", "create", "namespace", ns)
	if targets != nil {
		require.NoError(t, unstructured.SetNestedStringSlice(sample.Find("OperatorGroup", "remora").Object, targets, "spec", "targetNamespaces"))
	}
	for _, object := range sample {
		object.SetNamespace(ns)
		require.NoError(t, s.Create(t.Context(), object, client.FieldValidation("Strict")))
	}
}

// awaitInstall reports both Deployments as available, for want of a controller that would, and waits until OLM is content.
// It returns their pods.
func (s apiServer) awaitInstall(t *testing.T, ns string) (pods []corev1.PodTemplateSpec) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		pods = nil
		for _, name := range []string{"remora", "remora-attacher"} {
			var d appsv1.Deployment
			require.NoError(c, s.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: name}, &d))
			n := *d.Spec.Replicas
			d.Status = appsv1.DeploymentStatus{
				ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
				Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: "True"}},
			}
			require.NoError(c, s.Status().Update(t.Context(), &d))
			pods = append(pods, d.Spec.Template)
		}

		csv := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion"}}
		require.NoError(c, s.Get(t.Context(), client.ObjectKey{Namespace: ns, Name: olm.CSV}, csv))
		phase, _, _ := unstructured.NestedString(csv.Object, "status", "phase")
		message, _, _ := unstructured.NestedString(csv.Object, "status", "message")
		assert.Equal(c, "Succeeded", phase, message)
	})
	return pods
}

// checkOLMWebhooks compares OLM's webhooks with the chart's, but for what a CSV cannot say.
func (s apiServer) checkOLMWebhooks(t *testing.T, ns string) {
	t.Helper()
	objects, owned := render(t), client.MatchingLabels{"olm.owner.namespace": ns}
	var mutating admissionv1.MutatingWebhookConfigurationList
	var validating admissionv1.ValidatingWebhookConfigurationList
	require.NoError(t, s.List(t.Context(), &mutating, owned))
	require.NoError(t, s.List(t.Context(), &validating, owned))
	require.NotEmpty(t, mutating.Items)
	require.NotEmpty(t, validating.Items)

	pods, gotPods := get[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration", "remora").Webhooks[0], mutating.Items[0].Webhooks[0]
	assert.Equal(t, pods.ClientConfig.Service.Path, gotPods.ClientConfig.Service.Path)
	pods.ClientConfig, pods.NamespaceSelector = gotPods.ClientConfig, gotPods.NamespaceSelector
	assert.Equal(t, pods, gotPods)

	authors, gotAuthors := get[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration", "remora").Webhooks[0], validating.Items[0].Webhooks[0]
	assert.Equal(t, authors.ClientConfig.Service.Path, gotAuthors.ClientConfig.Service.Path)
	assert.Equal(t, authors.Rules, gotAuthors.Rules)
	assert.Equal(t, authors.FailurePolicy, gotAuthors.FailurePolicy)
}
