package integration

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/test/env"
)

const mirror = "mirror.example.com/"

// addWebhook has the API server call mutate once for each new pod of a namespace. Webhooks are called in the order of their names.
func addWebhook(t *testing.T, name, namespace string, mutate func(*corev1.Pod) []jsonpatch.Operation) {
	t.Helper()
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		assert.NoError(t, json.Unmarshal(request.Object.Raw, &pod))
		return admission.Patched("", mutate(&pod)...)
	})})
	t.Cleanup(server.Close)
	create(t, shared, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("", name+"-"+namespace), Webhooks: []admissionv1.MutatingWebhook{{
		Name: name + ".example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig:      admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		NamespaceSelector: onlyIn(namespace), Rules: []admissionv1.RuleWithOperations{podCreation},
	}}})
}

// rewriteImages adds a webhook that gives each image a new name, and waits until it is called.
func rewriteImages(t *testing.T, name, namespace string, rename func(image string) string) {
	t.Helper()
	addWebhook(t, name, namespace, func(pod *corev1.Pod) (changes []jsonpatch.Operation) {
		for list, containers := range map[string][]corev1.Container{"containers": pod.Spec.Containers, "initContainers": pod.Spec.InitContainers} {
			for i, container := range containers {
				changes = append(changes, jsonpatch.NewOperation("replace", fmt.Sprintf("/spec/%s/%d/image", list, i), rename(container.Image)))
			}
		}
		return changes
	})
	env.Eventually(t, func(c *assert.CollectT) {
		pod := newPod(namespace, nil)
		require.NoError(c, shared.Create(t.Context(), pod, client.DryRunAll))
		assert.True(c, strings.HasPrefix(pod.Spec.Containers[0].Image, mirror))
	})
}

func toMirror(image string) string { return mirror + strings.TrimPrefix(image, mirror) }

// requireMirror has a policy refuse the pods that have an init container from anywhere else.
func requireMirror(t *testing.T, namespace string) {
	t.Helper()
	failing := newPod(namespace, nil)
	failing.Labels = map[string]string{"fails": "true"}
	requirePolicy(t, "(!has(object.metadata.labels) || !('fails' in object.metadata.labels)) && "+
		"(!has(object.spec.initContainers) || object.spec.initContainers.all(c, c.image.startsWith('"+mirror+"')))", failing)
}

// runCheck creates an agent, and stands in for the kubelet that runs its check.
func runCheck(t *testing.T, namespace string) {
	t.Helper()
	agent := newAgent(namespace)
	create(t, shared, agent)
	env.Eventually(t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, shared.List(t.Context(), &pods, client.InNamespace(namespace)))
		require.Len(c, pods.Items, 1)
		done := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"sha256":"0123","fromFile":"yes"}`}}
		pods.Items[0].Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: patch.InstallContainer, State: done}}
		pods.Items[0].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: done}}
		require.NoError(c, shared.Status().Update(t.Context(), &pods.Items[0]))
	})
	awaitCondition(t, shared, agent, v1alpha1.ConditionReady, v1alpha1.ConditionReady)
}

func TestTrustAnEarlierWebhookAndItsPolicyBlockNoPod(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	rewriteImages(t, "a-mirror", namespace, toMirror)
	requireMirror(t, namespace)
	pod := newPod(namespace, asks)
	require.NoError(t, newTenant(t, namespace, "pods").Create(t.Context(), pod))
	assert.False(t, patch.Injected(pod), "the check ran before there was a mirror")
	assert.Contains(t, awaitEvent(t, shared, namespace, pod.Name, "InjectionRefused"), "house rules")
}

func TestInitContainersGetTheImagesThatTheCheckPulled(t *testing.T) {
	t.Parallel()
	for name, rename := range map[string]func(string) string{
		"a-mirror": toMirror,
		// This one runs after Remora's, and would spoil a name that it has given itself.
		"z-prefix": func(image string) string { return mirror + image },
	} {
		namespace := shared.NewNamespace(t, "shop")
		rewriteImages(t, name, namespace, rename)
		requireMirror(t, namespace)
		runCheck(t, namespace)
		awaitInjected(t, shared, newPod(namespace, asks), true)
		pod := newPod(namespace, asks)
		require.NoError(t, newTenant(t, namespace, "pods").Create(t.Context(), pod))
		assert.True(t, slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Image == mirror+"example.com/probe:1" }), name)
	}
}
