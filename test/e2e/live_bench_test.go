//go:build e2e

package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/image"
	"remora.dev/remora/internal/podstatus"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

const jdkAttachSource = `
public class Attach {
    public static void main(String[] args) throws Exception {
        Class<?> api = Class.forName("com.sun.tools.attach.VirtualMachine");
        Object jvm = api.getMethod("attach", String.class).invoke(null, args[0]);
        api.getMethod("loadAgent", String.class, String.class).invoke(jvm, args[1], args[2]);
    }
}`

// BenchmarkLiveAttach times a 30 MB agent into a fresh JVM: by annotation, and by kubectl cp with the JDK's attach API.
// It also reports the first annotation, which has to start the attacher, and the attacher's memory afterwards.
func BenchmarkLiveAttach(b *testing.B) {
	r := env.Shared(b)
	ns, jar := r.Namespace("live-bench"), padded(b, witnessJAR(b), 30_000_000)
	app := r.JavaImage("shop-with-attach-api", rig.AppCommand(), r.AppLayer(), r.ShellLayer(), attachAPILayer(b, r))
	agent := witnessAgent(ns, witness, r.Carrier(jar))
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)

	timed := func(name string, attach func(corev1.Pod) time.Duration) float64 {
		pod := livePod(ns, name, app)
		r.Create(pod)
		ready := readyPod(r, pod)
		took := attach(ready)
		require.Equal(b, "agentmain", r.Ask(ready, "/property/"+witness))
		return took.Seconds()
	}
	byAnnotation := func(pod corev1.Pod) time.Duration { return timeAnnotation(b, r, pod) }
	byKubectl := func(pod corev1.Pod) time.Duration {
		began := time.Now()
		r.Kubectl("cp", "-n", ns, jar, pod.Name+":/tmp/agent.jar")
		r.Kubectl(slices.Concat([]string{"exec", "-n", ns, pod.Name, "--", "/opt/attach/bin/java"}, rig.QuickStart,
			[]string{"-jar", "/opt/attach/attach.jar", "1", "/tmp/agent.jar", witness})...)
		return time.Since(began)
	}

	cold := timed("cold", byAnnotation)
	var ours, theirs []float64
	for i := 0; b.Loop(); i++ {
		ours = append(ours, timed(fmt.Sprint("remora-", i), byAnnotation))
		theirs = append(theirs, timed(fmt.Sprint("kubectl-", i), byKubectl))
	}
	b.Logf("Seconds by annotation: %.2f, by kubectl: %.2f", ours, theirs)
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "s/annotation")
	b.ReportMetric(median(theirs), "s/kubectl")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
	b.ReportMetric(cold, "s/cold-start")
	b.ReportMetric(attacherMiB(b, r, ns), "attacher-MiB")
}

// timeAnnotation runs from the start of kubectl annotate until a watch shows the status Loaded.
func timeAnnotation(b *testing.B, r *rig.Rig, pod corev1.Pod) time.Duration {
	watch, err := r.Clientset.CoreV1().Pods(pod.Namespace).Watch(b.Context(), metav1.ListOptions{
		FieldSelector: "metadata.name=" + pod.Name, TimeoutSeconds: new(int64(rig.Patience.Seconds())),
	})
	require.NoError(b, err)
	defer watch.Stop()
	began := time.Now()
	annotateLive(r, pod.Namespace, "pod/"+pod.Name, "inject-agent=true")
	for event := range watch.ResultChan() {
		if seen, ok := event.Object.(*corev1.Pod); ok {
			if status, _ := podstatus.Get(seen.Annotations, witness); status.State == podstatus.Loaded {
				took := time.Since(began)
				// The look that ends the soak must not fall into the next measurement.
				waitWitness(b, r, pod, "the soak", func(s podstatus.Status) bool { return s.Containers["app"].Survived })
				return took
			}
		}
	}
	b.Fatalf("%s did not get the agent", pod.Name)
	return 0
}

func attacherMiB(t testing.TB, r *rig.Rig, namespace string) float64 {
	t.Helper()
	metrics, err := r.Get("http://" + r.WaitPods(namespace, attacherSelector, 1)[0].Status.PodIP + ":8080/metrics")
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)`).FindStringSubmatch(metrics)
	require.NotNil(t, match, "the attacher reports no resident memory")
	bytes, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return bytes / (1 << 20)
}

// padded returns a copy of a JAR with size bytes that do not compress.
func padded(b *testing.B, jar string, size int64) string {
	from, err := zip.OpenReader(jar)
	require.NoError(b, err)
	defer from.Close() //nolint:errcheck // It is only read.
	file, err := os.Create(filepath.Join(b.TempDir(), "agent.jar"))
	require.NoError(b, err)
	to := zip.NewWriter(file)
	for _, entry := range from.File {
		require.NoError(b, to.Copy(entry))
	}
	padding, err := to.CreateHeader(&zip.FileHeader{Name: "padding", Method: zip.Store})
	require.NoError(b, err)
	_, err = io.CopyN(padding, rand.NewChaCha8([32]byte{}), size)
	require.NoError(b, err)
	require.NoError(b, to.Close())
	require.NoError(b, file.Close())
	return file.Name()
}

// attachAPILayer holds the smallest runtime that has the JDK's attach API, and a program that calls it.
func attachAPILayer(b *testing.B, r *rig.Rig) v1.Layer {
	jre := filepath.Join(b.TempDir(), "jre")
	r.Run(jvms.Tool(b, 17, "jlink"), "--add-modules", "jdk.attach", "--strip-java-debug-attributes", "--output", jre)
	require.NoError(b, os.RemoveAll(filepath.Join(jre, "legal")))
	r.Run(filepath.Join(jre, "bin", "java"), "-XX:+UseSerialGC", "-Xshare:dump")
	program := jvms.JAR(b, map[string]string{"Attach.java": jdkAttachSource}, "Main-Class: Attach")
	return r.Layer(append(r.Tree(jre, "/opt/attach"), image.File{Path: "/opt/attach/attach.jar", Source: program})...)
}
