package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// refuse has a policy refuse each write of a core resource in a namespace for which a CEL expression is true, as it is for the probe.
func (s Scene) refuse(namespace, resource, expression string, probe client.Object) (allow func()) {
	s.t.Helper()
	at := named("", namespace+"-"+resource)
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: at, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "!(" + expression + ")", Message: "the test's policy refuses it"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: at, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: at.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	s.Make(policy, binding)
	s.Eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, s.Create(s.t.Context(), probe.DeepCopyObject().(client.Object), client.DryRunAll), "the test's policy")
	})
	return func() { require.NoError(s.t, s.Delete(s.t.Context(), binding)) }
}

// A tenant's own JavaAgent has its check and its files pod in the tenant's namespace.
func TestRemorasPodsFitOrdinaryPolicies(t *testing.T) {
	s := shared(t)
	const lacksProbes = "object.spec.containers.exists(c, !has(c.livenessProbe) || !has(c.readinessProbe) || c.livenessProbe == c.readinessProbe)"
	for name, limits := range map[string]string{
		"a maximum":       "{type: Container, max: {cpu: 500m}}",
		"minimums":        "{type: Container, min: {cpu: 50m, memory: 64Mi}}",
		"a ratio":         "{type: Container, maxLimitRequestRatio: {cpu: 10, memory: 2}}",
		"a pod's minimum": "{type: Pod, min: {cpu: 400m, memory: 256Mi}}",
	} {
		t.Log(name)
		ns := s.Namespace("strict")
		s.Merge(&corev1.Namespace{ObjectMeta: named("", ns)}, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"baseline"}}}`)
		ranges := &corev1.LimitRange{ObjectMeta: named(ns, "limits"), Spec: corev1.LimitRangeSpec{Limits: make([]corev1.LimitRangeItem, 1)}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(limits), &ranges.Spec.Limits[0]))
		s.Make(ranges)
		shop := Deployment(ns, "shop", 1)
		pod := s.Run(shop)[0]
		unprobed := &corev1.Pod{ObjectMeta: named(ns, "probe"), Spec: *shop.Spec.Template.Spec.DeepCopy()}
		unprobed.Spec.Containers[0].LivenessProbe = nil
		s.refuse(ns, "pods", lacksProbes, unprobed)

		agent := s.Agent("fits")
		agent.Namespace = ns
		s.Offer(agent)
		s.ask(shop, "true")
		s.AwaitStatus(pod, "fits", podstatus.Loaded, "")
	}
}

func TestAPolicyAgainstExecBesideTheAgentIsNamedOnTheWaitingPod(t *testing.T) {
	s := own(t)
	const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-exec}
spec:
  matchConstraints:
    resourceRules: [{operations: [CONNECT], apiGroups: [""], apiVersions: [v1], resources: [pods/exec]}]
  validations: [{expression: %q, message: no exec on the platform}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-exec}
spec: {policyName: no-exec, validationActions: [Deny]}
`
	ns := s.Namespace("shop")
	elsewhere := fmt.Sprintf("request.namespace != %q", env.Namespace)
	s.apply(ns, fmt.Sprintf(policy, elsewhere))
	api := kubernetes.NewForConfigOrDie(s.Config).CoreV1().RESTClient()
	s.Eventually(func(c *assert.CollectT) {
		exec := api.Post().Namespace(env.Namespace).Resource("pods").Name("any").SubResource("exec")
		assert.ErrorContains(c, exec.Do(t.Context()).Error(), "no exec on the platform")
	})

	shop := Deployment(ns, "shop", 1)
	pod := s.Run(shop)[0]
	s.Offer(s.Agent("probe", ns))
	s.ask(shop, "true")
	s.AwaitStatus(pod, "probe", podstatus.Waiting, reason.AgentFilesPending.Code)
	s.Eventually(func(c *assert.CollectT) { assert.Contains(c, s.Attacher.Log(), "no exec on the platform") })
	s.Advance(t, 2*time.Minute)
	assert.Contains(t, s.AwaitStatus(pod, "probe", podstatus.Waiting, reason.AgentFilesUnavailable.Code).Message, "no exec on the platform")

	s.apply(ns, fmt.Sprintf(policy, elsewhere+` || request.userInfo.username.endsWith(":remora-attacher")`))
	s.Eventually(func(c *assert.CollectT) {
		s.Advance(t, time.Minute)
		assert.NotEmpty(c, s.Agents(pod))
	})
}
