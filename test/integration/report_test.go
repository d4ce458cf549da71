package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// reported returns a pod of a Deployment that asks for the agent, and its report, which is yet to be created.
func reported(t *testing.T) (*corev1.Pod, *v1alpha1.JVMReport) {
	t.Helper()
	namespace := readyNamespace(t, shared)
	deployment := newDeployment(namespace, asks)
	pod := owned(t, deployment, replicaSet(namespace, "cart-1"))
	awaitInjected(t, shared, pod, true)
	return pod, look.New(namespace, request.SourceOf(request.KindDeployment, deployment))
}

func TestWhatOnePodShowsCountsForTheNext(t *testing.T) {
	t.Parallel()
	pod, report := reported(t)
	first := pod.DeepCopy()
	create(t, shared, first)
	look.Put(&report.Status, v1alpha1.ContainerReport{Name: "app", Agent: agentName, Inputs: look.Inputs(first, "app"), JVM: v1alpha1.JVMNone})
	create(t, shared, report)
	awaitInjected(t, shared, pod, false)
	assert.Equal(t, look.Inputs(first, "app"), look.Inputs(createdCopy(t, pod), "app"), "injected or not")

	t.Log("The finding holds for the next image, until that image shows a JVM")
	pod.Spec.Containers[0].Image = "example.com/shop:2"
	awaitInjected(t, shared, pod, false)
	look.Put(&report.Status, v1alpha1.ContainerReport{Name: "app", Agent: agentName, Inputs: look.Inputs(pod, "app"), JVM: v1alpha1.JVMPresent})
	require.NoError(t, shared.Update(t.Context(), report))
	awaitInjected(t, shared, pod, true)
}

func createdCopy(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod = pod.DeepCopy()
	create(t, shared, pod)
	return pod
}

func TestACopyThatAsksForNothingLosesRemorasOption(t *testing.T) {
	t.Parallel()
	pod, _ := reported(t)
	copied := newPod(pod.Namespace, nil)
	copied.Spec = createdCopy(t, pod).Spec
	copied.Spec.InitContainers = nil
	create(t, shared, copied)
	assert.Empty(t, copied.Spec.Containers[0].Env)
	assert.False(t, patch.HasFiles(&copied.Spec.Containers[0]))
}

func TestDeletingACarrierLiftsNoHalt(t *testing.T) {
	t.Parallel()
	pod, report := reported(t)
	carrier := carrierIn(pod.Namespace)
	awaitExists(t, shared, carrier)
	report.Status.Halts = []v1alpha1.Halt{{
		Workload: "Deployment/cart", Agent: agentName, AgentUID: carrier.Labels[v1alpha1.LabelAgentUID], SHA256: carrier.Status.Checked.SHA256,
		Revision: carrier.Status.Checked.Revision.Name, TerminationMessage: "the app's own words",
	}}
	create(t, shared, report)
	summarized := func(c *assert.CollectT) {
		require.Len(c, carrier.Status.Halts, 1)
		assert.Empty(c, carrier.Status.Halts[0].TerminationMessage)
	}
	await(t, shared, carrier, summarized)

	uid := carrier.UID
	require.NoError(t, shared.Delete(t.Context(), carrier))
	// No garbage collector runs here.
	require.NoError(t, shared.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(pod.Namespace)))
	carrier = carrierIn(pod.Namespace)
	await(t, shared, carrier, func(c *assert.CollectT) { assert.NotEqual(c, uid, carrier.UID) })
	shared.PassCheck(t, pod.Namespace, agentName)
	await(t, shared, carrier, summarized)
	assert.False(t, patch.Injected(createdCopy(t, pod)))
	awaitEvent(t, shared, pod.Namespace, "cart", reason.Halted.Code)
}

func TestAHaltThatOnlyTheCarrierHoldsCountsUntilItHasMoved(t *testing.T) {
	t.Parallel()
	pod, report := reported(t)
	carrier := carrierIn(pod.Namespace)
	awaitExists(t, shared, carrier)
	before := carrier.DeepCopy()
	halt := v1alpha1.Halt{Workload: "Deployment/cart", SHA256: carrier.Status.Checked.SHA256}
	carrier.Status.Halts = []v1alpha1.Halt{halt, {Workload: "Deployment/gone", SHA256: halt.SHA256}}
	require.NoError(t, shared.Status().Patch(t.Context(), carrier, client.MergeFrom(before)))
	await(t, shared, carrier, func(c *assert.CollectT) { assert.Equal(c, []v1alpha1.Halt{halt}, carrier.Status.Halts) })
	awaitInjected(t, shared, pod, false)

	halt.Agent = agentName
	report.Status.Halts = []v1alpha1.Halt{halt}
	create(t, shared, report)
	await(t, shared, carrier, func(c *assert.CollectT) { assert.Equal(c, []v1alpha1.Halt{halt}, carrier.Status.Halts) })
	awaitInjected(t, shared, pod, false)
}

func TestTheOperatorEvictsOnePodOfAWorkloadAtATime(t *testing.T) {
	t.Parallel()
	template, report := reported(t)
	create(t, shared, report)
	// An evicted pod stays until the test lets it go.
	template.Finalizers = []string{"example.com/test"}
	pods := []*corev1.Pod{createdCopy(t, template), createdCopy(t, template), createdCopy(t, template)}
	pods[2].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	require.NoError(t, shared.Status().Update(t.Context(), pods[2]))
	for i, pod := range pods {
		annotate(t, shared, pod, podstatus.Key([]string{agentName, "other"}[i%2]), podstatus.Status{State: podstatus.Failed, Evict: true}.String())
	}
	evicted := func() (going []*corev1.Pod) {
		for _, pod := range pods {
			if shared.Get(t.Context(), client.ObjectKeyFromObject(pod), pod) == nil && pod.DeletionTimestamp != nil {
				going = append(going, pod)
			}
		}
		return going
	}
	for range 2 {
		env.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, evicted()) })
		time.Sleep(5 * time.Second)
		going := evicted()
		require.Len(t, going, 1)
		require.NotSame(t, pods[2], going[0], "a pod that is ready is not down, whatever its annotation says")
		awaitExists(t, shared, report)
		assert.Equal(t, going[0].UID, report.Status.Eviction.UID)
		merge(t, shared, going[0], `{"metadata":{"finalizers":null}}`)
	}
	awaitEvent(t, shared, template.Namespace, "cart", reason.InjectedPodEvicted.Code)
}

func TestWithoutLiveAttachTheAttacherGuardsAndCannotExec(t *testing.T) {
	t.Parallel()
	e := env.New(t)
	e.Operator(t, []string{"liveAttach=false"})
	namespace := readyNamespace(t, e)
	assertAbsent(t, e, &appsv1.Deployment{ObjectMeta: named(namespace, releaseName)})
	role := &rbacv1.Role{ObjectMeta: named(namespace, releaseName)}
	awaitExists(t, e, role)
	for resource, want := range map[string]bool{"jvmreports": true, "pods/exec": false, "pods/ephemeralcontainers": false, "pods/eviction": false} {
		assert.Equal(t, want, slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) }), resource)
	}
}
