//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

// TestLiveAnnotation runs the attacher under the operator. Each subtest has a namespace of its own.
func TestLiveAnnotation(t *testing.T) {
	t.Parallel()
	env.Shared(t)
	t.Run("guard", testLiveGuard)
	t.Run("ways", testLiveWays)
	t.Run("start", testLiveAtStart)
}

// witnessSource is an agent that notes each of its starts in the system property named by its arguments.
// The property "fault" makes it misbehave. It exits by reflection, since the launcher would stop a direct call.
const witnessSource = `
public class Witness {
    public static void premain(String name) throws Exception { start(name, "premain"); }
    public static void agentmain(String name) throws Exception { start(name, "agentmain"); }

    static void start(String name, String way) throws Exception {
        System.setProperty(name, System.getProperty(name, "").concat(way));
        String fault = System.getProperty("fault", "");
        if (fault.equals("exit")) Runtime.class.getMethod("halt", int.class).invoke(Runtime.getRuntime(), 3);
        if (fault.equals("throw")) throw new IllegalStateException("told to throw");
        while (fault.equals("wait") && !new java.io.File("/tmp/go").exists()) Thread.sleep(200);
    }
}`

const witness = "witness"

func witnessJAR(t testing.TB) string {
	t.Helper()
	return jvms.JAR(t, map[string]string{"Witness.java": witnessSource}, "Premain-Class: Witness", "Agent-Class: Witness")
}

func witnessAgent(namespace, name, image string) *v1alpha1.JavaAgent {
	return &v1alpha1.JavaAgent{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       v1alpha1.JavaAgentSpec{Agent: v1alpha1.Agent{Image: image, Args: name}},
	}
}

// livePod describes a pod of no workload, as rig.Deployment would make it.
func livePod(namespace, name, image string) *corev1.Pod {
	template := rig.Deployment(namespace, name, image, 1).Spec.Template
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: template.Labels}, Spec: template.Spec}
}

// addSecondJVM adds a container "other" whose app listens on the next port.
func addSecondJVM(spec *corev1.PodSpec) {
	other := spec.Containers[0].DeepCopy()
	other.Name, other.Ports, other.Command = "other", nil, append(rig.AppCommand(), fmt.Sprint(rig.AppPort+1))
	other.StartupProbe.TCPSocket.Port.IntVal++
	spec.Containers = append(spec.Containers, *other)
}

func askSecondJVM(t *testing.T, r *rig.Rig, pod corev1.Pod, property string) string {
	t.Helper()
	answer, err := r.Get(fmt.Sprintf("http://%s:%d/property/%s", pod.Status.PodIP, rig.AppPort+1, property))
	require.NoError(t, err)
	return answer
}

// underWrapper has a shell start the app, and stay as the container's main process.
func underWrapper(before string) []string {
	return []string{"sh", "-c", before + strings.Join(rig.AppCommand(), " ") + "; exit $?"}
}

func readyPod(r *rig.Rig, pod *corev1.Pod) corev1.Pod {
	return r.WaitPods(pod.Namespace, "app="+pod.Name, 1)[0]
}

func reread(t testing.TB, r *rig.Rig, pod corev1.Pod) corev1.Pod {
	t.Helper()
	var fresh corev1.Pod
	require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(&pod), &fresh))
	return fresh
}

// annotateLive sets remora.dev annotations, each given as NAME=VALUE or, to remove it, NAME-.
func annotateLive(r *rig.Rig, namespace, object string, annotations ...string) {
	args := []string{"annotate", "--overwrite", "--namespace", namespace, object}
	for _, annotation := range annotations {
		args = append(args, v1alpha1.AnnotationPrefix+annotation)
	}
	r.Kubectl(args...)
}

func waitWitness(t testing.TB, r *rig.Rig, pod corev1.Pod, what string, done func(podstatus.Status) bool) (status podstatus.Status) {
	t.Helper()
	r.Eventually(what+" in "+pod.Name, func() error {
		if status, _ = podstatus.Get(reread(t, r, pod).Annotations, witness); !done(status) {
			return fmt.Errorf("its status is %s", status)
		}
		return nil
	})
	return status
}

func survived(s podstatus.Status) bool {
	return s.State == podstatus.Loaded && s.Containers["app"].Survived
}

func waitAgentBegun(r *rig.Rig, pod corev1.Pod) {
	r.Eventually("the agent to be half way through its start", func() error {
		if starts := r.Ask(pod, "/property/"+witness); starts == "" {
			return fmt.Errorf("it has not begun")
		}
		return nil
	})
}

func waitReason(t *testing.T, r *rig.Rig, pod corev1.Pod, want reason.Reason) podstatus.Status {
	t.Helper()
	return waitWitness(t, r, pod, want.Code, func(s podstatus.Status) bool { return s.Reason == want.Code })
}

// requireUnharmed checks that the app answers, in the run that it began with.
func requireUnharmed(t *testing.T, r *rig.Rig, pod corev1.Pod) {
	t.Helper()
	require.NotEmpty(t, r.Ask(pod, "/"))
	for _, status := range reread(t, r, pod).Status.ContainerStatuses {
		require.Zero(t, status.RestartCount, "restarts of %s", status.Name)
	}
}
