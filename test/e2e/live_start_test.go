//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

const taskSource = `
public class Task {
    public static void main(String[] args) { System.out.println(System.getProperty("witness")); }
}`

// testLiveAtStart checks what becomes of pods that the webhook injected.
func testLiveAtStart(t *testing.T) {
	t.Parallel()
	r := env.For(t)
	ns, jar := r.Namespace("live-start"), witnessJAR(t)
	first, second := witnessAgent(ns, witness, r.Carrier(jar)), witnessAgent(ns, "second", r.Carrier(jar))
	second.Spec.Carrier.Attacher.Enabled = new(false)
	absent := witnessAgent(ns, "absent", r.Registry+"/carrier:no-such-tag")
	private := witnessAgent(ns, "private", r.Image("private-carrier", v1.Config{}, r.Layer(oci.File{Path: "/agent.jar", Source: jar, Mode: 0o600})))
	r.Create(first, second, absent, private)
	r.WaitCondition(first, v1alpha1.ConditionReady)
	r.WaitCondition(second, v1alpha1.ConditionReady)

	several := livePod(ns, "several", r.DistrolessAppImage())
	several.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "witness,second,absent,private", v1alpha1.AnnotationContainers: "app,other"}
	addSecondJVM(&several.Spec)

	throws := livePod(ns, "throws", r.AppImage())
	throws.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: witness, v1alpha1.AnnotationProperties: "fault=throw"}

	mounted := livePod(ns, "mounted", r.ShellImage())
	mounted.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: witness, v1alpha1.AnnotationAttachMode: "mount"}
	mounted.Spec.Containers[0].StartupProbe = nil

	program := jvms.JAR(t, map[string]string{"Task.java": taskSource}, "Main-Class: Task")
	command := slices.Concat([]string{rig.Java}, rig.QuickStart, []string{"-jar", "/task.jar"})
	task := livePod(ns, "task", r.JavaImage("task", command, r.Layer(oci.File{Path: "/task.jar", Source: program}))).Spec
	task.RestartPolicy, task.Containers[0].StartupProbe = corev1.RestartPolicyNever, nil
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "task", Annotations: map[string]string{v1alpha1.AnnotationInjectAgent: witness}},
		Spec:       batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: task}},
	}
	r.Create(several, throws, mounted, job)

	t.Run("several agents in several containers", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, several)
		status := r.WaitStatus(pod, witness, podstatus.Loaded)
		require.Equal(t, wire.Startup, status.Way)
		require.Len(t, status.Containers, 2)
		for _, agent := range []string{witness, "second"} {
			require.Equal(t, "premain", r.Ask(pod, "/property/"+agent))
			require.Equal(t, "premain", askSecondJVM(t, r, pod, agent))
		}
		require.Empty(t, reread(t, r, pod).Spec.EphemeralContainers, "an injected pod has its own helper")
	})

	t.Run("a bad carrier says why, and keeps no app from starting", func(t *testing.T) {
		r := env.For(t)
		for agent, cause := range map[*v1alpha1.JavaAgent]string{absent: "no-such-tag", private: reason.JARUnreadable.Fix} {
			r.Eventually(agent.Name+" to name its fault", func() error {
				if err := r.Client.Get(t.Context(), client.ObjectKeyFromObject(agent), agent); err != nil {
					return err
				}
				ready := meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionReady)
				if ready == nil || ready.Status != metav1.ConditionFalse || !strings.Contains(ready.Message, cause) {
					return fmt.Errorf("its Ready condition is %v", ready)
				}
				return nil
			})
			require.Empty(t, r.Ask(readyPod(r, several), "/property/"+agent.Name))
		}
	})

	t.Run("an agent that throws shows in the status", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, throws)
		status := waitReason(t, r, pod, reason.AgentThrew)
		require.Equal(t, podstatus.Failed, status.State)
		require.Contains(t, status.Message, "told to throw")
		require.Equal(t, "premain", r.Ask(pod, "/property/"+witness))
		requireUnharmed(t, r, pod)
	})

	t.Run("mount gives only the files", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, mounted)
		r.Kubectl("exec", "-n", ns, pod.Name, "--", "test", "-r", settings.JARPath(witness))
		r.WaitStatus(pod, witness, podstatus.Mounted)
	})

	t.Run("a Job finishes, and is no cause for a halt", func(t *testing.T) {
		r := env.For(t)
		r.Kubectl("wait", "-n", ns, "job/task", "--for=condition=Complete", "--timeout="+rig.Patience.String())
		require.Contains(t, r.Kubectl("logs", "-n", ns, "job/task", "-c", "app"), "premain")
		var carrier v1alpha1.AgentCarrier
		require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(first), &carrier))
		require.Empty(t, carrier.Status.Halts)
		r.Eventually("the Job's pod to be marked as finished", func() error {
			var pods corev1.PodList
			if err := r.Client.List(t.Context(), &pods, client.InNamespace(ns), client.HasLabels{batchv1.JobNameLabel}); err != nil {
				return err
			}
			if status, _ := podstatus.Get(pods.Items[0].Annotations, witness); !status.Finished {
				return fmt.Errorf("its status is %s", status)
			}
			return nil
		})
	})
}
