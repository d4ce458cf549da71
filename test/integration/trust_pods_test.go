package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/test/env"
)

func onlyIn(namespace string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
}

var podCreation = admissionv1.RuleWithOperations{
	Operations: []admissionv1.OperationType{admissionv1.Create},
	Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
}

// requirePolicy has the API server refuse the pods of a namespace that fail a rule, as this one does.
func requirePolicy(t *testing.T, rule string, failing *corev1.Pod) *admissionv1.ValidatingAdmissionPolicy {
	t.Helper()
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named("", failing.Namespace), Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{NamespaceSelector: onlyIn(failing.Namespace), ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: podCreation}}},
		Validations:      []admissionv1.Validation{{Expression: rule, Message: "house rules"}},
	}}
	create(t, shared, policy, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", policy.Name), Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
	awaitVerdict(t, shared, failing, "house rules")
	return policy
}

func TestTrustALaterPolicyBlocksNoPod(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	failing := newPod(namespace, nil)
	failing.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "init"}}
	policy := requirePolicy(t, "!has(object.spec.initContainers)", failing)

	user := newTenant(t, namespace, "pods replicasets/finalizers")
	replica, bare := owned(t, newDeployment(namespace, asks), replicaSet(namespace, "cart-1")), newPod(namespace, asks)
	for _, pod := range []*corev1.Pod{replica.DeepCopy(), replica.DeepCopy(), bare} {
		require.NoError(t, user.Create(t.Context(), pod))
		assert.False(t, patch.Injected(pod))
	}
	for _, name := range []string{"cart", bare.Name} {
		assert.Contains(t, awaitEvent(t, shared, namespace, name, "InjectionRefused"), "house rules")
	}
	awaitAtRest(t, shared, namespace)
	assert.Len(t, eventsIn(t, namespace), 2)

	require.NoError(t, shared.Delete(t.Context(), policy))
	awaitInjected(t, shared, replica, true)
}

func TestTrustAPolicyAgainstTheOperatorCostsNoAgent(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	user, pod := newTenant(t, namespace, "pods"), newPod(namespace, asks)
	requirePolicy(t, "request.userInfo.username == '"+user.name+"'", newPod(namespace, nil))
	require.NoError(t, user.Create(t.Context(), pod))
	assert.True(t, patch.Injected(pod))
}

// A later webhook lowers the app's request, as a vertical autoscaler does, and leaves those of Remora's containers.
func TestTrustAQuotaBlocksNoPod(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	addWebhook(t, "z-autoscaler", namespace, func(*corev1.Pod) []jsonpatch.Operation {
		return []jsonpatch.Operation{jsonpatch.NewOperation("add", "/spec/containers/0/resources", map[string]any{"requests": map[string]any{"cpu": "100m"}})}
	})
	quota := &corev1.ResourceQuota{ObjectMeta: named(namespace, "cpu"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"requests.cpu": resource.MustParse("1")}}}
	create(t, shared, quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{"requests.cpu": resource.MustParse("0")}}
	require.NoError(t, shared.Status().Update(t.Context(), quota))
	pod := newPod(namespace, nil)
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("2")}
	overQuota := pod.DeepCopy()
	overQuota.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "init", Resources: pod.Spec.Containers[0].Resources}}
	awaitVerdict(t, shared, overQuota, "exceeded quota")
	awaitVerdict(t, shared, pod, "")

	pod.Annotations = asks
	require.NoError(t, newTenant(t, namespace, "pods").Create(t.Context(), pod))
	// The first call leaves the pod alone. The API server calls again after the other webhook, and by then the change fits.
	require.Len(t, pod.Spec.InitContainers, 3)
	assert.Equal(t, "10m", pod.Spec.InitContainers[0].Resources.Requests.Cpu().String())
}

func TestTrustFullAnnotationsBlockNoPod(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	pod := newPod(namespace, asks)
	pod.Annotations["note"] = strings.Repeat("x", 256<<10-50)
	require.NoError(t, newTenant(t, namespace, "pods").Create(t.Context(), pod))
	assert.False(t, patch.Injected(pod))
	assert.Contains(t, awaitEvent(t, shared, namespace, pod.Name, "AnnotationsFull"), "255 of the 256 KiB")
}

func TestTrustAddedContainersFollowTheAppsSeccompProfile(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	for _, profile := range []*corev1.SeccompProfile{nil, {Type: corev1.SeccompProfileTypeLocalhost, LocalhostProfile: new("app.json")}} {
		pod := newPod(namespace, asks)
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{SeccompProfile: profile}
		create(t, shared, pod)
		require.Len(t, pod.Spec.InitContainers, 3)
		for _, added := range pod.Spec.InitContainers {
			assert.Equal(t, profile, added.SecurityContext.SeccompProfile)
		}
	}
}

func TestTrustTheImageCheckIsRepeated(t *testing.T) {
	t.Parallel()
	const pinned = "example.com/probe:1@sha256:0000000000000000000000000000000000000000000000000000000000000000"
	namespace := readyNamespace(t, shared)
	carrier := carrierIn(namespace)
	awaitExists(t, shared, carrier)
	before := carrier.DeepCopy()
	carrier.Status.Checked.Pinned, carrier.Status.Checked.Time = pinned, metav1.NewTime(time.Now().Add(-time.Hour))
	require.NoError(t, shared.Status().Patch(t.Context(), carrier, client.MergeFrom(before)))

	var pods corev1.PodList
	// report stands in for the kubelet.
	report := func(state corev1.ContainerState) {
		env.Eventually(t, func(c *assert.CollectT) {
			require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace)))
			require.Len(c, pods.Items, 1)
			check := &pods.Items[0]
			require.Equal(c, pinned, check.Spec.Containers[0].Image)
			require.Equal(c, corev1.PullAlways, check.Spec.Containers[0].ImagePullPolicy, "the node's cache would hide the loss")
			check.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", Image: pinned, State: state}}
			require.NoError(c, shared.Status().Update(t.Context(), check))
		})
	}
	report(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}})
	awaitCondition(t, shared, carrier, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	awaitInjected(t, shared, newPod(namespace, asks), true)

	report(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "manifest unknown"}})
	assert.Contains(t, awaitCondition(t, shared, newAgent(namespace), v1alpha1.ConditionReady, "ImageUnavailable"), "manifest unknown")
	awaitInjected(t, shared, newPod(namespace, asks), false)

	report(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"sha256":"0123","tree":"4567"}`}})
	awaitCondition(t, shared, newAgent(namespace), v1alpha1.ConditionReady, v1alpha1.ConditionReady)
	awaitInjected(t, shared, newPod(namespace, asks), true)
	awaitGone(t, shared, &pods.Items[0])
}
