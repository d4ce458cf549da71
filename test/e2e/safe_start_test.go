//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

// teamNamespace makes a namespace with a quota, and with the ConfigMap that teamApp reads. Its agent is ready.
func teamNamespace(r *rig.Rig, name string, agentIn func(namespace string) *v1alpha1.JavaAgent) string {
	ns := r.Namespace(name)
	agent := agentIn(ns)
	r.Create(
		&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "team"}, Spec: corev1.ResourceQuotaSpec{
			Hard: corev1.ResourceList{"requests.cpu": resource.MustParse("1"), "limits.memory": resource.MustParse("8Gi")},
		}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "settings"}, Data: map[string]string{"REGION": "north"}},
	)
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	return ns
}

// teamApp is a Deployment with limits and envFrom, which asks for the agent.
func teamApp(ns, name, image, memory string) *appsv1.Deployment {
	d := rig.Deployment(ns, name, image, 1)
	d.Spec.Template.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	app := appOf(d)
	app.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
	app.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)},
	}
	return d
}

func appOf(d *appsv1.Deployment) *corev1.Container { return &d.Spec.Template.Spec.Containers[0] }

func withoutAgent(d *appsv1.Deployment) *appsv1.Deployment {
	d.Spec.Template.Annotations = nil
	return d
}

// unprotected gives an app the agent as other injectors do: by a plain -javaagent, with nothing else.
func unprotected(d *appsv1.Deployment) *appsv1.Deployment {
	d.Spec.Template.Annotations[v1alpha1.AnnotationAttachMode] = "mount"
	option := "-javaagent:" + settings.JARPath(witness)
	for key, value := range quietProperties {
		option += " -D" + key + "=" + value
	}
	appOf(d).Env = []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: option + " -Dotel.traces.exporter=none"}}
	return d
}

// waitKilled returns how the one pod of a Deployment was first killed, and then deletes the Deployment to spare the node.
func waitKilled(t *testing.T, r *rig.Rig, d *appsv1.Deployment) (end *corev1.ContainerStateTerminated) {
	r.Eventually("the pod of "+d.Name+" to be killed", func() error {
		for _, status := range onlyPod(r, d).Status.ContainerStatuses {
			require.False(t, status.Ready, "the control must fail")
			if end = status.LastTerminationState.Terminated; end != nil {
				return nil
			}
		}
		return fmt.Errorf("it has not ended")
	})
	require.NoError(t, r.Client.Delete(t.Context(), d))
	return end
}

// jobOf is a Job with a Deployment's pod.
func jobOf(d *appsv1.Deployment) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: d.ObjectMeta, Spec: batchv1.JobSpec{Template: d.Spec.Template, BackoffLimit: new(int32(0))}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return job
}

func TestSafeStartAllowsForASlowerStart(t *testing.T) {
	r := env.Shared(t)
	ns := teamNamespace(r, "safe-time", func(ns string) *v1alpha1.JavaAgent { return quietOpenTelemetry(r, ns) })
	// A heap of three quarters of 1Gi leaves room for the agent.
	image := r.RealJavaImage("shop-share", []string{rig.Java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:MaxRAMPercentage=75", "-cp", "/app", "Shop"}, r.AppLayer())

	t.Log("The liveness probe is set by what the app takes on this machine")
	timed := withoutAgent(teamApp(ns, "timed", image, "1Gi"))
	r.Create(timed)
	pod := r.Ready(timed)[0]
	alone := podstatus.ReadySince(&pod).Sub(pod.Status.ContainerStatuses[0].State.Running.StartedAt.Time)
	probed := func(name string) *appsv1.Deployment {
		d := teamApp(ns, name, image, "1Gi")
		answers := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/", Port: intstr.FromInt32(rig.AppPort)}}
		appOf(d).StartupProbe = nil
		appOf(d).LivenessProbe = &corev1.Probe{ProbeHandler: answers, InitialDelaySeconds: int32(2 * alone / time.Second), PeriodSeconds: 1, TimeoutSeconds: 30}
		appOf(d).ReadinessProbe = &corev1.Probe{ProbeHandler: answers, PeriodSeconds: 2, TimeoutSeconds: 30}
		return d
	}
	plain := withoutAgent(probed("plain"))
	r.Create(plain)
	requireUnharmed(t, r, r.Ready(plain)[0])
	require.NoError(t, r.Client.Delete(t.Context(), timed))
	require.NoError(t, r.Client.Delete(t.Context(), plain))

	control := unprotected(probed("control"))
	r.Create(control)
	waitKilled(t, r, control)
	assert.Contains(t, r.WaitEvent(ns, "control", "Killing").Message, "liveness")

	shop := probed("shop")
	r.Create(shop)
	pod = r.Ready(shop)[0]
	assert.Equal(t, wire.Startup, r.WaitStatus(pod, witness, podstatus.Loaded).Way)
	requireUnharmed(t, r, pod)
	assert.Equal(t, appOf(shop).LivenessProbe, pod.Spec.Containers[0].LivenessProbe)
	assert.Regexp(t, regexp.QuoteMeta(pod.Name)+` .* \d+ MiB of 1024 MiB +remora/`+witness, r.Run(r.Remora(), "scan", "-n", ns, "-l", "app=shop"))
}

func TestSafeStartLeavesRoomForAFullHeap(t *testing.T) {
	r := env.Shared(t)
	ns := teamNamespace(r, "safe-memory", func(ns string) *v1alpha1.JavaAgent { return quietOpenTelemetry(r, ns) })
	// The heap is at its maximum from the start, by options that admission cannot see.
	fullHeap := []string{"-XX:MaxRAMPercentage=82", "-XX:InitialRAMPercentage=82", "-XX:+AlwaysPreTouch"}
	command := slices.Concat([]string{rig.Java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, fullHeap, []string{"-cp", "/app", "Shop"})
	image := r.RealJavaImage("shop-full", command, r.AppLayer())
	const limit = "256Mi"
	control, shop := unprotected(teamApp(ns, "control", image, limit)), teamApp(ns, "shop", image, limit)
	r.Create(control, shop)
	assert.Equal(t, "OOMKilled", waitKilled(t, r, control).Reason)

	t.Log("In the first pod, the launcher keeps the agent out")
	first := r.Ready(shop)[0]
	assert.Regexp(t, `heap of up to 2[01]\d MiB.* a limit of \d+ MiB with -Xmx\d+m would do`, waitReason(t, r, first, reason.LowMemory).Message)
	r.WaitEvent(ns, "shop", reason.LowMemory.Code)
	requireUnharmed(t, r, first)

	t.Log("The next one is left alone, by the report")
	report := waitReport(t, r, shop, "its memory", func(report v1alpha1.JVMReportStatus) bool { return report.Containers[0].MemoryOutsideHeap > 0 })
	assert.InDelta(t, 30<<20, report.Containers[0].MemoryOutsideHeap, 16<<20)
	r.WaitAdmission(shop, false)
}

// holderSource is an agent whose thread would keep a JVM alive for ever.
const holderSource = `
public class Holder {
    public static void premain(String args) {
        Thread upload = new Thread(() -> java.util.concurrent.locks.LockSupport.park(), "upload");
        upload.setDaemon(false);
        upload.start();
    }
}`

func TestSafeStartLetsAJobFinish(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := teamNamespace(r, "safe-job", func(ns string) *v1alpha1.JavaAgent {
		return witnessAgent(ns, witness, r.Carrier(jvms.JAR(t, map[string]string{"Holder.java": holderSource}, "Premain-Class: Holder")))
	})
	failing := teamApp(ns, "failing", r.AppImage(), "512Mi")
	appOf(failing).Command, appOf(failing).StartupProbe = append(rig.AppCommand(), "no-port"), nil
	r.Create(jobOf(failing))
	assert.Contains(t, r.WaitEvent(ns, "failing", reason.AgentOutlivedApp.Code).Message, "upload")
	assert.EqualValues(t, 1, onlyPod(r, failing).Status.ContainerStatuses[0].State.Terminated.ExitCode)
}

func TestSafeStartKeepsAPodWithDataRestorable(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := withWitness(t, r, "safe-backup")
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{GenerateName: "data-"}, Spec: corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/tmp"}},
	}}
	r.Create(volume)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		VolumeName: volume.Name, StorageClassName: new(""), AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
	}}
	store := livePod(ns, "store", r.DistrolessAppImage())
	store.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	r.Create(claim, store)
	pod := readyPod(r, store)

	annotateLive(r, ns, "pod/store", "inject-agent=true")
	assert.Equal(t, podstatus.NeedsRestart, waitReason(t, r, pod, reason.EphemeralNotAllowed).State)
	r.WaitEvent(ns, "store", reason.EphemeralNotAllowed.Code)
	require.Empty(t, reread(t, r, pod).Spec.EphemeralContainers)
	annotateLive(r, ns, "pod/store", "ephemeral-container=allow")
	assert.Equal(t, wire.Ephemeral, r.WaitStatus(pod, witness, podstatus.Loaded).Way)
}
