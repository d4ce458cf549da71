package attacher

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

// loop is an attacher for a StatefulSet of three pods. It also stands in for the API server and for the pods' helpers.
// It runs in a synctest bubble, whose clock starts at now.
type loop struct {
	t        *testing.T
	attacher *attacher
	// outcome is how each attach ends. With refusePatches, no pod can be patched.
	outcome       wire.Result
	refusePatches bool
	// refusal is the error of each session.
	refusal func(pod string) error

	mu      sync.Mutex
	carrier *v1alpha1.AgentCarrier
	pods    map[string]*corev1.Pod
	events  []corev1.Event
	report  *v1alpha1.JVMReport
	// looks and reportWrites count those.
	looks, reportWrites int
	// loads holds the time after now at which each JVM got the agent.
	loads []time.Duration
}

func newLoop(t *testing.T, changes ...change) *loop {
	time.Sleep(time.Until(now))
	w := newWorld(changes...)
	w.carrier.Generation = 1
	l := &loop{t: t, carrier: &w.carrier, pods: map[string]*corev1.Pod{}, outcome: wire.Result{Outcome: wire.Loaded, Way: wire.Live, SHA256: digest}}
	a := newAttacher(Options{Namespace: "shop", Agent: agentName, Copies: []Copy{{Content: plan.Content(w.carrier.Status.Checked), tree: settings.Tree{{SHA256: digest}}}}})
	require.NoError(t, a.connect(&rest.Config{Host: "http://api.test", Transport: l}))
	l.attacher, a.runner = a, l

	a.pods.strip, a.pods.items = pack, map[string]*packedPod{}
	a.carriers.strip, a.carriers.items = stripping(stripCarrier), map[string]*v1alpha1.AgentCarrier{agentName: stripCarrier(l.carrier)}
	a.reports.strip, a.reports.items = stripping(stripReport), map[string]*v1alpha1.JVMReport{}
	a.workloads = map[string]*store[*metav1.PartialObjectMetadata]{request.KindStatefulSet: {items: map[string]*metav1.PartialObjectMetadata{
		"shop": {ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: "shop", Annotations: w.workload}},
	}}}
	for _, name := range []string{"shop-0", "shop-1", "shop-2"} {
		pod := w.cached()
		pod.Name, pod.UID = name, types.UID(name)
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: request.KindStatefulSet, Name: "shop", Controller: new(true)}}
		l.pods[name], a.pods.items[name] = pod, pack(pod)
	}
	return l
}

// runForAMinute lets the attacher work, and then stops it.
func (l *loop) runForAMinute() {
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	defer cancel()
	context.AfterFunc(ctx, l.attacher.queue.ShutDown)
	l.attacher.carrierChanged(nil, l.carrier)
	l.attacher.work(ctx)
	synctest.Wait()
}

func (l *loop) Run(ctx context.Context, session deliver.Session) (deliver.Result, error) {
	if l.refusal != nil {
		return deliver.Result{}, l.refusal(session.Pod.Name)
	}
	if session.Request.Mode == wire.Look {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.looks++
		return deliver.Result{Result: wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{JVMs: []wire.SeenJVM{{JVM: wire.JVM{Version: "21", Main: "Shop"}}}}}}, nil
	}
	if session.Request.Mode != wire.Attach {
		return deliver.Result{Result: wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Live, SHA256: digest}, Via: wire.Exec}, nil
	}
	session.OnPhase(wire.PhaseLoad)
	if ctx.Err() != nil {
		return deliver.Result{}, ctx.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	assert.NotZero(l.t, l.status(session.Pod.Name).Containers["app"].AttachTime, "the status must be stored before the attach")
	l.loads = append(l.loads, time.Since(now))
	return deliver.Result{Result: l.outcome, Via: wire.Exec}, nil
}

func (l *loop) status(pod string) podstatus.Status {
	status, _ := podstatus.Get(l.pods[pod].Annotations, agentName)
	return status
}

func (l *loop) eventReasons(about string) (reasons []string) {
	for _, event := range l.events {
		if event.InvolvedObject.Name == about {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}

func (l *loop) RoundTrip(req *http.Request) (*http.Response, error) {
	const pods, carrier = "/api/v1/namespaces/shop/pods/{name}", "/apis/remora.dev/v1alpha1/namespaces/shop/agentcarriers/" + agentName
	l.mu.Lock()
	defer l.mu.Unlock()
	var answer any
	api := http.NewServeMux()
	api.HandleFunc("GET "+pods, func(_ http.ResponseWriter, r *http.Request) { answer = l.pods[r.PathValue("name")] })
	const reports = "/apis/remora.dev/v1alpha1/namespaces/shop/jvmreports"
	api.HandleFunc("GET "+reports+"/statefulset-shop", func(w http.ResponseWriter, _ *http.Request) {
		if answer = l.report; l.report == nil {
			answer = nil
			w.WriteHeader(http.StatusNotFound)
		}
	})
	write := func(_ http.ResponseWriter, r *http.Request) {
		l.report = patched(l.t, &v1alpha1.JVMReport{}, r.Body)
		answer = l.report
		l.reportWrites++
		l.attacher.reports.put(l.report, true)
		l.attacher.reportChanged(nil, l.report)
	}
	api.HandleFunc("POST "+reports, write)
	api.HandleFunc("PUT "+reports+"/statefulset-shop", write)
	api.HandleFunc("PATCH "+pods, func(w http.ResponseWriter, r *http.Request) {
		if l.refusePatches {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		name := r.PathValue("name")
		l.pods[name] = patched(l.t, l.pods[name], r.Body)
		answer = l.pods[name]
		l.attacher.podChanged(nil, pack(l.pods[name]))
	})
	api.HandleFunc("PATCH "+carrier+"/status", func(_ http.ResponseWriter, r *http.Request) {
		before := l.carrier
		l.carrier = patched(l.t, before, r.Body)
		answer = l.carrier
		l.attacher.carriers.wrote(l.carrier)
		l.attacher.carrierChanged(before, l.carrier)
	})
	api.HandleFunc("POST /api/v1/namespaces/shop/events", func(_ http.ResponseWriter, r *http.Request) {
		l.events = append(l.events, *patched(l.t, &corev1.Event{}, r.Body))
	})
	api.HandleFunc("/", func(http.ResponseWriter, *http.Request) { l.t.Errorf("unexpected: %s %s", req.Method, req.URL) })
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	api.ServeHTTP(response, req)
	if answer != nil {
		assert.NoError(l.t, json.NewEncoder(response).Encode(answer))
	}
	return response.Result(), nil
}

func patched[T any](t *testing.T, object *T, body io.Reader) *T {
	patch, err := io.ReadAll(body)
	assert.NoError(t, err)
	text, err := json.Marshal(object)
	assert.NoError(t, err)
	text, err = jsonpatch.MergePatch(text, patch)
	assert.NoError(t, err)
	result := new(T)
	assert.NoError(t, json.Unmarshal(text, result))
	return result
}
