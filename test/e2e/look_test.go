//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// withWitness makes a namespace that has the witness agent.
func withWitness(t *testing.T, r *rig.Rig, name string) string {
	t.Helper()
	ns := r.Namespace(name)
	agent := witnessAgent(ns, witness, r.Carrier(witnessJAR(t)))
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	return ns
}

// annotateNamespace returns once the webhook has seen the annotation.
func annotateNamespace(t *testing.T, r *rig.Rig, ns string) {
	t.Helper()
	annotateLive(r, ns, "namespace/"+ns, "inject-agent=true")
	r.Eventually("the webhook to see the namespace's annotation", func() error {
		trial := livePod(ns, "trial", r.AppImage())
		if err := r.Client.Create(t.Context(), trial, client.DryRunAll); err != nil || patch.Injected(trial) {
			return err
		}
		return fmt.Errorf("a new pod has %d init containers", len(trial.Spec.InitContainers))
	})
}

func waitReport(t *testing.T, r *rig.Rig, d *appsv1.Deployment, what string, done func(v1alpha1.JVMReportStatus) bool) v1alpha1.JVMReportStatus {
	t.Helper()
	var report v1alpha1.JVMReport
	r.Eventually(what+" in the report of "+d.Name, func() error {
		report = v1alpha1.JVMReport{}
		if err := r.Client.Get(t.Context(), client.ObjectKey{Namespace: d.Namespace, Name: "deployment-" + d.Name}, &report); err != nil || done(report.Status) {
			return err
		}
		return fmt.Errorf("it has %+v", report.Status)
	})
	return report.Status
}

func TestLookFindsEveryJVM(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := withWitness(t, r, "look-find")
	idle, distroless, second := rig.Deployment(ns, "idle", r.ShellImage(), 1), rig.Deployment(ns, "distroless", r.DistrolessAppImage(), 1), rig.Deployment(ns, "second", r.AppImage(), 1)
	idle.Spec.Template.Spec.Containers[0].StartupProbe = nil
	web := idle.Spec.Template.Spec.Containers[0].DeepCopy()
	web.Name, web.Ports = "web", nil
	second.Spec.Template.Spec.Containers = slices.Insert(second.Spec.Template.Spec.Containers, 0, *web)
	r.Create(idle, distroless, second)
	pod := r.Ready(second)[0]
	r.Ready(idle)
	version, _, _ := strings.Cut(r.Ask(r.Ready(distroless)[0], "/property/java.version"), "-")

	files := func() (all string) {
		for _, container := range []string{"web", "app"} {
			all += r.Kubectl("exec", "-n", ns, pod.Name, "-c", container, "--", "find", "/tmp", "/dev", "-type", "f")
		}
		return all
	}
	before := files()
	var scan struct {
		Items []struct {
			Pod, Container string
			JVM            v1alpha1.Presence
			JVMs           []v1alpha1.JVM
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.Run(r.Remora(), "scan", "-n", ns, "-o", "json")), &scan))
	var found []string
	for _, item := range scan.Items {
		text := fmt.Sprint(strings.Split(item.Pod, "-")[0], " ", item.Container, " ", item.JVM)
		for _, jvm := range item.JVMs {
			text += " " + jvm.Version
		}
		found = append(found, text)
	}
	require.ElementsMatch(t, []string{"idle app None", "distroless app Unknown " + version, "second web None", "second app Present " + version}, found)
	require.Equal(t, before, files(), "the scan leaves no file")
	require.Empty(t, r.Ready(distroless)[0].Spec.EphemeralContainers)
	require.Regexp(t, `distroless-\S+ +app +`+version+` +Shop .* yes +yes`, r.Run(r.Remora(), "scan", "-n", ns, "-l", "app=distroless", "--ephemeral", "--image", r.RemoraImage()))

	annotateNamespace(t, r, ns)
	for d, summary := range map[*appsv1.Deployment]string{
		idle: "app: none", distroless: "app: Java " + version + " (Shop)", second: "app: Java " + version + " (Shop); web: none",
	} {
		waitReport(t, r, d, summary, func(report v1alpha1.JVMReportStatus) bool { return report.Summary == summary })
		require.Regexp(t, "Deployment/"+d.Name+` +\Q`+summary+`\E`, r.Kubectl("get", "jvms", "-n", ns))
	}
	require.Equal(t, wire.Exec, r.WaitStatus(pod, witness, podstatus.Loaded).Way)
	require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))

	pod = r.Grow(second)
	require.Equal(t, "premain", r.Ask(pod, "/property/"+witness))
	require.Empty(t, pod.Spec.Containers[0].Env, "the container with no JVM")
	r.WaitAdmission(idle, false)
	pod = r.Grow(idle)
	require.Empty(t, pod.Spec.InitContainers)
	require.Empty(t, pod.Spec.Containers[0].Env)
	r.WaitStatus(pod, witness, podstatus.Skipped)
	for _, event := range r.Events(ns) {
		require.NotEqual(t, reason.NoJVM.Code, event.Reason)
	}
}

func TestLookKeepsAnImagesOptions(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := withWitness(t, r, "look-options")
	options := map[string]string{"cds": "JAVA_TOOL_OPTIONS=-XX:ArchiveClassesAtExit=/tmp/shop.jsa", "own": "_JAVA_OPTIONS=-Dshop.region=north"}
	deployments := map[string]*appsv1.Deployment{}
	create := func(when string) {
		for kind, variable := range options {
			config := v1.Config{User: rig.AppUser, Env: []string{"PATH=/opt/java/bin:/bin", variable}, Cmd: rig.AppCommand()}
			deployments[kind+"-"+when] = rig.Deployment(ns, kind+"-"+when, r.Image("shop-"+kind, config, r.JRELayer(), r.AppLayer(), r.ShellLayer()), 1)
			r.Create(deployments[kind+"-"+when])
		}
	}
	requireBoth := func(name string, pod corev1.Pod, way string) {
		r.WaitStatus(pod, witness, podstatus.Loaded)
		require.Equal(t, way, r.Ask(pod, "/property/"+witness), name)
		_, option, _ := strings.Cut(options[name[:3]], "=")
		require.Contains(t, r.Ask(pod, "/args"), option, name)
		requireUnharmed(t, r, pod)
	}
	create("before")
	for _, d := range deployments {
		r.Ready(d)
	}
	annotateNamespace(t, r, ns)
	create("after")
	for name, way := range map[string]string{"cds-before": "agentmain", "own-before": "agentmain", "cds-after": "agentmain", "own-after": "premain"} {
		requireBoth(name, r.Ready(deployments[name])[0], way)
	}
	r.WaitEvent(ns, "cds-after", reason.StartIncompatible.Code)

	for name, way := range map[string]string{"cds-before": "agentmain", "own-before": "premain"} {
		waitReport(t, r, deployments[name], "its variables", func(report v1alpha1.JVMReportStatus) bool { return len(report.Containers[0].Sets) > 0 })
		requireBoth(name, r.Grow(deployments[name]), way)
	}
	for _, event := range r.Events(ns) {
		if strings.Contains(event.InvolvedObject.Name, "-before") {
			require.NotEqual(t, reason.InjectedPodEvicted.Code, event.Reason, "a workload that was seen needs no second try")
		}
	}
	require.NotContains(t, r.Kubectl("get", "jvms", "-n", ns, "-o", "yaml"), "north", "a report holds no option's value")
}
