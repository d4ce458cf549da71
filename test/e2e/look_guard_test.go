//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

// needySource is an app that ends unless its database is up, which a file stands for.
const needySource = `
public class Needy {
    public static void main(String[] args) throws Exception {
        if (!new java.io.File("/database/up").exists()) throw new IllegalStateException("no database");
        Class.forName("Shop").getMethod("main", String[].class).invoke(null, (Object) args);
    }
}`

func inPhase(phase v1alpha1.TrialPhase) func(v1alpha1.JVMReportStatus) bool {
	return func(report v1alpha1.JVMReportStatus) bool {
		return len(report.Trials) > 0 && report.Trials[0].Phase == phase
	}
}

// onlyPod returns a Deployment's one pod, ready or not.
func onlyPod(r *rig.Rig, d *appsv1.Deployment) (pod corev1.Pod) {
	r.Eventually("the pod of "+d.Name, func() error {
		pods := r.Pods(d.Namespace, "app="+d.Name)
		if len(pods) != 1 {
			return fmt.Errorf("there are %d", len(pods))
		}
		pod = pods[0]
		return nil
	})
	return pod
}

// breaking is an app whose agent ends its JVM. It notes each of its runs on an emptyDir.
func breaking(r *rig.Rig, ns string) *appsv1.Deployment {
	d := rig.Deployment(ns, "broken", r.AppImage(), 1)
	d.Annotations = map[string]string{v1alpha1.AnnotationProperties: "fault=exit"}
	spec := &d.Spec.Template.Spec
	spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	spec.Containers[0].Command = underWrapper("echo run >>/data/runs; ")
	return d
}

func requireBackClean(t *testing.T, r *rig.Rig, broken *appsv1.Deployment, first corev1.Pod) {
	t.Helper()
	report := waitReport(t, r, broken, "a halt", func(report v1alpha1.JVMReportStatus) bool { return len(report.Halts) > 0 })
	require.Equal(t, witness, report.Halts[0].Agent)
	r.Eventually("a run that began under the halt", func() error {
		if running := reread(t, r, first).Status.ContainerStatuses[0].State.Running; running == nil || running.StartedAt.Before(&report.Halts[0].Time) {
			return fmt.Errorf("its run is %v", running)
		}
		return nil
	})
	pod := r.Ready(broken)[0]
	require.Equal(t, first.UID, pod.UID, "the same pod")
	require.Empty(t, r.Ask(pod, "/property/"+witness))
	require.Contains(t, r.Kubectl("exec", "-n", pod.Namespace, pod.Name, "-c", "app", "--", "cat", "/data/runs"), "run\nrun\nrun\nrun\nrun")
	waitReason(t, r, pod, reason.Halted)
}

func TestLookTheGuardRunsAnExperiment(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := withWitness(t, r, "look-guard")
	annotateNamespace(t, r, ns)
	program := r.Layer(oci.File{Path: "/needy.jar", Source: jvms.JAR(t, map[string]string{"Needy.java": needySource})})
	needy := rig.Deployment(ns, "needy", r.JavaImage("needy", slices.Concat([]string{rig.Java}, rig.QuickStart, []string{"-cp", "/needy.jar:/app", "Needy"}), r.AppLayer(), program), 1)
	needy.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "database", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "database"}, Optional: new(true)},
	}}}
	needy.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "database", MountPath: "/database"}}
	broken := breaking(r, ns)
	r.Create(needy, broken)
	needyPod, brokenPod := onlyPod(r, needy), onlyPod(r, broken)

	t.Run("an app that crashes by itself ends up with its agent", func(t *testing.T) {
		r := env.For(t)
		require.Empty(t, waitReport(t, r, needy, "the agent to be cleared", inPhase(v1alpha1.TrialCleared)).Halts)
		r.WaitEvent(ns, "needy", reason.AgentCleared.Code)
		r.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "database"}, Data: map[string]string{"up": ""}})
		// A change of the pod has the kubelet read the ConfigMap now.
		r.Kubectl("annotate", "-n", ns, "pod/"+needyPod.Name, "database=up")
		r.WaitStatus(needyPod, witness, podstatus.Loaded)
		require.NotEmpty(t, r.Ask(r.Ready(needy)[0], "/property/"+witness))
	})
	t.Run("an agent that breaks the app is halted", func(t *testing.T) {
		requireBackClean(t, env.For(t), broken, brokenPod)
	})
	for _, event := range r.Events(ns) {
		require.NotEqual(t, reason.InjectedPodEvicted.Code, event.Reason)
	}
}

func TestLookTheGuardNeedsNoExec(t *testing.T) {
	r := env.Exclusive(t)
	r.Install("--set=liveAttach=false")
	ns := withWitness(t, r, "look-no-exec")
	annotateNamespace(t, r, ns)
	broken := breaking(r, ns)
	r.Create(broken)
	pod := onlyPod(r, broken)
	waitReport(t, r, broken, "a sound run without the agent", inPhase(v1alpha1.TrialRetrying))
	r.WaitStatus(pod, witness, podstatus.NeedsRestart)
	answer, _ := r.TryKubectl("auth", "can-i", "create", "pods", "--subresource=exec", "-n", ns, "--as=system:serviceaccount:"+rig.OperatorNamespace+":remora-attacher")
	require.Equal(t, "no", answer)

	// The exec may end with the container.
	_, _ = r.TryKubectl("exec", "-n", ns, pod.Name, "-c", "app", "--", "killall", "java")
	requireBackClean(t, r, broken, pod)
	require.EqualValues(t, 3, *waitReport(t, r, broken, "the halt to stand", inPhase(v1alpha1.TrialOver)).Halts[0].ExitCode)
}
