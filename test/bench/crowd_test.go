//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/env"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/sim"
)

// BenchmarkCrowd compares the peak resident memory of an attacher that starts beside 50,000 injected pods with its shipped limit.
func BenchmarkCrowd(b *testing.B) {
	const namespaces, podsInEach = 50, 1000
	s := sim.New(b, sim.Options{Shipped: true}).For(b)
	var targets []string
	for range namespaces {
		targets = append(targets, s.Namespace("crowd"))
	}
	s.Offer(s.Agent("probe", targets...))
	model := typicalPod(b, targets[0], "model")
	s.Make(model)
	s.AwaitStatus(model, "probe", podstatus.Loaded, "")
	s.Await(model, func(c *assert.CollectT) { assert.True(c, patch.Injected(model)) })

	require.NoError(b, s.Attacher.Stop())
	require.NoError(b, s.Operator.Stop())
	require.NoError(b, s.Delete(b.Context(), &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "remora"}}))
	copyPod(b, s.Config, model, targets, podsInEach)

	// The attacher takes a namespace's pods in the order of their names. So once these have the agent, it has seen all others.
	var last []*corev1.Pod
	for _, namespace := range targets {
		pod := typicalPod(b, namespace, "zz-last")
		s.Make(pod)
		last = append(last, pod)
	}
	require.NoError(b, s.Attacher.Start(b.Context()))
	atLength(b, func(c *assert.CollectT) {
		for _, pod := range last {
			require.NotEmpty(c, s.Agents(pod))
		}
	})

	objects, err := env.Render(nil)
	require.NoError(b, err)
	var attacher appsv1.Deployment
	require.NoError(b, objects.Get("Deployment", "remora-attacher", &attacher))
	limit := attacher.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().AsApproximateFloat64() / (1 << 20)
	peak := s.Attacher.Memory(b, "VmHWM")
	ratio.Report(b, "", "MiB", []float64{peak}, []float64{limit})
	assert.Less(b, peak, limit)
}

// typicalPod asks for the default agent.
func typicalPod(b *testing.B, namespace, name string) *corev1.Pod {
	text, err := os.ReadFile("testdata/pod.yaml")
	require.NoError(b, err)
	pod := &corev1.Pod{}
	require.NoError(b, yaml.UnmarshalStrict(text, pod))
	pod.Namespace = namespace
	pod.Name = name
	pod.Spec.ServiceAccountName = ""
	pod.Annotations[v1alpha1.AnnotationInjectAgent] = "true"
	return pod
}

// copyPod makes n copies of a running pod in each namespace, with its status, on a node that has no kubelet.
func copyPod(b *testing.B, config *rest.Config, model *corev1.Pod, namespaces []string, n int) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.ContentType = runtime.ContentTypeProtobuf
	api := kubernetes.NewForConfigOrDie(config).CoreV1()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n * len(namespaces) {
		group.Go(func() error {
			pods := api.Pods(namespaces[i%len(namespaces)])
			pod := &corev1.Pod{Spec: model.Spec}
			pod.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprintf("orders-7d9c6b5f4-%05d", i), Labels: model.Labels, Annotations: model.Annotations}
			pod.Spec.NodeName = sim.Elsewhere
			pod, err := pods.Create(b.Context(), pod, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			pod.Status = model.Status
			_, err = pods.UpdateStatus(b.Context(), pod, metav1.UpdateOptions{})
			return err
		})
	}
	require.NoError(b, group.Wait())
}
