//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// testLiveWays has one namespace annotation reach hardened pods of every sort.
func testLiveWays(t *testing.T) {
	t.Parallel()
	r := env.For(t)
	ns := r.Namespace("live-ways")
	r.Kubectl("label", "namespace", ns, "pod-security.kubernetes.io/enforce=restricted")

	distroless := livePod(ns, "distroless", r.DistrolessAppImage())

	shared := livePod(ns, "shared", r.AppImage())
	shared.Annotations = map[string]string{"remora.dev/containers": "other"}
	shared.Spec.ShareProcessNamespace = new(true)
	shared.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1000680000))}
	shared.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	shared.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)
	shared.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}}
	addSecondJVM(&shared.Spec)
	shared.Spec.Containers[0].Command = underWrapper("")

	readOnly := livePod(ns, "read-only", r.AppImage())
	readOnly.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)

	tight := livePod(ns, "tight", r.AppImage())
	tight.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")}

	noJVM := livePod(ns, "no-jvm", r.ShellImage())
	noJVM.Spec.Containers[0].StartupProbe = nil

	agent := witnessAgent(ns, witness, r.Carrier(witnessJAR(t)))
	agent.Spec.Agent.Memory, agent.Spec.Agent.Heap = new(resource.MustParse("120Mi")), new(resource.MustParse("8Mi"))
	r.Create(distroless, shared, readOnly, tight, noJVM, agent)
	annotateLive(r, ns, "namespace/"+ns, "inject-agent=true")

	t.Run("distroless, with a user that only the image states", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, distroless)
		require.Equal(t, wire.Ephemeral, r.WaitStatus(pod, witness, podstatus.Loaded).Way)
		require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
		require.Contains(t, r.WaitEvent(ns, pod.Name, reason.AgentLoaded.Code).Message, "ephemeral container")
		requireUnharmed(t, r, pod)
	})

	t.Run("arbitrary UID, read-only root, shared processes, wrapper script", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, shared)
		require.Equal(t, wire.Exec, r.WaitStatus(pod, witness, podstatus.Loaded).Way)
		require.Equal(t, "agentmain", askSecondJVM(t, r, pod, witness))
		require.Empty(t, r.Ask(pod, "/property/"+witness), "the JVM of the container that was not named")

		annotateLive(r, ns, "pod/shared", "containers=app,other")
		waitWitness(t, r, pod, "both containers", func(s podstatus.Status) bool { return s.State == podstatus.Loaded && len(s.Containers) == 2 })
		require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
		require.Equal(t, "agentmain", askSecondJVM(t, r, pod, witness))
		requireUnharmed(t, r, pod)
	})

	t.Run("read-only /tmp", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, readOnly)
		require.Equal(t, podstatus.Failed, waitReason(t, r, pod, reason.TmpNotWritable).State)
		require.Contains(t, r.WaitEvent(ns, pod.Name, reason.TmpNotWritable.Code).Message, reason.TmpNotWritable.Fix)
		require.Empty(t, reread(t, r, pod).Spec.EphemeralContainers)
		requireUnharmed(t, r, pod)
	})

	t.Run("too little memory", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, tight)
		require.Contains(t, waitReason(t, r, pod, reason.LowMemory).Message, "128 MiB")
		require.Empty(t, r.Ask(pod, "/property/"+witness))
		requireUnharmed(t, r, pod)
	})

	t.Run("no JVM is passed over quietly", func(t *testing.T) {
		r := env.For(t)
		require.Equal(t, reason.NoJVM.Code, r.WaitStatus(readyPod(r, noJVM), witness, podstatus.Skipped).Reason)
		for _, event := range r.Events(ns) {
			require.NotEqual(t, reason.NoJVM.Code, event.Reason)
		}
	})
}
