//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/test/rig"
)

// TestLiveCommand runs `remora attach`, which needs no operator.
func TestLiveCommand(t *testing.T) {
	t.Parallel()
	r := env.For(t)
	ns, jar, remoraImage := r.Namespace("live-command"), witnessJAR(t), r.RemoraImage()
	attach := func(target string, flags ...string) (string, error) {
		return rig.Output(r.Command(r.Remora(), append([]string{"attach", target, "-n", ns, "--image", remoraImage, "--args", witness}, flags...)...))
	}

	shop := rig.Deployment(ns, "shop", r.AppImage(), 2)
	noexec := livePod(ns, "noexec", r.AppImage())
	noexec.Spec.Containers[0].Command = underWrapper("mount -t tmpfs -o noexec tmpfs /tmp && ")
	noexec.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(0)), Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"SYS_ADMIN"}},
		AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
	}
	withJAR := r.Layer(oci.File{Path: "/opt/witness.jar", Source: jar, Mode: 0o644})
	root := livePod(ns, "root", r.JavaImage("shop-with-agent", rig.AppCommand(), r.AppLayer(), withJAR))
	root.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(0)), RunAsGroup: new(int64(0))}
	r.Create(shop, noexec, root)

	t.Run("a dry run leaves the JVMs alone", func(t *testing.T) {
		r := env.For(t)
		pods := r.Ready(shop)
		out, err := attach("deploy/shop", "--jar", jar, "--dry-run")
		require.NoError(t, err)
		require.Equal(t, 2, strings.Count(out, "agent would load by exec"), out)
		require.Empty(t, r.Ask(pods[0], "/property/"+witness))
	})

	t.Run("a lethal agent reaches one pod only", func(t *testing.T) {
		r := env.For(t)
		_, err := attach("deployment/shop", "--jar", jar, "--property", "fault=exit")
		require.ErrorContains(t, err, "stopped after the agent failed in a JVM: 2 of 2")
		r.Eventually("one restart", func() error {
			pods := r.Ready(shop)
			if restarts := pods[0].Status.ContainerStatuses[0].RestartCount + pods[1].Status.ContainerStatuses[0].RestartCount; restarts != 1 {
				return fmt.Errorf("there were %d", restarts)
			}
			return nil
		})
	})

	t.Run("each JVM of a workload gets the agent once", func(t *testing.T) {
		r := env.For(t)
		pods := r.Ready(shop)
		out, err := attach("deployment/shop", "--jar", jar, "--property", "colour=deep red")
		require.NoError(t, err)
		require.Equal(t, 2, strings.Count(out, "agent loaded by exec"), out)
		out, err = attach("pod/"+pods[0].Name, "--jar", jar)
		require.NoError(t, err)
		require.Contains(t, out, "already loaded")
		for _, pod := range pods {
			require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
			require.Equal(t, "deep red", r.Ask(pod, "/property/colour"))
		}
	})

	t.Run("noexec /tmp", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, noexec)
		out, err := attach("pod/noexec", "--jar", jar)
		require.NoError(t, err)
		require.Contains(t, out, "agent loaded by exec")
		require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
	})

	t.Run("a root JVM with no shell, and a JAR in its image", func(t *testing.T) {
		r := env.For(t)
		pod := readyPod(r, root)
		out, err := attach("pod/root", "--jar", "/opt/witness.jar", "--in-container", "--dry-run")
		require.NoError(t, err)
		require.Contains(t, out, "would add an ephemeral container")
		require.Empty(t, reread(t, r, pod).Spec.EphemeralContainers)

		_, err = attach("pod/root", "--jar", "/opt/absent.jar", "--in-container")
		require.ErrorContains(t, err, "/opt/absent.jar does not exist")
		out, err = attach("pod/root", "--jar", "/opt/witness.jar", "--in-container")
		require.NoError(t, err)
		require.Contains(t, out, "agent loaded through an ephemeral container")
		require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
		require.Len(t, reread(t, r, pod).Spec.EphemeralContainers, 1, "the second attach reuses the first one's container")
	})

	t.Run("names are checked and completed", func(t *testing.T) {
		_, err := attach("pod/noexec", "--jar", jar, "-c", "nope")
		require.ErrorContains(t, err, `no container "nope", only app`)
		_, err = attach("sts/nope", "--jar", jar)
		require.ErrorContains(t, err, `"nope" not found`)
		require.Contains(t, env.For(t).Run(r.Remora(), "__complete", "attach", "-n", ns, "deploy/s"), "deploy/shop\n")
	})
}
