package rollout

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
)

// scene is a Deployment's pod that a rule has given revision r1 of a start-only agent.
type scene struct {
	pod      *corev1.Pod
	workload request.Source
	carrier  v1alpha1.AgentCarrier
	status   podstatus.Status
	jvm      v1alpha1.Presence
}

func observe(change func(*scene)) Workload {
	s := &scene{
		pod:      &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "cart-1"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}},
		workload: request.Source{APIVersion: "apps/v1", Kind: request.KindDeployment, Name: "cart", UID: "cart", Annotations: map[string]string{}},
		carrier: v1alpha1.AgentCarrier{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
			Spec: v1alpha1.AgentCarrierSpec{
				Agent: v1alpha1.Agent{Image: "probe:1", Live: new(false)}, Revision: v1alpha1.Revision{Name: "r1"}, Rules: []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}}},
			},
			Status: v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{SHA256: "1", Revision: v1alpha1.Revision{Name: "r1"}}},
		},
		jvm: v1alpha1.JVMPresent,
	}
	s.status = podstatus.Status{State: podstatus.Loaded, SHA256: "1", Got: plan.Offers{}.Got(&s.carrier, request.Request{})}
	change(s)
	s.pod.Annotations = map[string]string{podstatus.Key("probe"): s.status.String()}
	report := look.New("shop", s.workload)
	look.Put(&report.Status, v1alpha1.ContainerReport{Name: "app", Agent: "probe", Inputs: look.Inputs(s.pod, "app"), JVM: s.jvm})
	observer := Observer{Agent: "probe", Carriers: []v1alpha1.AgentCarrier{s.carrier}}
	observer.Add(s.pod, request.Chain{request.SourceOf(request.KindPod, s.pod), s.workload}, report)
	return observer.Workloads()[0]
}

func revised(s *scene) {
	s.carrier.Spec.Revision.Name, s.carrier.Status.Checked.Revision.Name = "r2", "r2"
}

func lacking(jvm v1alpha1.Presence) func(*scene) {
	return func(s *scene) { s.status, s.jvm = podstatus.Status{State: podstatus.NeedsRestart}, jvm }
}

func TestWhatNeedsARestart(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		need   Need
		futile string
	}{
		"a current pod":                  {change: func(*scene) {}},
		"a start-only agent":             {change: lacking(v1alpha1.JVMPresent), need: NeedsAgent},
		"before a look":                  {change: lacking(""), need: NeedsAgent, futile: "no JVM has been seen"},
		"where a look cannot tell":       {change: lacking(v1alpha1.JVMUnknown), need: NeedsAgent, futile: "no JVM has been seen"},
		"with no JVM":                    {change: lacking(v1alpha1.JVMNone), need: NeedsAgent, futile: "NoJVM"},
		"a revision with another effect": {change: func(s *scene) { revised(s); s.carrier.Spec.Agent.Args = "debug" }, need: NeedsRevision},
		"a revision with the same":       {change: revised},
		"a newer Remora's preset":        {change: func(s *scene) { s.carrier.Spec.Agent.Args, s.carrier.Status.Checked.SHA256 = "debug", "2" }},
		"no recorded revision":           {change: func(s *scene) { revised(s); s.carrier.Spec.Agent.Args, s.status.Got = "debug", podstatus.Got{} }},
		"a workload's own property":      {change: func(s *scene) { s.workload.Annotations[v1alpha1.AnnotationProperties] = "a=b" }},
		"a removed rule":                 {change: func(s *scene) { s.carrier.Spec.Rules = nil }, need: NeedsRemoval},
		"a mistyped name": {change: func(s *scene) {
			s.carrier.Spec.Rules, s.workload.Annotations[v1alpha1.AnnotationInjectAgent] = nil, "porbe"
		}},
		"an image that is gone": {
			change: func(s *scene) { lacking(v1alpha1.JVMPresent)(s); s.carrier.Status.Checked.Unavailable = "gone" }, need: NeedsAgent, futile: "gone",
		},
		"attach-mode live": {
			change: func(s *scene) { lacking(v1alpha1.JVMPresent)(s); s.carrier.Spec.Rules[0].AttachMode = "live" }, need: NeedsAgent, futile: "attach-mode is live",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := observe(test.change).Pods[0]
			assert.Equal(t, test.need, pod.Need)
			assert.Equal(t, test.futile == "", pod.Futile == "", pod.Futile)
			assert.Contains(t, pod.Futile, test.futile)
		})
	}
}

func TestWhatIsPassedOver(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, restart, want string }{
		{"apps/v1", "Deployment", "auto", ""},
		{"argoproj.io/v1alpha1", "Rollout", "auto", ""},
		{"apps/v1", "Deployment", "never", "never"},
		{"apps/v1", "Deployment", "nevre", "never"},
		{"apps/v1", "StatefulSet", "auto", "allow"},
		{"apps/v1", "StatefulSet", "allow", ""},
		{"apps/v1", "DaemonSet", "auto", "allow"},
		{"rollouts.kruise.io/v1beta1", "Rollout", "auto", "allow"},
		{"core.strimzi.io/v1beta2", "StrimziPodSet", "allow", ""},
		{"batch/v1", "Job", "allow", "no one would replace"},
	} {
		exempt := observe(func(s *scene) {
			s.workload.APIVersion, s.workload.Kind, s.workload.Annotations[v1alpha1.AnnotationRestart] = test.apiVersion, test.kind, test.restart
		}).Exempt
		assert.Equal(t, test.want == "", exempt == "", "%v", test)
		assert.Contains(t, exempt, test.want)
	}
}

func TestReplicasMustBeCurrent(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"controller-revision-hash": "a"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "mirror.example.com/cart:1"}}},
	}
	const two = `"spec":{"replicas":2,"template":{"spec":{"containers":[{"name":"app","image":"cart:1"}]}}},`
	for fields, want := range map[string]string{
		`"kind":"Deployment",` + two + `"status":{"observedGeneration":3,"updatedReplicas":2}`:                                                             "",
		`"kind":"Deployment",` + two + `"status":{"observedGeneration":2,"updatedReplicas":2}`:                                                             "has not seen",
		`"kind":"Deployment",` + two + `"status":{"observedGeneration":3,"updatedReplicas":1}`:                                                             "1 of 2 pods on its current template",
		`"kind":"Deployment","spec":{"replicas":3},"status":{"observedGeneration":3,"updatedReplicas":3}`:                                                  "has 2 pods, and wants 3",
		`"kind":"Rollout",` + two + `"status":{"observedGeneration":"3","updatedReplicas":2}`:                                                              "",
		`"kind":"StatefulSet",` + two + `"status":{"observedGeneration":3,"updateRevision":"a","currentRevision":"stale"}`:                                 "",
		`"kind":"StatefulSet",` + two + `"status":{"observedGeneration":3,"updateRevision":"b","updatedReplicas":2}`:                                       "0 of 2",
		`"kind":"DaemonSet","status":{"observedGeneration":3,"desiredNumberScheduled":2,"updatedNumberScheduled":2}`:                                       "",
		`"kind":"ReplicaSet",` + two + `"status":{"observedGeneration":3}`:                                                                                 "",
		`"kind":"ReplicaSet","spec":{"replicas":2,"template":{"spec":{"containers":[{"name":"app","image":"cart:2"}]}}},"status":{"observedGeneration":3}`: "0 of 2",
	} {
		var controller Controller
		require.NoError(t, json.Unmarshal([]byte(`{"metadata":{"generation":3},`+fields+`}`), &controller))
		var w Workload
		w.Count(&controller, []*corev1.Pod{pod, pod}, request.ConsentAuto)
		assert.Equal(t, want == "", w.Obstacle == "", fields)
		assert.Contains(t, w.Obstacle, want)
		assert.Empty(t, w.Exempt)
	}
	var single Workload
	single.Count(&Controller{}, []*corev1.Pod{pod}, request.ConsentAuto)
	assert.Contains(t, single.Exempt, "a single replica")
}
