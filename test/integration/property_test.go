package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomContainer(random *rand.Rand, name string) corev1.Container {
	c := corev1.Container{Name: name, Image: "example.com/" + name}
	for range random.IntN(4) {
		variable := corev1.EnvVar{Name: pick(random, "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "OPTS", "REGION")}
		if random.IntN(4) == 0 {
			variable.ValueFrom = &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: "s"}, Key: "k", Optional: pick(random, nil, new(true)),
			}}
		} else {
			variable.Value = pick(random, "", "-Xmx1g", "$(REGION)", `-Da="b c"`, "-D"+strings.Repeat("x", 1000))
		}
		c.Env = append(c.Env, variable)
	}
	if random.IntN(2) == 0 {
		c.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: pick(random, "/data", "/remora-data", "/tmp", "/var/run", "/remora")}}
	}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	c.Resources = pick(random, corev1.ResourceRequirements{}, corev1.ResourceRequirements{Requests: size}, corev1.ResourceRequirements{Limits: size})
	c.SecurityContext = pick(random, nil, &corev1.SecurityContext{RunAsUser: new(int64(0))}, &corev1.SecurityContext{RunAsUser: new(int64(1234)), RunAsGroup: new(int64(0))})
	return c
}

func randomPod(random *rand.Rand, namespace string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(namespace, "generated")}
	pod.Spec.Volumes = []corev1.Volume{{Name: "data"}}
	pod.Spec.SecurityContext = pick(random, nil, &corev1.PodSecurityContext{RunAsNonRoot: new(true)}, &corev1.PodSecurityContext{RunAsUser: new(int64(7))})
	pod.Spec.ImagePullSecrets = pick(random, nil, []corev1.LocalObjectReference{{Name: "theirs"}}, []corev1.LocalObjectReference{{Name: "pull"}})
	pod.Labels = pick(random, nil, map[string]string{"app": "x"})
	for i := range 1 + random.IntN(3) {
		pod.Spec.Containers = append(pod.Spec.Containers, randomContainer(random, fmt.Sprint("c", i)))
	}
	for i := range random.IntN(3) {
		init := randomContainer(random, fmt.Sprint("init", i))
		init.RestartPolicy = pick(random, nil, new(corev1.ContainerRestartPolicyAlways))
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, init)
	}
	pod.Annotations = map[string]string{
		v1alpha1.AnnotationInjectAgent:    "false",
		v1alpha1.AnnotationInjectTLSCert:  pick(random, "true", "false"),
		v1alpha1.AnnotationAttachMode:     pick(random, "auto", "startup", "mount"),
		v1alpha1.AnnotationContainers:     pick(random, "", "c0", "c0,"+pod.Spec.Containers[len(pod.Spec.Containers)-1].Name),
		v1alpha1.AnnotationJavaOptionsVar: pick(random, "", "", "OPTS"),
	}
	return pod
}

// assertExtends checks that got is want, but for added keys, entries at the end of lists, and a JVM option.
func assertExtends(t *testing.T, path string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			assertExtends(t, path+"."+key, value, fields[key])
		}
	case []any:
		entries, _ := got.([]any)
		require.GreaterOrEqual(t, len(entries), len(want), path)
		for i, value := range want {
			assertExtends(t, fmt.Sprintf("%s[%d]", path, i), value, entries[i])
		}
	case string:
		text, _ := got.(string)
		text, _, _ = strings.Cut(text, " -javaagent:/remora/")
		assert.Equal(t, want, text, path)
	default:
		assert.Equal(t, want, got, path)
	}
}

func generic(t *testing.T, value any) (out any) {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &out))
	return out
}

func TestGeneratedPods(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	second := newAgent(namespace)
	second.Name = "a.long.name." + strings.Repeat("x", 51)
	second.Spec.Agent.Env = []corev1.EnvVar{{Name: "REGION", Value: "ours"}}
	second.Spec.Carrier.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "pull"}}
	create(t, shared, second)
	shared.PassCheck(t, namespace, second.Name)
	awaitInjected(t, shared, newPod(namespace, map[string]string{v1alpha1.AnnotationInjectAgent: second.Name}), true)

	admit := func(pod *corev1.Pod, seed uint64) *corev1.Pod {
		admitted := &corev1.Pod{ObjectMeta: named(namespace, pod.Name), Spec: *pod.Spec.DeepCopy()}
		admitted.Labels, admitted.Annotations = maps.Clone(pod.Labels), maps.Clone(pod.Annotations)
		require.NoError(t, shared.Create(t.Context(), admitted, client.DryRunAll), "seed %d", seed)
		return admitted
	}
	const pods = 150
	injected := 0
	for seed := range uint64(pods) {
		random := rand.New(rand.NewPCG(seed, 1))
		pod := randomPod(random, namespace)
		plain := admit(pod, seed)
		pod.Annotations[v1alpha1.AnnotationInjectAgent] = pick(random, agentName, second.Name, agentName+","+second.Name)
		once := admit(pod, seed)
		twice := admit(once, seed)

		assertExtends(t, fmt.Sprint("seed ", seed, ": spec"), generic(t, plain.Spec), generic(t, once.Spec))
		assert.Equal(t, plain.Status.QOSClass, once.Status.QOSClass, "seed %d", seed)
		assert.Equal(t, once.Spec, twice.Spec, "seed %d", seed)
		assert.Equal(t, once.Annotations, twice.Annotations, "seed %d", seed)
		if patch.Injected(once) {
			injected++
		} else {
			assert.Equal(t, plain.Spec, once.Spec, "seed %d: a refused pod is unchanged", seed)
		}
	}
	assert.Greater(t, injected, pods/2)
}

func TestBurstLosesNoInjection(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	pod := owned(t, newDeployment(namespace, asks), replicaSet(namespace, "cart-1"))
	var group errgroup.Group
	group.SetLimit(50)
	for range 1000 {
		group.Go(func() error {
			trial := pod.DeepCopy()
			if err := shared.Create(t.Context(), trial, client.DryRunAll); err != nil || patch.Injected(trial) {
				return err
			}
			return fmt.Errorf("pod %s was not injected", trial.Name)
		})
	}
	require.NoError(t, group.Wait())
}
