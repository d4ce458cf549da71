package sim

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/env"
)

// Scene is a Cluster in the hands of one test. Its methods fail that test, and those that wait do so for env.Patience.
type Scene struct {
	*Cluster

	t testing.TB
}

// For binds a cluster to a test.
func (c *Cluster) For(t testing.TB) Scene { return Scene{c, t} }

// Eventually polls until check passes.
func (s Scene) Eventually(check func(c *assert.CollectT)) {
	s.t.Helper()
	env.Eventually(s.t, check)
}

// Namespace creates one whose name starts with prefix.
func (s Scene) Namespace(prefix string) string { return s.NewNamespace(s.t, prefix) }

// Make creates objects. It tries again while the API server has yet to reach the webhook, or a namespace lacks its ServiceAccount.
func (s Scene) Make(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		s.Eventually(func(c *assert.CollectT) { assert.NoError(c, s.Create(s.t.Context(), object)) })
	}
}

// Merge applies a merge patch, which it formats first.
func (s Scene) Merge(object client.Object, format string, args ...any) {
	s.t.Helper()
	require.NoError(s.t, s.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// Annotate sets one annotation, or with an empty value, removes it.
func (s Scene) Annotate(object client.Object, key, value string) {
	s.t.Helper()
	if value == "" {
		s.Merge(object, `{"metadata":{"annotations":{%q:null}}}`, key)
	} else {
		s.Merge(object, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	}
}

// Await reads an object until check passes.
func (s Scene) Await(object client.Object, check func(c *assert.CollectT)) {
	s.t.Helper()
	key := client.ObjectKeyFromObject(object)
	s.Eventually(func(c *assert.CollectT) {
		require.NoError(c, s.Get(s.t.Context(), key, object))
		check(c)
	})
}

// JAR returns an agent's JAR, which differs from others by its content.
func JAR(t testing.TB, content string) string {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	require.NoError(t, err)
	_, err = io.WriteString(manifest, "Premain-Class: Agent\nAgent-Class: Agent\nImplementation-Title: "+content+"\n")
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return jar.String()
}

// ImageWith returns an image that holds these files, by their paths.
func (s Scene) ImageWith(files map[string]string) Image {
	dir, err := os.MkdirTemp(s.dir, "image")
	require.NoError(s.t, err)
	for name, content := range files {
		require.NoError(s.t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(s.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return Image{Dir: dir}
}

// Carrier pushes an image whose /agent.jar is the JAR of tagged, which is NAME:TAG. It returns the image's name.
func (s Scene) Carrier(tagged string) string {
	s.Push(Carriers+tagged, s.ImageWith(map[string]string{"agent.jar": JAR(s.t, tagged)}))
	return Carriers + tagged
}

// Agent describes a JavaAgent beside the operator, and pushes its image as NAME:1.
func (s Scene) Agent(name string, targets ...string) *v1alpha1.JavaAgent {
	return &v1alpha1.JavaAgent{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: name},
		Spec:       v1alpha1.JavaAgentSpec{TargetNamespaces: targets, Agent: v1alpha1.Agent{Image: s.Carrier(name + ":1"), Path: "/agent.jar"}},
	}
}

// Offer creates a JavaAgent, and waits until it is ready.
func (s Scene) Offer(agent *v1alpha1.JavaAgent) *v1alpha1.JavaAgent {
	s.t.Helper()
	s.Make(agent)
	s.AwaitReady(agent, v1alpha1.ConditionReady)
	return agent
}

// AwaitReady waits for a Ready condition with this reason, for the agent's present spec, and returns its message.
func (s Scene) AwaitReady(agent *v1alpha1.JavaAgent, reason string) (message string) {
	s.t.Helper()
	s.Await(agent, func(c *assert.CollectT) {
		ready := meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionReady)
		require.NotNil(c, ready)
		require.Equal(c, reason, ready.Reason, ready.Message)
		require.Equal(c, agent.Generation, ready.ObservedGeneration)
		message = ready.Message
	})
	return message
}

// Deployment describes an app as teams write one: with probes, requests and limits.
func Deployment(namespace, name string, replicas int32) *appsv1.Deployment {
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(8080)}}}
	}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("1Gi")}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{
					Name: "app", Image: "registry.test/shop:1", ReadinessProbe: probe("/ready"), LivenessProbe: probe("/live"),
					Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
				}}},
			},
		},
	}
}

// Run creates a Deployment, and returns its pods once they are ready.
func (s Scene) Run(d *appsv1.Deployment) []*corev1.Pod {
	s.t.Helper()
	s.Make(d)
	return s.Ready(d)
}

// Pods lists those of a namespace that have these labels, and are not being deleted.
func (s Scene) Pods(namespace string, selector ...client.ListOption) (pods []*corev1.Pod) {
	s.t.Helper()
	var list corev1.PodList
	require.NoError(s.t, s.List(s.t.Context(), &list, append(selector, client.InNamespace(namespace))...))
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp == nil {
			pods = append(pods, &list.Items[i])
		}
	}
	return pods
}

// Ready waits until a Deployment has its number of pods, and all are ready.
func (s Scene) Ready(d *appsv1.Deployment) (pods []*corev1.Pod) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		pods = s.Pods(d.Namespace, client.MatchingLabels(d.Spec.Selector.MatchLabels))
		require.Len(c, pods, int(*d.Spec.Replicas))
		require.False(c, slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !podstatus.Ready(pod) }))
	})
	return pods
}

// AwaitStatus waits until a pod's status for an agent has this state and this reason, which may be empty.
func (s Scene) AwaitStatus(pod *corev1.Pod, agent string, state podstatus.State, reason string) (status podstatus.Status) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		var now corev1.Pod
		require.NoError(c, s.Get(s.t.Context(), client.ObjectKeyFromObject(pod), &now))
		status, _ = podstatus.Get(now.Annotations, agent)
		require.Equal(c, []string{string(state), reason}, []string{string(status.State), status.Reason}, status.Message)
	})
	return status
}

// EventReasons lists the reasons of the Events by which Remora has spoken of an object.
func (s Scene) EventReasons(object client.Object) (reasons []string) {
	s.t.Helper()
	var events corev1.EventList
	require.NoError(s.t, s.List(s.t.Context(), &events, client.InNamespace(object.GetNamespace()), client.MatchingFields{"involvedObject.uid": string(object.GetUID())}))
	for _, event := range events.Items {
		if event.Source.Component == "remora" || event.Source.Component == "remora-attacher" {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}

// AwaitEvent waits for one of those.
func (s Scene) AwaitEvent(object client.Object, reason string) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) { assert.Contains(c, s.EventReasons(object), reason) })
}

// Remora runs the command line, and returns all that it prints.
func (s Scene) Remora(args ...string) (string, error) {
	s.t.Helper()
	binary, err := env.Binary()
	require.NoError(s.t, err)
	out, err := exec.Command(binary, append(args, "--kubeconfig", s.Kubeconfig, "--cache-dir", filepath.Join(s.dir, "cache"))...).CombinedOutput()
	return string(out), err
}
