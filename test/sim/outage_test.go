package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

func TestAPauseNeedsNoOperator(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	slow, next, fatal := s.Run(Deployment(ns, "slow", 1))[0], s.Run(Deployment(ns, "next", 1))[0], s.Run(Deployment(ns, "fatal", 1))[0]
	agent := s.Offer(s.Agent("probe", ns))
	started := Deployment(ns, "started", 1)
	started.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	injected := s.Run(started)[0]
	s.Annotate(fatal, v1alpha1.AnnotationProperties, Fault+"="+FaultExit)
	s.ask(fatal, "true")
	s.AwaitStatus(fatal, "probe", podstatus.Failed, reason.Halted.Code)
	require.NoError(t, s.Operator.Stop())

	t.Log("A pause waits for the attach that is under way")
	s.Annotate(slow, v1alpha1.AnnotationProperties, Fault+"="+FaultWait)
	s.ask(slow, "true")
	s.Eventually(func(c *assert.CollectT) { assert.NotEmpty(c, s.Agents(slow)) })
	out, err := s.Remora("pause", "probe", "-n", env.Namespace, "--timeout=1s")
	require.Error(t, err)
	assert.Contains(t, out, "pod "+slow.Name+" is still getting the agent")
	s.Proceed(slow)
	assert.Regexp(t, ns+" +stopped", s.remora("pause", "probe", "-n", env.Namespace, "--timeout=1m"))

	s.ask(next, "true")
	s.AwaitStatus(next, "probe", podstatus.Waiting, reason.Paused.Code)
	s.AwaitStatus(fatal, "probe", podstatus.Failed, reason.Halted.Code)
	s.Await(injected, func(c *assert.CollectT) {
		assert.Contains(c, injected.Annotations[v1alpha1.OffAnnotationPrefix+"probe"], "Paused")
	})
	carrier := carrierIn(ns, "probe")
	s.Await(carrier, func(c *assert.CollectT) { assert.False(c, carrier.IsPaused(), "the pause is in one place") })

	require.NoError(t, s.Operator.Start(t.Context()))
	s.Eventually(func(c *assert.CollectT) {
		out, err := s.Remora("resume", "probe", "-n", env.Namespace)
		assert.NoError(c, err, out)
	})
	s.AwaitStatus(next, "probe", podstatus.Loaded, "")

	t.Log("An attach that began before the pause, and has not reached its JVM, loads nothing")
	late := s.Run(Deployment(ns, "late", 1))[0]
	release := s.Hang(ns)
	s.ask(late, "true")
	s.Eventually(func(c *assert.CollectT) {
		assert.True(c, slices.ContainsFunc(s.Requests(t, ns), func(r env.Request) bool { return strings.Contains(r.URI, late.Name+"/exec") }))
	})
	s.remora("pause", "probe", "-n", env.Namespace)
	release()
	s.AwaitStatus(late, "probe", podstatus.Waiting, reason.Paused.Code)
	assert.Empty(t, s.Agents(late))

	t.Log("With the operator down, the attacher sees by itself that the JavaAgent is gone")
	s.remora("resume", "probe", "-n", env.Namespace)
	s.AwaitStatus(late, "probe", podstatus.Loaded, "")
	require.NoError(t, s.Operator.Stop())
	require.NoError(t, s.Delete(t.Context(), agent))
	orphan := Deployment(ns, "orphan", 1)
	pod := s.Run(orphan)[0]
	s.ask(orphan, "true")
	assert.Contains(t, s.remora("status", "-n", ns, "pod/"+pod.Name), reason.JavaAgentNotFound.Code)
	assert.Never(t, func() bool { return len(s.Agents(pod)) > 0 }, 2*time.Second, 100*time.Millisecond)
}

// The kubelet cannot read variables from a file, so an image's own options are found by an inspection that may block the pod.
func TestAPodIsBlockedOnlyWhileRemoraCanReleaseIt(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	agent := s.Offer(s.Agent("probe", ns))
	withOptions := func(name string) *appsv1.Deployment {
		d := Deployment(ns, name, 1)
		d.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
		d.Spec.Template.Spec.Containers[0].Image = "registry.test/" + name + ":1"
		s.Push("registry.test/"+name+":1", Image{Env: []string{"_JAVA_OPTIONS=-Dmine=1"}})
		return d
	}
	blocks := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return slices.Contains(c.Command, "--hold") })
	}
	awaitBlocking := func(d *appsv1.Deployment, want bool) {
		s.Eventually(func(c *assert.CollectT) {
			pod := &corev1.Pod{ObjectMeta: named(ns, "trial"), Spec: *d.Spec.Template.Spec.DeepCopy()}
			pod.Annotations = d.Annotations
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "trial", UID: "trial", Controller: new(true)}}
			require.NoError(c, s.Create(t.Context(), pod, client.DryRunAll))
			require.NotEmpty(c, pod.Spec.InitContainers)
			assert.Equal(c, want, blocks(pod))
		})
	}

	first := withOptions("first")
	awaitBlocking(first, true)
	s.Run(first)
	s.AwaitEvent(first, reason.InjectedPodEvicted.Code)

	require.NoError(t, s.Attacher.Stop())
	second := withOptions("second")
	awaitBlocking(second, false)
	pod := s.Run(second)[0]
	s.AwaitEvent(second, reason.ImageNotInspected.Code)

	t.Log("The attacher's absence is reported, and it serves that pod when it is back")
	lease := env.AttacherLease()
	s.Merge(lease, `{"spec":{"renewTime":%q}}`, time.Now().Add(-2*time.Minute).UTC().Format(metav1.RFC3339Micro))
	s.AwaitReady(agent, reason.AttacherUnavailable.Code)
	s.AwaitEvent(second, reason.AttacherUnavailable.Code)
	require.NoError(t, s.Attacher.Start(t.Context()))
	s.AwaitStatus(pod, "probe", podstatus.Loaded, "")
	s.AwaitReady(agent, v1alpha1.ConditionReady)

	t.Log("A replica that serves the webhook while no operator leads blocks nothing either")
	third := withOptions("third")
	awaitBlocking(third, true)
	lease.Name = names.OperatorLease
	s.Merge(lease, `{"spec":{"holderIdentity":"a leader that has died","renewTime":%q}}`, time.Now().Add(-2*time.Minute).UTC().Format(metav1.RFC3339Micro))
	awaitBlocking(third, false)
	s.Operator.Kill()
}

func TestAnAttacherThatIsKilledLoadsNoAgentTwice(t *testing.T) {
	s := own(t)
	ns := s.Namespace("shop")
	shop := Deployment(ns, "shop", 2)
	pods := s.Run(shop)
	s.Offer(s.Agent("probe", ns))
	s.Annotate(shop, v1alpha1.AnnotationProperties, Fault+"="+FaultWait)
	s.ask(shop, "true")
	s.Eventually(func(c *assert.CollectT) { assert.Equal(c, 1, len(s.Agents(pods[0]))+len(s.Agents(pods[1]))) })
	s.Attacher.Kill()
	require.NoError(t, s.Delete(t.Context(), env.AttacherLease()))
	for _, pod := range pods {
		s.Proceed(pod)
	}
	require.NoError(t, s.Attacher.Start(t.Context()))
	for _, pod := range pods {
		s.AwaitStatus(pod, "probe", podstatus.Loaded, "")
		assert.Equal(t, 1, s.Agents(pod)["probe"].Asked)
	}
}
