package patch

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// askingPod has an init container and a JVM option of its own. Annotations are names and values in turn.
func askingPod(annotations ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Annotations: map[string]string{v1alpha1.AnnotationInjectAgent: "probe"}},
		Spec: corev1.PodSpec{
			InitContainers: []corev1.Container{{Name: "migrate"}},
			Containers:     []corev1.Container{{Name: "app", Env: []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: "-Xmx1g"}}}},
		},
	}
	for i := 0; i < len(annotations); i += 2 {
		pod.Annotations[annotations[i]] = annotations[i+1]
	}
	return pod
}

func inject(t *testing.T, pod *corev1.Pod, changes ...func(*v1alpha1.AgentCarrier)) (*Patch, *reason.Problem) {
	t.Helper()
	carrier := v1alpha1.AgentCarrier{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"},
		Spec:       v1alpha1.AgentCarrierSpec{Agent: v1alpha1.Agent{Image: "probe:1"}},
		Status:     v1alpha1.AgentCarrierStatus{Checked: &v1alpha1.CheckedCarrier{Pinned: "probe:1@sha256:1", Path: "/agent.jar", SHA256: "2", Size: 1 << 20}},
	}
	for _, change := range changes {
		change(&carrier)
	}
	planned := plan.Make(pod, look.FactsOf(pod), request.Chain{request.SourceOf(request.KindPod, pod)}, []v1alpha1.AgentCarrier{carrier}, nil)
	require.Empty(t, planned.Refusals)
	p := New(pod)
	return p, p.Inject(planned, nil, Options{Image: "remora:1", Preview: true})
}

func applied(t *testing.T, p *Patch) *corev1.Pod {
	t.Helper()
	text, err := json.Marshal(p.pod)
	require.NoError(t, err)
	text, err = Apply(text, p.Operations)
	require.NoError(t, err)
	var pod corev1.Pod
	require.NoError(t, json.Unmarshal(text, &pod))
	return &pod
}

func injected(t *testing.T, pod *corev1.Pod, changes ...func(*v1alpha1.AgentCarrier)) *corev1.Pod {
	t.Helper()
	p, problem := inject(t, pod, changes...)
	require.Nil(t, problem)
	return applied(t, p)
}

func TestInjectKeepsWhatThePodHasAndIsDoneOnce(t *testing.T) {
	pod := injected(t, askingPod())

	var containers []string
	for _, container := range pod.Spec.InitContainers {
		containers = append(containers, container.Name+" "+container.Image)
	}
	assert.Equal(t, []string{"migrate ", "remora-install remora:1", "remora-copy-probe probe:1@sha256:1", "remora-look-app "}, containers)
	assert.Equal(t, []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: "-Xmx1g " + settings.JavaOption("app")}}, pod.Spec.Containers[0].Env)
	status, _ := podstatus.Get(pod.Annotations, "probe")
	assert.Equal(t, podstatus.Injected, status.State)
	assert.Equal(t, pod, injected(t, pod))
}

func TestAttachModesAtStart(t *testing.T) {
	live := askingPod(v1alpha1.AnnotationAttachMode, "live")
	assert.Equal(t, live, injected(t, live))

	mounted := injected(t, askingPod(v1alpha1.AnnotationAttachMode, "mount"))
	assert.Equal(t, askingPod().Spec.Containers[0].Env, mounted.Spec.Containers[0].Env)
	assert.Equal(t, []corev1.VolumeMount{sharedMount}, mounted.Spec.Containers[0].VolumeMounts)
}

func TestAMissingSecretBlocksNoPod(t *testing.T) {
	volumes := injected(t, askingPod(v1alpha1.AnnotationInjectTLSCert, "true")).Spec.Volumes
	require.Len(t, volumes, 3)
	assert.True(t, *volumes[2].Projected.Sources[0].Secret.Optional)
}

func TestTheKubeletExpandsNothingInTheSettings(t *testing.T) {
	env := injected(t, askingPod(v1alpha1.AnnotationProperties, "a=$(POD_IP)$$")).Spec.InitContainers[1].Env
	text := env[len(env)-1].Value
	assert.NotContains(t, text, "$")
	var all settings.Pod
	require.NoError(t, json.Unmarshal([]byte(text), &all))
	assert.Equal(t, "$(POD_IP)$$", all.Containers["app"][0].Properties["a"])
}

func TestARefusedPodIsUnchanged(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*corev1.PodSpec)
		want   reason.Reason
	}{
		"our volume's name":    {func(s *corev1.PodSpec) { s.Volumes = []corev1.Volume{{Name: VolumeName}} }, reason.NameClash},
		"our container's name": {func(s *corev1.PodSpec) { s.InitContainers[0].Name = "remora-copy-probe" }, reason.NameClash},
		"a mount below ours":   {func(s *corev1.PodSpec) { s.Containers[0].VolumeMounts = []corev1.VolumeMount{{MountPath: "/remora/x"}} }, reason.NameClash},
		"too little storage": {func(s *corev1.PodSpec) {
			s.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("9Mi")}
		}, reason.StorageLimit},
	} {
		pod := askingPod()
		test.change(&pod.Spec)
		p, problem := inject(t, pod)
		assert.True(t, test.want.Is(problem), "%s: %v", name, problem)
		assert.Empty(t, p.Operations, name)
	}
}

func TestAStatusMustFitThePodsAnnotations(t *testing.T) {
	p, problem := inject(t, askingPod("note", strings.Repeat("x", 253<<10)))
	require.Nil(t, problem)
	assert.True(t, reason.AnnotationsFull.Is(p.Fits()))
}

func TestTrustFilesAreMountedOnce(t *testing.T) {
	agent, p := &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, New(askingPod())
	require.Nil(t, p.Trust(agent, []string{"app"}))
	pod := applied(t, p)
	assert.Equal(t, ServerDir+"probe", pod.Spec.Containers[0].VolumeMounts[0].MountPath)
	assert.Equal(t, "remora-agent-probe.trust", pod.Spec.Volumes[0].Secret.SecretName)

	again := New(pod)
	require.Nil(t, again.Trust(agent, []string{"app"}))
	assert.Empty(t, again.Operations)
}
