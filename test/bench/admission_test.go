//go:build bench

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/webhook"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/ratio"
)

// BenchmarkAdmission times both webhooks over HTTPS, with the same client, on a Deployment's pod in a namespace
// that has an agent. Remora's has its real caches, and tracing on.
func BenchmarkAdmission(b *testing.B) {
	e := env.New(b)
	provider, err := tracing.Setup(tracing.Options{Service: tracing.ServiceOperator})
	require.NoError(b, err)
	defer provider.Shutdown(b.Context())
	require.NoError(b, e.Create(b.Context(), &v1alpha1.AgentCarrier{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: "probe"},
		Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "example.com/probe:1", Args: "service=${workload.name}"}},
	}))
	e.PassCheck(b, env.Namespace, "probe")
	asking, unrelated := reviewOf(b, e, "asking", "true"), reviewOf(b, e, "unrelated", "")
	ours, calls := podWebhook(b, e)

	b.Run("annotated", func(b *testing.B) {
		compareWebhooks(b, asking, ours, serve(b, stockInjector(b, e, asking, ours.post(b, asking))))
	})
	b.Run("unrelated", func(b *testing.B) {
		require.Empty(b, ours.post(b, unrelated).Patch)
		before := calls.Load()
		compareWebhooks(b, unrelated, ours, serve(b, &admission.Webhook{Handler: admission.HandlerFunc(
			func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })}))
		b.ReportMetric(float64(calls.Load()-before), "api-calls")
	})
}

// reviewOf creates a Deployment with its ReplicaSet, and returns the AdmissionReview of one of its pods.
func reviewOf(b *testing.B, e *env.Env, name, inject string) []byte {
	text, err := os.ReadFile("testdata/pod.yaml")
	require.NoError(b, err)
	pod := &corev1.Pod{}
	require.NoError(b, yaml.UnmarshalStrict(text, pod))
	at := metav1.ObjectMeta{Namespace: env.Namespace, Name: name}
	selector := &metav1.LabelSelector{MatchLabels: pod.Labels}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	deployment := &appsv1.Deployment{ObjectMeta: at, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	replicas := &appsv1.ReplicaSet{ObjectMeta: at, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	if inject != "" {
		deployment.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: inject}
	}
	chain := []client.Object{deployment, replicas, pod}
	for i, object := range chain {
		if i > 0 {
			require.NoError(b, controllerutil.SetControllerReference(chain[i-1], object, e.Scheme()))
		}
		require.NoError(b, e.Create(b.Context(), object))
	}
	pod.APIVersion, pod.Kind, pod.Name, pod.Status = "v1", "Pod", "", corev1.PodStatus{}
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Namespace: env.Namespace, Operation: admissionv1.Create,
			Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		},
	}
	review.Request.Object.Object = pod
	body, err := json.Marshal(review)
	require.NoError(b, err)
	return body
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// podWebhook serves Remora's webhook, and counts its requests to the API server.
func podWebhook(b *testing.B, e *env.Env) (server, *atomic.Int64) {
	calls := &atomic.Int64{}
	config := rest.CopyConfig(e.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { calls.Add(1); return next.RoundTrip(r) })
	})
	httpClient, err := rest.HTTPClientFor(config)
	require.NoError(b, err)
	caches, err := kube.NewCache(nil, env.Namespace, nil, nil, &kube.Access{})(config, cache.Options{Scheme: e.Scheme(), HTTPClient: httpClient})
	require.NoError(b, err)
	go func() { _ = caches.Start(b.Context()) }()
	require.True(b, caches.WaitForCacheSync(b.Context()))
	live, err := env.NewClient(config)
	require.NoError(b, err)
	preflight := webhook.NewPreflight(webhook.DryRun{Core: kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient()})
	options := func(context.Context) patch.Options { return patch.Options{Image: "example.com/remora:1"} }
	return serve(b, &webhook.Pods{Cache: caches, Live: live, Preflight: preflight, Options: options}), calls
}

// stockInjector makes Remora's change in the usual way, and has nothing to look up or decide.
func stockInjector(b *testing.B, e *env.Env, body []byte, answer *admissionv1.AdmissionResponse) http.Handler {
	var review admissionv1.AdmissionReview
	var operations []patch.Operation
	require.NoError(b, json.Unmarshal(body, &review))
	require.NoError(b, json.Unmarshal(answer.Patch, &operations))
	patched, err := patch.Apply(review.Request.Object.Raw, operations)
	require.NoError(b, err)
	var want corev1.Pod
	require.NoError(b, json.Unmarshal(patched, &want))
	require.True(b, patch.Injected(&want))

	decoder := admission.NewDecoder(e.Scheme())
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		var pod corev1.Pod
		if err := decoder.Decode(req, &pod); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		pod.Annotations, pod.Spec.Volumes, pod.Spec.InitContainers = want.Annotations, want.Spec.Volumes, want.Spec.InitContainers
		pod.Spec.Containers[0].Env, pod.Spec.Containers[0].VolumeMounts = want.Spec.Containers[0].Env, want.Spec.Containers[0].VolumeMounts
		changed, err := json.Marshal(&pod)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, changed)
	})}
}

type server struct{ *httptest.Server }

func serve(b *testing.B, handler http.Handler) server {
	s := httptest.NewTLSServer(handler)
	b.Cleanup(s.Close)
	return server{s}
}

func (s server) send(b *testing.B, body []byte, into io.Writer) {
	response, err := s.Client().Post(s.URL, "application/json", bytes.NewReader(body))
	if err == nil {
		_, err = io.Copy(into, response.Body)
		_ = response.Body.Close()
	}
	if err != nil || response.StatusCode != http.StatusOK {
		b.Fatal("the webhook failed: ", response, err)
	}
}

func (s server) post(b *testing.B, body []byte) *admissionv1.AdmissionResponse {
	var answer bytes.Buffer
	s.send(b, body, &answer)
	var review admissionv1.AdmissionReview
	require.NoError(b, json.Unmarshal(answer.Bytes(), &review))
	require.True(b, review.Response.Allowed)
	return review.Response
}

// compareWebhooks runs each side in rounds of its own, so that it pays for its own garbage.
func compareWebhooks(b *testing.B, body []byte, ours, peer server) {
	const rounds, requests = 15, 1000
	peer.post(b, body)
	tails := map[server][]float64{}
	median := func(s server) func() float64 {
		return func() float64 {
			times := make([]float64, requests)
			for i := range times {
				start := time.Now()
				s.send(b, body, io.Discard)
				times[i] = float64(time.Since(start).Nanoseconds()) / 1000
			}
			slices.Sort(times)
			tails[s] = append(tails[s], times[requests*99/100])
			return times[requests/2]
		}
	}
	ratio.Compare(b, "p50-", "µs", rounds, median(ours), median(peer))
	ratio.Report(b, "p99-", "µs", tails[ours], tails[peer])
}
