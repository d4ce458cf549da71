//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/rig"
)

// The namespaces of the install tests, beside the operator's.
const (
	estateFirst     = "example"
	estateSecond    = "billing"
	estateUnwatched = "unwatched"
)

// estate is what an install must serve: one JavaAgent beside the operator, and an annotated
// workload in each namespace.
type estate struct {
	*rig.Rig
	t     *testing.T
	agent *v1alpha1.JavaAgent
	// live and outsider run before Remora does. started comes after the agent is ready.
	live, started, outsider *appsv1.Deployment
}

func annotatedDeployment(namespace, image string) *appsv1.Deployment {
	d := rig.Deployment(namespace, "shop", image, 1)
	d.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	return d
}

func newEstate(t *testing.T, r *rig.Rig) *estate {
	t.Helper()
	e := &estate{
		Rig: r, t: t,
		agent:    r.BytemanAgent(rig.OperatorNamespace, estateFirst, estateSecond, estateUnwatched),
		live:     annotatedDeployment(r.Namespace(estateFirst), r.AppImage()),
		started:  annotatedDeployment(r.Namespace(estateSecond), r.AppImage()),
		outsider: annotatedDeployment(r.Namespace(estateUnwatched), r.ShellImage()),
	}
	e.outsider.Spec.Template.Spec.Containers[0].StartupProbe = nil
	r.Create(e.live, e.outsider)
	return e
}

// serve creates the JavaAgent, and sees it reach both watched namespaces and leave the third alone.
// It returns the pod that got the agent at start.
func (e *estate) serve() corev1.Pod {
	t := e.t
	t.Helper()
	e.Create(e.agent)
	t.Cleanup(func() {
		if t.Failed() {
			e.Dump(rig.OperatorNamespace)
		}
	})
	e.WaitCondition(byteCarrier(estateSecond), v1alpha1.ConditionImageChecked)
	createInjected(e.Rig, e.started)

	running := e.Ready(e.live)[0]
	assert.Equal(t, wire.Exec, e.WaitStatus(running, e.agent.Name, podstatus.Loaded).Way)
	e.WaitByteman(running)

	injected := e.Ready(e.started)[0]
	require.Contains(t, e.Ask(injected, "/args"), "-javaagent:")
	e.WaitByteman(injected)

	e.Eventually("the JavaAgent to name the unwatched namespace", func() error {
		require.NoError(t, e.Client.Get(t.Context(), client.ObjectKeyFromObject(e.agent), e.agent))
		if status := e.agent.Status; status.ReadyTargets != 2 {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	targets := meta.FindStatusCondition(e.agent.Status.Conditions, v1alpha1.ConditionTargetsReady)
	require.NotNil(t, targets)
	assert.Contains(t, targets.Message, estateUnwatched)
	for _, namespace := range []string{estateFirst, estateSecond} {
		assert.Empty(t, e.Pods(namespace, v1alpha1.LabelComponent), "Remora runs no pod in a target")
	}
	e.checkUntouched()
	return injected
}

// createInjected creates a Deployment of one pod. On a busy node the webhook can time out, which
// lets the pod through by design, so a pod that it missed is replaced.
func createInjected(r *rig.Rig, d *appsv1.Deployment) {
	r.Create(d)
	r.Eventually("a pod that the webhook changed", func() error {
		pods := r.Pods(d.Namespace, "app="+d.Name)
		if len(pods) == 0 {
			return errors.New("there is no pod")
		}
		if !patch.Injected(&pods[0]) {
			r.Kubectl("delete", "pod", pods[0].Name, "--namespace", d.Namespace)
			return errors.New(pods[0].Name + " was left as it was")
		}
		return nil
	})
}

func byteCarrier(namespace string) *v1alpha1.AgentCarrier {
	carrier := new(v1alpha1.AgentCarrier)
	carrier.Namespace, carrier.Name = namespace, "byteman"
	return carrier
}

func (e *estate) checkUntouched() {
	t := e.t
	t.Helper()
	assert.Empty(t, e.leftovers(estateUnwatched))
	assert.Empty(t, podstatus.All(e.Ready(e.outsider)[0].Annotations))
	for _, event := range e.Events(estateUnwatched) {
		assert.NotContains(t, event.ReportingController, "remora", event.Message)
	}

	pod := &corev1.Pod{ObjectMeta: e.outsider.ObjectMeta, Spec: e.outsider.Spec.Template.Spec}
	pod.ResourceVersion, pod.ManagedFields = "", nil
	require.NoError(t, e.Client.Create(t.Context(), pod, client.DryRunAll))
	assert.Empty(t, pod.Spec.InitContainers)

	answer, _ := e.TryKubectl("auth", "can-i", "get", "secrets", "--namespace", estateUnwatched, "--as=system:serviceaccount:default:remora")
	assert.Equal(t, "no", answer)
}

// leftovers names what Remora has made in a namespace.
func (e *estate) leftovers(namespace string) string {
	e.t.Helper()
	return e.Kubectl("get", "agentcarriers,secrets", "--output=name", "--namespace", namespace) +
		e.Kubectl("get", "deployments,services,serviceaccounts,rolebindings,pods", "--output=name", "--namespace", namespace,
			"--selector="+v1alpha1.LabelComponent+","+v1alpha1.LabelComponent+"!=operator")
}

// restart ends the JVM of an injected pod, and sees it come back with the agent.
func (e *estate) restart(pod corev1.Pod) {
	e.t.Helper()
	// The exec may be cut off by the container's end.
	_, _ = e.TryKubectl("exec", pod.Name, "--container=app", "--namespace", pod.Namespace, "--", "kill", "1")
	e.Eventually("the container to restart", func() error {
		if now := e.Pods(pod.Namespace, "app=shop")[0]; now.Status.ContainerStatuses[0].RestartCount == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	e.WaitByteman(pod)
}

// deleteNamespaces sees that nothing of Remora's holds a namespace up.
func (e *estate) deleteNamespaces() {
	e.t.Helper()
	e.Kubectl("delete", "namespace", estateFirst, estateSecond, "--wait=false")
	for _, name := range []string{estateFirst, estateSecond} {
		e.Eventually("the namespace "+name+" to go", func() error {
			var ns corev1.Namespace
			if err := e.Client.Get(e.t.Context(), client.ObjectKey{Name: name}, &ns); !apierrors.IsNotFound(err) {
				return errors.Join(err, fmt.Errorf("its status is %+v", ns.Status))
			}
			return nil
		})
	}
}

// sameRun fails unless the Deployment's pod is still the same run of the same pod.
func sameRun(t *testing.T, r *rig.Rig, d *appsv1.Deployment, before corev1.Pod) {
	t.Helper()
	now := r.Ready(d)[0]
	assert.Equal(t, before.UID, now.UID)
	assert.Equal(t, before.Status.ContainerStatuses[0].ContainerID, now.Status.ContainerStatuses[0].ContainerID)
}
