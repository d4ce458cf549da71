package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	restfake "k8s.io/client-go/rest/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/operator/kube"
)

// podsFixture is the pod webhook of a namespace shop that has the agent probe.
type podsFixture struct {
	Pods

	// cacheErr fails every list. A dry run is refused if its pod contains refused.
	cacheErr error
	refused  string
	dryRuns  int
}

func newPodsFixture(t *testing.T) *podsFixture {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	f := &podsFixture{refused: "no pod has this"}
	cache := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&v1alpha1.AgentCarrier{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
		Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1"}},
		Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{Pinned: "probe:1", Path: "/agent.jar", VariableFile: &v1alpha1.VariableFileCheck{Usable: true}}},
	}).WithInterceptorFuncs(interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		return errors.Join(f.cacheErr, c.List(ctx, list, options...))
	}}).Build()
	core := &restfake.RESTClient{NegotiatedSerializer: clientgoscheme.Codecs.WithoutConversion(), Client: restfake.CreateHTTPClient(func(r *http.Request) (*http.Response, error) {
		f.dryRuns++
		pod, err := io.ReadAll(r.Body)
		if bytes.Contains(pod, []byte(f.refused)) {
			return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, err
		}
		return &http.Response{StatusCode: http.StatusCreated, Body: http.NoBody}, err
	})}
	f.Pods = Pods{Cache: cache, Live: cache, Operator: "remora", Options: func(context.Context) patch.Options { return patch.Options{Image: "remora:1"} }, Preflight: NewPreflight(DryRun{Core: core})}
	return f
}

func creation(t *testing.T, annotation, value string) *admissionv1.AdmissionRequest {
	pod, err := json.Marshal(corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "cart", Annotations: map[string]string{annotation: value}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "cart:1"}}},
	})
	require.NoError(t, err)
	return &admissionv1.AdmissionRequest{UID: "1", Namespace: "shop", Operation: admissionv1.Create, Object: runtime.RawExtension{Raw: pod}}
}

// call also checks that the pod is admitted.
func (f *podsFixture) call(t *testing.T, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: request})
	require.NoError(t, err)
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, PodsPath, bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &review))
	require.True(t, review.Response.Allowed)
	require.Equal(t, request.UID, review.Response.UID)
	return review.Response
}

func TestEveryPodIsAdmitted(t *testing.T) {
	type request = admissionv1.AdmissionRequest
	for name, test := range map[string]struct {
		agent   string
		change  func(*podsFixture, *request)
		patched bool
		warning string
	}{
		"asks for the agent":         {agent: "probe", patched: true},
		"opts out":                   {agent: "false"},
		"asks for another":           {agent: "other", warning: `"other"`},
		"an update":                  {agent: "probe", change: func(_ *podsFixture, r *request) { r.Operation = admissionv1.Update }},
		"an unwatched namespace":     {agent: "probe", change: func(f *podsFixture, _ *request) { f.Watched = kube.Watched{"ops"} }},
		"the operator's own dry run": {agent: "probe", change: func(_ *podsFixture, r *request) { r.DryRun, r.UserInfo.Username = new(true), "remora" }},
		"the operator's trial": {agent: "probe", patched: true, change: func(_ *podsFixture, r *request) {
			r.DryRun, r.UserInfo.Username = new(true), "remora"
			r.Object.Raw = bytes.Replace(r.Object.Raw, []byte(`"annotations":{`), []byte(`"annotations":{"`+trialAnnotation+`":"{}",`), 1)
		}},
		"a broken cache":           {agent: "probe", change: func(f *podsFixture, _ *request) { f.cacheErr = errors.New("not synced") }, warning: "not synced"},
		"refused with our changes": {agent: "probe", change: func(f *podsFixture, _ *request) { f.refused = trialAnnotation }, warning: "would be refused"},
		"refused in any case":      {agent: "probe", change: func(f *podsFixture, _ *request) { f.refused = "cart:1" }, patched: true},
	} {
		t.Run(name, func(t *testing.T) {
			f, request := newPodsFixture(t), creation(t, v1alpha1.AnnotationInjectAgent, test.agent)
			if test.change != nil {
				test.change(f, request)
			}
			response := f.call(t, request)
			assert.Equal(t, test.patched, response.Patch != nil)
			assert.Equal(t, test.warning == "", response.Warnings == nil, response.Warnings)
			assert.Contains(t, strings.Join(response.Warnings, ""), test.warning)
		})
	}
}

func TestAPassedDryRunIsRememberedAndARefusalIsNot(t *testing.T) {
	f, request := newPodsFixture(t), creation(t, v1alpha1.AnnotationInjectAgent, "probe")
	f.refused = trialAnnotation
	require.Nil(t, f.call(t, request).Patch)

	f.refused, f.dryRuns = "no pod has this", 0
	for range 3 {
		assert.NotNil(t, f.call(t, request).Patch)
	}
	assert.Equal(t, 1, f.dryRuns)
}

func TestOnlyADryRunGetsTheProbesAnswer(t *testing.T) {
	f, request := newPodsFixture(t), creation(t, ProbeAnnotation, "true")
	assert.Empty(t, f.call(t, request).Warnings)
	request.DryRun = new(true)
	assert.Equal(t, []string{ProbeAnswer}, f.call(t, request).Warnings)
}

func TestABodyThatIsNoReviewIsABadRequest(t *testing.T) {
	for _, body := range []string{"", "{}", `{"request": {"uid": "` + strings.Repeat("x", maxReviewBytes) + `"}}`} {
		recorder := httptest.NewRecorder()
		newPodsFixture(t).ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, PodsPath, strings.NewReader(body)))
		assert.Equal(t, http.StatusBadRequest, recorder.Code)
	}
}
