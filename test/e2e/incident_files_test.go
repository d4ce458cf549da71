//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/tools"
)

// manyOrders make a heap dump of over 200 MiB.
const manyOrders = 200_000

// hoard is an app on JDK 17 that keeps that many orders in a heap of that size. Its image has no shell, unless a layer brings one.
func hoard(t testing.TB, r *rig.Rig, ns string, orders, heapMiB int, layers ...v1.Layer) *appsv1.Deployment {
	command := []string{rig.Java, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", fmt.Sprintf("-Xmx%dm", heapMiB), "-jar", "/hoard.jar", fmt.Sprint(orders), fmt.Sprint(rig.AppPort)}
	layers = append(layers, r.Layer(oci.File{Path: "/hoard.jar", Source: jvms.Hoard(t), Mode: 0o644}))
	d := rig.Deployment(ns, "hoard", r.JavaImage("hoard", command, layers...), 1)
	appOf(d).Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
	appOf(d).Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(fmt.Sprint(heapMiB+192, "Mi"))}
	return d
}

func remoraIn(r *rig.Rig, ns string, args ...string) string {
	return r.Run(r.Remora(), append(args, "-n", ns, "--image", r.RemoraImage())...)
}

func onlyFile(t *testing.T, pattern string) string {
	files, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, files, 1)
	return files[0]
}

// TestIncidentAHeapDumpLargerThanThePodsStorage needs no operator.
func TestIncidentAHeapDumpLargerThanThePodsStorage(t *testing.T) {
	r := env.For(t)
	ns, file := r.Namespace("heapdump"), filepath.Join(t.TempDir(), "heap.hprof")
	d := hoard(t, r, ns, manyOrders, 400)
	appOf(d).Resources.Limits[corev1.ResourceEphemeralStorage] = resource.MustParse("50Mi")
	appOf(d).LivenessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(rig.AppPort)}},
		PeriodSeconds: 20, TimeoutSeconds: 10, FailureThreshold: 6,
	}
	r.Create(d)
	pod := r.Ready(d)[0]

	_, err := rig.Output(r.Command(r.Remora(), "jcmd", "deployment/hoard", "GC.heap_dump", "/tmp/heap.hprof", "-n", ns, "--image", r.RemoraImage()))
	require.ErrorContains(t, err, reason.NoRoomForCommand.Code)

	remoraIn(r, ns, "heapdump", "deployment/hoard", "-o", file)
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Greater(t, info.Size(), int64(200<<20))
	require.Equal(t, manyOrders, jvms.Instances(t, file, jvms.OrderClass))
	require.NotContains(t, remoraIn(r, ns, "cp", "pod/"+pod.Name+":/tmp", "-"), ".remora-")
	r.Ask(pod, "/")
	require.Zero(t, reread(t, r, pod).Status.ContainerStatuses[0].RestartCount)
}

func TestIncidentCrashFilesOutliveTheirContainer(t *testing.T) {
	r := env.Shared(t)
	ns, dir := r.Namespace("crashes"), t.TempDir()
	d := hoard(t, r, ns, 10, 32)
	d.Spec.Replicas = new(int32(2))
	d.Annotations = map[string]string{v1alpha1.AnnotationCrashFiles: "512Mi"}
	appOf(d).Env = []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: "-XX:+ExitOnOutOfMemoryError"}}
	r.Create(d)
	pods := r.Ready(d)
	for _, pod := range pods {
		require.Empty(t, remoraIn(r, ns, "crashes", "pod/"+pod.Name))
	}

	t.Log("--all reaches both replicas")
	remoraIn(r, ns, "jcmd", "deployment/hoard", "--all", "-o", dir, "VM.flags")
	for _, pod := range pods {
		flags, err := os.ReadFile(onlyFile(t, filepath.Join(dir, pod.Name+"-*.txt")))
		require.NoError(t, err)
		require.Contains(t, string(flags), "-XX:+ExitOnOutOfMemoryError")
	}

	remoraIn(r, ns, "cp", "pod/"+pods[0].Name+":/opt/java/conf", dir)
	require.FileExists(t, filepath.Join(dir, "conf", "security", "java.security"))

	t.Log("One JVM crashes, and the other runs out of memory")
	r.Ask(pods[0], "/crash")
	r.Ask(pods[1], "/leak")
	for _, pod := range pods {
		require.Contains(t, r.WaitEvent(ns, pod.Name, reason.CrashFilesKept.Code).Message, "remora crashes pod/"+pod.Name+" -n "+ns)
		r.Eventually("a restart of "+pod.Name, func() error {
			if status := reread(t, r, pod).Status.ContainerStatuses[0]; status.RestartCount == 0 || !status.Ready {
				return fmt.Errorf("its state is %v", status.State)
			}
			return nil
		})
	}
	require.Regexp(t, pods[0].Name+` +app.hs_err.log `, remoraIn(r, ns, "crashes", "deployment/hoard", "-o", dir, "--delete"))
	fetched := func(pod corev1.Pod, name string) string { return onlyFile(t, filepath.Join(dir, pod.Name, "*-"+name)) }
	log, err := os.ReadFile(fetched(pods[0], "app.hs_err.log"))
	require.NoError(t, err)
	require.Contains(t, string(log), "SIGSEGV")
	require.Greater(t, jvms.Instances(t, fetched(pods[1], "app.hprof"), jvms.OrderClass), 10_000)
	require.Empty(t, remoraIn(r, ns, "crashes", "deployment/hoard"))
}

// BenchmarkHeapDump fetches a dump of over 200 MiB: by remora heapdump, and by a jattach that is in the image, followed by kubectl cp.
func BenchmarkHeapDump(b *testing.B) {
	r := env.For(b)
	tools.Debian(b, "jattach")
	jattach, err := exec.LookPath("jattach")
	require.NoError(b, err)
	ns, file := r.Namespace("heapdump-bench"), filepath.Join(b.TempDir(), "heap.hprof")
	d := hoard(b, r, ns, manyOrders, 400, r.ShellLayer(), r.Layer(oci.File{Path: "/bin/jattach", Source: jattach, Mode: 0o755}))
	r.Create(d)
	pod := r.Ready(d)[0].Name
	timed := func(fetch func()) func() float64 {
		return func() float64 {
			began := time.Now()
			fetch()
			took := time.Since(began).Seconds()
			info, err := os.Stat(file)
			require.NoError(b, err)
			require.Greater(b, info.Size(), int64(200<<20))
			require.NoError(b, os.Remove(file))
			r.Kubectl("exec", "-n", ns, pod, "--", "rm", "-f", "/tmp/heap.hprof")
			return took
		}
	}
	ours := timed(func() { remoraIn(r, ns, "heapdump", "pod/"+pod, "-o", file) })
	theirs := timed(func() {
		r.Kubectl("exec", "-n", ns, pod, "--", "jattach", "1", "dumpheap", "/tmp/heap.hprof")
		// Without retries, kubectl loses the end of so large a file.
		r.Kubectl("cp", "--retries=10", ns+"/"+pod+":/tmp/heap.hprof", file)
	})
	ratio.Compare(b, "", "s", 5, ours, theirs)
}
