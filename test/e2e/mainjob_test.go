//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// mainJob is what the steps of TestMainJob share. Each builds on the one before.
type mainJob struct {
	ns   string
	shop *appsv1.Deployment
}

func TestMainJob(t *testing.T) {
	r := env.Exclusive(t)
	job := mainJob{ns: r.Namespace("example")}
	job.shop = rig.Deployment(job.ns, "shop", r.AppImage(), 2)
	agent := r.BytemanAgent(r.Namespace("example-agents"), job.ns)
	r.Create(job.shop, agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)

	for _, step := range []struct {
		name string
		run  func(*testing.T, *rig.Rig)
	}{
		{"Remora and the app run", job.bothRun},
		{"one annotation attaches running JVMs", job.annotate},
		{"a new replica starts with the agent", job.newReplica},
		{"without the operator a new pod starts and is attached", job.withoutOperator},
		{"without the annotation a new pod is clean", job.withoutAnnotation},
		{"mistakes give Events and harm nothing", job.mistakes},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, env.For(t)) }) {
			return
		}
	}
}

func (j mainJob) bothRun(t *testing.T, r *rig.Rig) {
	operator := r.WaitPods(rig.OperatorNamespace, rig.OperatorPods, 1)[0]
	as := "--as=system:serviceaccount:" + operator.Namespace + ":" + operator.Spec.ServiceAccountName
	assert.Equal(t, "yes", r.Kubectl("auth", "can-i", "create", "agentcarriers.remora.dev", "--namespace", j.ns, as))
	admin, _ := r.TryKubectl("auth", "can-i", "*", "*", as)
	assert.Equal(t, "no", admin)

	for _, pod := range r.Ready(j.shop) {
		assert.Equal(t, "Hello from the shop", r.Ask(pod, "/"))
		_, err := r.Byteman(pod, "VERSION")
		assert.Error(t, err, "Byteman answers before anyone asked for it")
	}
}

func (j mainJob) annotate(t *testing.T, r *rig.Rig) {
	before := r.Ready(j.shop)
	r.Kubectl("annotate", "deployment/shop", "--namespace", j.ns, "remora.dev/inject-agent=true")

	for _, pod := range before {
		assert.Regexp(t, `^\d+\.\d+`, r.WaitByteman(pod))
		assert.Equal(t, wire.Exec, r.WaitStatus(pod, "byteman", podstatus.Loaded).Way)
		assert.True(t, j.wasAttached(r, pod))
		j.assertUndisturbed(t, r, pod)
	}
	assert.Len(t, r.Pods(j.ns, "app=shop"), 2)
	var now appsv1.Deployment
	require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(j.shop), &now))
	assert.Equal(t, j.shop.Spec, now.Spec)
}

func (j mainJob) newReplica(t *testing.T, r *rig.Rig) {
	pod := r.Grow(j.shop)

	assert.Contains(t, r.Ask(pod, "/args"), "-javaagent:")
	r.WaitByteman(pod)
	assert.Equal(t, wire.Startup, r.WaitStatus(pod, "byteman", podstatus.Loaded).Way)
	assert.False(t, j.wasAttached(r, pod))
	j.assertUndisturbed(t, r, pod)
}

func (j mainJob) withoutOperator(t *testing.T, r *rig.Rig) {
	r.StopOperator()
	pod := r.Grow(j.shop)

	assert.Empty(t, pod.Spec.InitContainers)
	assert.NotContains(t, r.Ask(pod, "/args"), "-javaagent:")
	r.WaitByteman(pod)
	j.assertUndisturbed(t, r, pod)
	r.StartOperator()
}

func (j mainJob) withoutAnnotation(t *testing.T, r *rig.Rig) {
	r.Kubectl("annotate", "deployment/shop", "--namespace", j.ns, "remora.dev/inject-agent-")
	for _, pod := range r.Ready(j.shop) {
		r.WaitStatus(pod, "byteman", podstatus.Retained)
	}
	r.WaitAdmission(j.shop, false)
	pod := r.Grow(j.shop)

	assert.Empty(t, pod.Spec.InitContainers)
	assert.Empty(t, pod.Spec.Containers[0].Env)
	assert.Empty(t, podstatus.All(pod.Annotations))
	assert.NotContains(t, r.Ask(pod, "/args"), "-javaagent:")
	assert.False(t, j.wasAttached(r, pod))
	_, err := r.Byteman(pod, "VERSION")
	assert.Error(t, err)
}

func (j mainJob) mistakes(t *testing.T, r *rig.Rig) {
	typo := rig.Deployment(j.ns, "typo", r.AppImage(), 1)
	typo.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "bitman"}
	misnamed := rig.Deployment(j.ns, "misnamed", r.AppImage(), 1)
	native := rig.Deployment(j.ns, "native", r.ShellImage(), 1)
	native.Spec.Template.Spec.Containers[0].StartupProbe = nil
	r.Create(typo, misnamed, native)
	pods := []corev1.Pod{r.Ready(typo)[0], r.Ready(misnamed)[0], r.Ready(native)[0]}

	r.Kubectl("annotate", "deployment/misnamed", "--namespace", j.ns, "remora.dev/inject-agent=true", "remora.dev/containers=backend")
	r.Kubectl("annotate", "deployment/native", "--namespace", j.ns, "remora.dev/inject-agent=true")

	for _, want := range []struct {
		workload string
		reason   reason.Reason
		cause    string
	}{
		{"typo", reason.UnknownAgent, "bitman"},
		{"misnamed", reason.UnknownContainer, "backend"},
		{"native", reason.NoJVM, "JVM"},
	} {
		event := r.WaitEvent(j.ns, want.workload, want.reason.Code)
		t.Logf("%s: %s", event.Reason, event.Message)
		assert.Equal(t, corev1.EventTypeWarning, event.Type)
		assert.Contains(t, event.Message, want.cause)
		assert.Contains(t, event.Message, want.reason.Fix)
	}
	for _, pod := range pods {
		j.assertUndisturbed(t, r, pod)
	}
	for _, pod := range pods[:2] {
		assert.Equal(t, "Hello from the shop", r.Ask(pod, "/"))
	}
}

// wasAttached asks the JVM, not Remora: HotSpot opens its attach socket at the first attach.
func (j mainJob) wasAttached(r *rig.Rig, pod corev1.Pod) bool {
	return r.Kubectl("exec", pod.Name, "--namespace", j.ns, "--container=app", "--", "find", "/tmp", "-name", ".java_pid*") != ""
}

func (mainJob) assertUndisturbed(t *testing.T, r *rig.Rig, before corev1.Pod) {
	t.Helper()
	var now corev1.Pod
	require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(&before), &now))
	assert.Equal(t, before.UID, now.UID)
	assert.Nil(t, now.DeletionTimestamp)
	assert.Zero(t, now.Status.ContainerStatuses[0].RestartCount)
	assert.NotNil(t, now.Status.ContainerStatuses[0].State.Running)
}
