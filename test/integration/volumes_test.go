package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

var someDigest = "@sha256:" + strings.Repeat("1", 64)

// withVolumes makes a namespace with an agent whose images have digests, and that asks for image volumes.
func withVolumes(t *testing.T, e *env.Env) string {
	t.Helper()
	namespace := e.NewNamespace(t, "shop")
	agent := newAgent(namespace)
	agent.Spec.Agent.Image, agent.Spec.Carrier.Delivery = agent.Spec.Agent.Image+someDigest, v1alpha1.DeliveryImageVolume
	create(t, e, agent)
	e.PassCheck(t, namespace, agentName)
	changeChecked(t, e, namespace, `{"helperPinned":"example.com/remora`+someDigest+`","jar":"agent.jar","root":"/","tree":"t","time":"`+time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)+`"}`)
	return namespace
}

func changeChecked(t *testing.T, e *env.Env, namespace, checked string) {
	t.Helper()
	require.NoError(t, e.Status().Patch(t.Context(), carrierIn(namespace), client.RawPatch(types.MergePatchType, []byte(`{"status":{"checked":`+checked+`}}`))))
}

func awaitVolumes(t *testing.T, e *env.Env, pod *corev1.Pod, want bool) {
	t.Helper()
	env.Eventually(t, func(c *assert.CollectT) {
		trial := pod.DeepCopy()
		require.NoError(c, e.Create(t.Context(), trial, client.DryRunAll))
		assert.True(c, patch.Injected(trial))
		assert.Equal(c, want, patch.HasImageVolumes(&trial.Spec))
	})
}

func TestAnAPIServerThatDropsImageVolumesGetsInitContainers(t *testing.T) {
	t.Parallel()
	e := env.New(t, "ImageVolume=false")
	e.Operator(t, nil)
	namespace := withVolumes(t, e)
	env.Eventually(t, func(c *assert.CollectT) {
		out, _ := remoraIn(t, e, "explain javaagent/"+agentName, "-n", namespace)
		assert.Regexp(c, "ImageVolumesUnusable.*feature gate ImageVolume is off|image volumes is refused", out)
	})
	awaitVolumes(t, e, newPod(namespace, asks), false)

	t.Log("So does a pod that comes before a check has noticed")
	changeChecked(t, e, namespace, `{"imageVolumes":{"failure":null}}`)
	awaitCondition(t, e, carrierIn(namespace), v1alpha1.ConditionImageVolumes, v1alpha1.ConditionImageVolumes)
	awaitVolumes(t, e, newPod(namespace, asks), false)
}

func TestAPodThatSticksOnImageVolumesIsReplacedByOneWithout(t *testing.T) {
	t.Parallel()
	e := env.New(t, "ImageVolume=true")
	e.Operator(t, nil)
	for name, stick := range map[string]func(*corev1.Pod){
		"an old runtime": func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: `failed to mkdir "": no such file`}
		},
		"a kubelet's gate": func(pod *corev1.Pod) {
			create(t, e, &corev1.Event{
				ObjectMeta: named(pod.Namespace, "mount"), InvolvedObject: corev1.ObjectReference{Namespace: pod.Namespace, UID: pod.UID}, Reason: "FailedMount",
				Message: `failed to get Plugin from volumeSpec for volume "remora" err=no volume plugin matched`,
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := withVolumes(t, e)
			changeChecked(t, e, namespace, `{"imageVolumes":{"failure":null}}`)
			set := replicaSet(namespace, "cart")
			create(t, e, set)
			like := newPod(namespace, asks)
			like.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set.Name, UID: set.UID, Controller: new(true)}}
			awaitVolumes(t, e, like, true)
			stuck, slow := like.DeepCopy(), like.DeepCopy()
			for _, pod := range []*corev1.Pod{slow, stuck} {
				create(t, e, pod)
				pod.Status.StartTime = &metav1.Time{Time: time.Now().Add(-time.Hour)}
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}}}
				if pod == stuck {
					stick(pod)
				}
				require.NoError(t, e.Status().Update(t.Context(), pod))
			}
			assert.Contains(t, awaitCondition(t, e, newAgent(namespace), v1alpha1.ConditionImageVolumes, reason.ImageVolumesUnusable.Code), stuck.Name)
			awaitVolumes(t, e, like, false)
			awaitGone(t, e, stuck)
			awaitExists(t, e, slow)
		})
	}
}

func TestInitContainersFitALimitRangeAndKeepTheQoSClass(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	create(t, shared, &corev1.LimitRange{ObjectMeta: named(namespace, "limits"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
		Type: corev1.LimitTypeContainer, Min: amounts("300m", "100Mi"), MaxLimitRequestRatio: amounts("3", "2.7"),
	}}}})
	for class, requests := range map[corev1.PodQOSClass]corev1.ResourceList{corev1.PodQOSBurstable: amounts("1", "900Mi"), corev1.PodQOSGuaranteed: amounts("2", "1Gi")} {
		env.Eventually(t, func(c *assert.CollectT) {
			pod := newPod(namespace, asks)
			pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: requests, Limits: amounts("2", "1Gi")}
			require.NoError(c, shared.Create(t.Context(), pod, client.DryRunAll))
			require.NotEmpty(c, pod.Spec.InitContainers)
			assert.Equal(c, class, pod.Status.QOSClass)
			for _, added := range pod.Spec.InitContainers {
				assert.GreaterOrEqual(c, added.Resources.Requests.Cpu().MilliValue(), int64(300))
				assert.Less(c, added.Resources.Requests.Cpu().MilliValue(), int64(700))
				assert.Less(c, added.Resources.Requests.Memory().Value(), int64(400<<20))
			}
		})
	}
}

func TestCheckPodsAreBounded(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	e.Operator(t, nil)
	const agents, targets = 4, 12
	for range targets {
		namespace := e.NewNamespace(t, "shop")
		for i := range agents {
			agent := newAgent(namespace)
			agent.Name = fmt.Sprint("probe", i)
			create(t, e, agent)
		}
	}
	pending := func() []corev1.Pod {
		var pods corev1.PodList
		require.NoError(t, e.List(t.Context(), &pods, client.MatchingLabels{v1alpha1.LabelComponent: "check"}))
		unfinished := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return podstatus.Finished(&pod) })
		require.LessOrEqual(t, len(unfinished), imagecheck.MaxPending)
		return unfinished
	}
	carriersWith := func(message string) (n int) {
		var carriers v1alpha1.AgentCarrierList
		require.NoError(t, e.List(t.Context(), &carriers))
		for _, carrier := range carriers.Items {
			if checked := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageChecked); checked != nil && strings.Contains(checked.Reason+checked.Message, message) {
				n++
			}
		}
		return n
	}
	env.Eventually(t, func(c *assert.CollectT) {
		assert.Len(c, pending(), imagecheck.MaxPending)
		assert.Equal(c, agents*targets-imagecheck.MaxPending, carriersWith("waits for its turn"))
	})
	env.Eventually(t, func(c *assert.CollectT) {
		for _, pod := range pending() {
			pod.Status.Phase = corev1.PodSucceeded
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "check", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: `{"sha256":"0123","tree":"4567"}`}}}}
			assert.NoError(c, e.Status().Update(t.Context(), &pod))
		}
		assert.Equal(c, agents*targets, carriersWith(v1alpha1.ConditionImageChecked))
	})
}
