//go:build e2e

package e2e

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/scrape"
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
// It does so as the first annotation in a namespace, as a later one, and while another JVM hangs.
func BenchmarkLiveAttach(b *testing.B) {
	const pairs, besideHung = 5, 3
	r := env.Shared(b)
	jar := padded(b, witnessJAR(b), 30_000_000)
	ns := r.Namespace("live-bench")
	var untouched []string
	for i := range pairs {
		untouched = append(untouched, r.Namespace(fmt.Sprint("live-first-", i)))
	}
	app := r.JavaImage("shop-with-attach-api", rig.AppCommand(), r.AppLayer(), r.ShellLayer(), attachAPILayer(b, r))
	agent := witnessAgent(r.Namespace("example-agents"), witness, r.Carrier(jar))
	agent.Spec.TargetNamespaces = append([]string{ns}, untouched...)
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)

	// All start first, so that no start falls into a measurement.
	start := func(namespace, name string) corev1.Pod {
		pod := livePod(namespace, name, app)
		r.Create(pod)
		return readyPod(r, pod)
	}
	var first, fresh []corev1.Pod
	for _, namespace := range untouched {
		first = append(first, start(namespace, "app"))
	}
	for i := range 2 + 3*pairs + besideHung {
		fresh = append(fresh, start(ns, fmt.Sprint("app-", i)))
	}
	next := func() (pod corev1.Pod) {
		pod, fresh = fresh[0], fresh[1:]
		return pod
	}
	annotate := func(pod corev1.Pod) float64 {
		took := timeAnnotation(b, r, pod)
		require.Equal(b, "agentmain", r.Ask(pod, "/property/"+witness))
		return took.Seconds()
	}
	byAnnotation := func() float64 { return annotate(next()) }
	byKubectl := func() float64 {
		pod, began := next(), time.Now()
		r.Kubectl("cp", "-n", ns, jar, pod.Name+":/tmp/agent.jar")
		copied := time.Since(began)
		r.Kubectl(slices.Concat([]string{"exec", "-n", ns, pod.Name, "--", "/opt/attach/bin/java"}, rig.QuickStart,
			[]string{"-jar", "/opt/attach/attach.jar", "1", "/tmp/agent.jar", witness})...)
		took := time.Since(began)
		log.Printf("kubectl: copied after %.2f s, loaded after %.2f s", copied.Seconds(), took.Seconds())
		require.Equal(b, "agentmain", r.Ask(pod, "/property/"+witness))
		return took.Seconds()
	}

	ratio.Compare(b, "first-", "s", pairs, func() float64 {
		pod := first[0]
		first = first[1:]
		return annotate(pod)
	}, byKubectl)
	byAnnotation()
	ours, theirs := ratio.Pairs(pairs, byAnnotation, byKubectl)
	ratio.Report(b, "", "s", ours, theirs)

	hung := next()
	hang(r, hung)
	var crowded []float64
	for range besideHung {
		crowded = append(crowded, byAnnotation())
	}
	ratio.Report(b, "hung-", "s", crowded, ours)
	status, _ := podstatus.Get(reread(b, r, hung).Annotations, witness)
	require.Equal(b, reason.AgentLoading.Code, status.Reason, "the hung attach ended before the others did")

	r.Kubectl("exec", "-n", ns, hung.Name, "--", "touch", "/tmp/go")
	waitWitness(b, r, hung, "the soak", survived)
	b.ReportMetric(attacherMetric(b, r, scrape.Series{Name: "process_resident_memory_bytes"})/(1<<20), "attacher-MiB")
}

// hang returns once the agent's start has begun in the pod, and will not end.
func hang(r *rig.Rig, pod corev1.Pod) {
	annotateLive(r, pod.Namespace, "pod/"+pod.Name, "inject-agent=true", "properties=fault=wait")
	waitAgentBegun(r, pod)
}

// timeAnnotation runs from the start of kubectl annotate until a watch shows the status Loaded.
func timeAnnotation(b *testing.B, r *rig.Rig, pod corev1.Pod) time.Duration {
	await := watchPods(b, r, pod.Namespace, metav1.ListOptions{FieldSelector: "metadata.name=" + pod.Name})
	began := time.Now()
	var copying time.Duration
	annotateLive(r, pod.Namespace, "pod/"+pod.Name, "inject-agent=true")
	await(func(seen *corev1.Pod) bool {
		status, _ := podstatus.Get(seen.Annotations, witness)
		if status.Reason == reason.AgentLoading.Code {
			copying = time.Since(began)
		}
		return status.State == podstatus.Loaded
	})
	took := time.Since(began)
	log.Printf("annotation: copying after %.2f s, loaded after %.2f s", copying.Seconds(), took.Seconds())
	// The look that ends the soak must not fall into the next measurement.
	waitWitness(b, r, pod, "the soak", survived)
	return took
}

// watchPods begins a watch, which sees a change sooner than polls would. Call await once, for the first pod that is done.
func watchPods(b *testing.B, r *rig.Rig, namespace string, which metav1.ListOptions) (await func(done func(*corev1.Pod) bool) *corev1.Pod) {
	which.ResourceVersion, which.TimeoutSeconds = "0", new(int64(rig.Patience.Seconds()))
	watch, err := r.Clientset.CoreV1().Pods(namespace).Watch(b.Context(), which)
	require.NoError(b, err)
	return func(done func(*corev1.Pod) bool) *corev1.Pod {
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && done(pod) {
				return pod
			}
		}
		b.Fatalf("no pod of %s%s got there", which.FieldSelector, which.LabelSelector)
		return nil
	}
}

// attachAPILayer holds the smallest runtime that has the JDK's attach API, and a program that calls it.
func attachAPILayer(b *testing.B, r *rig.Rig) v1.Layer {
	jre := filepath.Join(b.TempDir(), "jre")
	r.Run(jvms.Tool(b, 17, "jlink"), "--add-modules", "jdk.attach", "--strip-java-debug-attributes", "--output", jre)
	require.NoError(b, os.RemoveAll(filepath.Join(jre, "legal")))
	r.Run(filepath.Join(jre, "bin", "java"), "-XX:+UseSerialGC", "-Xshare:dump")
	program := jvms.JAR(b, map[string]string{"Attach.java": jdkAttachSource}, "Main-Class: Attach")
	return r.Layer(append(r.Tree(jre, "/opt/attach"), oci.File{Path: "/opt/attach/attach.jar", Source: program})...)
}
