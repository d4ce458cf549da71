//go:build e2e

package e2e

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/ratio"
	"remora.dev/remora/test/rig"
)

// BenchmarkPodStart times a pod from its creation to the app's first answer, with agents of 30 MB whose images are on the node.
func BenchmarkPodStart(b *testing.B) {
	const pairs = 9
	r := env.Shared(b)
	ns := r.Namespace("start-bench")
	var names, options []string
	var layers []v1.Layer
	for i := range 3 {
		class := fmt.Sprint("Witness", i)
		jar := padded(b, jvms.JAR(b, map[string]string{class + ".java": strings.Replace(witnessSource, "Witness", class, 1)}, "Premain-Class: "+class), 30_000_000)
		agent := byVolume(witnessAgent(ns, fmt.Sprint("agent-", i), r.Carrier(jar)))
		r.Create(agent)
		r.WaitCondition(agent, v1alpha1.ConditionImageVolumes)
		names, options = append(names, agent.Name), append(options, "-javaagent:/"+agent.Name+".jar="+agent.Name)
		layers = append(layers, r.Layer(oci.File{Path: "/" + agent.Name + ".jar", Source: jar}))
		if i == 0 {
			copied := witnessAgent(ns, "copied", agent.Spec.Agent.Image)
			r.Create(copied)
			r.WaitCondition(copied, v1alpha1.ConditionReady)
		}
	}
	withOptions := func(d *appsv1.Deployment, options ...string) *appsv1.Deployment {
		d.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "JAVA_TOOL_OPTIONS", Value: strings.Join(options, " ")}}
		return d
	}
	injected := func(name string, agents ...string) func() float64 {
		d := rig.Deployment(ns, name, r.AppImage(), 0)
		d.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: strings.Join(agents, ",")}
		return podStart(b, r, d, agents...)
	}
	image := r.JavaImage("shop-baked", rig.AppCommand(), append([]v1.Layer{r.AppLayer(), r.ShellLayer()}, layers...)...)
	ratio.Compare(b, "volume-1-", "s", pairs, injected("one", names[0]), podStart(b, r, withOptions(rig.Deployment(ns, "baked-one", image, 0), options[0]), names[0]))
	ratio.Compare(b, "volume-3-", "s", pairs, injected("three", names...), podStart(b, r, withOptions(rig.Deployment(ns, "baked-three", image, 0), options...), names...))

	cp := withOptions(rig.Deployment(ns, "cp", r.AppImage(), 0), "-javaagent:/agent/agent.jar=copied")
	spec, mounts := &cp.Spec.Template.Spec, []corev1.VolumeMount{{Name: "agent", MountPath: "/agent"}}
	spec.Volumes, spec.Containers[0].VolumeMounts = []corev1.Volume{{Name: "agent", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}, mounts
	spec.InitContainers = []corev1.Container{{
		Name: "cp", Image: r.Image("cp", v1.Config{User: rig.AppUser}, r.ShellLayer(), layers[0]), Command: []string{"/bin/cp", "/agent-0.jar", "/agent/agent.jar"}, VolumeMounts: mounts,
	}}
	ratio.Compare(b, "init-", "s", pairs, injected("copied", "copied"), podStart(b, r, cp, "copied"))
}

// podStart returns a measurement of one more pod of a Deployment. The first pod, which pulls the images and is looked at, has come and gone.
func podStart(b *testing.B, r *rig.Rig, d *appsv1.Deployment, agents ...string) func() float64 {
	r.Create(d)
	scale := func(replicas int) {
		require.NoError(b, r.Client.Patch(b.Context(), d, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))))
	}
	measure := func() float64 {
		await := watchPods(b, r, d.Namespace, metav1.ListOptions{LabelSelector: "app=" + d.Name})
		began := time.Now()
		scale(1)
		pod := await(func(pod *corev1.Pod) bool { return pod.Status.PodIP != "" })
		addressed := time.Since(began).Seconds()
		for tick := time.Tick(100 * time.Millisecond); ; <-tick {
			if _, err := r.Get(fmt.Sprintf("http://%s:%d/", pod.Status.PodIP, rig.AppPort)); err == nil {
				break
			}
			require.Less(b, time.Since(began), rig.Patience)
		}
		took := time.Since(began).Seconds()
		log.Printf("%s, with %d init containers: an address after %.2f s, an answer after %.2f s", d.Name, len(pod.Spec.InitContainers), addressed, took)
		for _, agent := range agents {
			if require.Equal(b, "premain", r.Ask(*pod, "/property/"+agent)); d.Annotations[v1alpha1.AnnotationInjectAgent] != "" {
				r.WaitStatus(*pod, agent, podstatus.Loaded)
			}
		}
		scale(0)
		r.Kubectl("wait", "--for=delete", "--timeout=5m", "--namespace", d.Namespace, "pod/"+pod.Name)
		return took
	}
	measure()
	return measure
}
