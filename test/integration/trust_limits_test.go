package integration

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/operator/webhook"
	"remora.dev/remora/test/env"
)

func TestTrustAnnotationsPastALimitGiveOneEvent(t *testing.T) {
	t.Parallel()
	var names []string
	unknown := map[string]string{}
	for i := range 50_000 {
		names = append(names, fmt.Sprintf("%x", i))
		unknown[fmt.Sprint("remora.dev/key-", i%3000)] = ""
	}
	for _, test := range []struct {
		name, reason, want string
		annotations        map[string]string
	}{
		{"agents", "BadAnnotation", "limit of 4 KiB", map[string]string{v1alpha1.AnnotationInjectAgent: strings.Join(names, ",")}},
		{"containers", "BadAnnotation", "limit of 4 KiB", map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationContainers: strings.Join(names, ",")}},
		{"trust", "BadAnnotation", "limit is 16", map[string]string{v1alpha1.AnnotationTrustAgents: strings.Join(names[:500], ",")}},
		{"keys", "UnknownAnnotation", "and 2997 more", unknown},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			namespace := readyNamespace(t, shared)
			user, set, pod := newTenant(t, namespace, "replicasets replicasets/finalizers pods"), replicaSet(namespace, "cart"), newPod(namespace, nil)
			set.Annotations = test.annotations
			require.NoError(t, user.Create(t.Context(), set))
			require.NoError(t, controllerutil.SetControllerReference(set, pod, shared.Scheme()))
			for range 3 {
				replica := pod.DeepCopy()
				require.NoError(t, user.Create(t.Context(), replica))
				assert.False(t, patch.Injected(replica))
			}
			assert.Contains(t, awaitEvent(t, shared, namespace, "cart", test.reason), test.want)
			awaitAtRest(t, shared, namespace)
			assert.Len(t, eventsIn(t, namespace), 1)
		})
	}
}

func TestTrustAnObjectThatKeepsChangingRunsOutOfEvents(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	user, deployment := newTenant(t, namespace, "deployments"), newDeployment(namespace, nil)
	require.NoError(t, user.Create(t.Context(), deployment))
	for round := range 20 {
		var names []string
		for i := range 16 {
			names = append(names, fmt.Sprint("a", round, "-", i))
		}
		change := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationInjectAgent, strings.Join(names, ","))
		require.NoError(t, user.Patch(t.Context(), deployment, client.RawPatch(types.MergePatchType, change)))
		env.Eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, len(eventsIn(t, namespace)), min(16*(round+1), 25)) })
	}
	awaitAtRest(t, shared, namespace)
	assert.LessOrEqual(t, len(eventsIn(t, namespace)), 25+int(env.Patience.Minutes()))
}

func TestTrustACallerOfTheWebhookGetsNoEventWritten(t *testing.T) {
	t.Parallel()
	const text = "call-555-0100"
	namespace := readyNamespace(t, shared)
	pod := owned(t, newDeployment(namespace, asks), replicaSet(namespace, "cart-1"))
	pod.Annotations = map[string]string{v1alpha1.AnnotationContainers: text}
	review := admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{UID: "1", Namespace: namespace, Operation: admissionv1.Create}}
	review.Request.Object.Object = pod
	body, err := json.Marshal(review)
	require.NoError(t, err)

	secret, trust := &corev1.Secret{ObjectMeta: named(env.Namespace, "remora-webhook-cert")}, &tls.Config{RootCAs: x509.NewCertPool()}
	awaitExists(t, shared, secret)
	require.True(t, trust.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"]))
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	response, err := stranger.Post(sharedOperator.WebhookURL+webhook.PodsPath, "application/json", bytes.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // It is only read.
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Contains(t, string(answer), text, "the request was understood, and refused")

	pod.Annotations[v1alpha1.AnnotationContainers] = "real"
	create(t, shared, pod)
	assert.Contains(t, awaitEvent(t, shared, namespace, "cart", "UnknownContainer"), `"real"`)
	awaitAtRest(t, shared, namespace)
	assert.NotContains(t, fmt.Sprint(eventsIn(t, namespace))+sharedOperator.Log(), text)
}
