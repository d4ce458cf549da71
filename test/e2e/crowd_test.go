//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/scrape"
	"remora.dev/remora/test/tools"
)

func typicalPod(t testing.TB, namespace string) *corev1.Pod {
	text, err := os.ReadFile(filepath.Join(tools.Root(), "test/bench/testdata/pod.yaml"))
	require.NoError(t, err)
	pod := &corev1.Pod{}
	require.NoError(t, yaml.UnmarshalStrict(text, pod))
	pod.Namespace, pod.Name, pod.GenerateName = namespace, "typical", ""
	pod.Spec.ServiceAccountName = ""
	return pod
}

// crowd makes pods like one, which the API says are running. Their node has no kubelet and no address, so an exec fails at once.
// The operator must be stopped, or each pod would wait for its webhook.
func crowd(t testing.TB, r *rig.Rig, like *corev1.Pod, n int) {
	config := rest.CopyConfig(r.Config)
	config.QPS, config.ContentType = -1, "application/vnd.kubernetes.protobuf"
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(like.Namespace)
	r.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: like.Namespace}, Spec: corev1.NodeSpec{Unschedulable: true}})
	each := func(do func(name string) error) error {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range n {
			group.Go(func() error { return do(fmt.Sprintf("crowd-%05d", i)) })
		}
		return group.Wait()
	}
	// One request for them all would time out.
	t.Cleanup(func() {
		assert.NoError(t, each(func(name string) error {
			return client.IgnoreNotFound(pods.Delete(context.Background(), name, *metav1.NewDeleteOptions(0)))
		}))
	})
	require.NoError(t, each(func(name string) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: like.Labels, Annotations: like.Annotations}, Spec: like.Spec}
		pod.Spec.NodeName, pod.Spec.Tolerations = like.Namespace, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		pod, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		pod.Status = runningStatus(pod)
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		return err
	}))
}

func runningStatus(pod *corev1.Pod) corev1.PodStatus {
	status, began := pod.Status, metav1.NewTime(time.Now().Add(-time.Hour))
	status.Phase, status.StartTime, status.PodIP = corev1.PodRunning, &began, "192.0.2.1"
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: began}}
	of := func(c corev1.Container, state corev1.ContainerState) corev1.ContainerStatus {
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(pod.Name+c.Name)))
		return corev1.ContainerStatus{Name: c.Name, Image: c.Image, ImageID: c.Image + "@sha256:" + id, ContainerID: "containerd://" + id, Ready: true, State: state}
	}
	for _, c := range pod.Spec.InitContainers {
		status.InitContainerStatuses = append(status.InitContainerStatuses, of(c, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: began, FinishedAt: began}}))
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, of(c, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: began}}))
	}
	return status
}

func TestLiveAnAttacherHoldsTenThousandPods(t *testing.T) {
	const pods = 10_000
	r := env.Exclusive(t)
	ns := withWitness(t, r, "crowd")
	annotateNamespace(t, r, ns)
	like := typicalPod(t, ns)
	require.NoError(t, r.Client.Create(t.Context(), like, client.DryRunAll))
	require.NotEmpty(t, like.Spec.InitContainers)
	attacher := r.WaitPods(ns, attacherSelector, 1)[0]
	require.Equal(t, "128Mi", attacher.Spec.Containers[0].Resources.Limits.Memory().String())
	r.StopOperator()
	r.Kubectl("scale", "deployment", "--namespace", ns, "--selector", attacherSelector, "--replicas=0")
	crowd(t, r, like, pods)

	// The last pod in the attacher's order is a real one, which it reaches after all others.
	last := livePod(ns, "last", r.AppImage())
	r.Create(last)
	pod := readyPod(r, last)
	r.Kubectl("patch", "agentcarrier", witness, "--namespace", ns, "--subresource=status", "--type=merge", fmt.Sprintf(`--patch={"status":{"heartbeat":%q}}`, time.Now().UTC().Format(time.RFC3339)))
	r.Kubectl("scale", "deployment", "--namespace", ns, "--selector", attacherSelector, "--replicas=1")
	r.WaitStatus(pod, witness, podstatus.Loaded)

	attacher = r.WaitPods(ns, attacherSelector, 1)[0]
	assert.Zero(t, attacher.Status.ContainerStatuses[0].RestartCount, "it was not killed for memory")
	t.Logf("With %d pods it holds %.0f MiB", pods, attacherMetric(t, r, ns, scrape.Series{Name: "process_resident_memory_bytes"})/(1<<20))
}
