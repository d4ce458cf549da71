//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// testLiveGuard harms two workloads, one live and one at start.
func testLiveGuard(t *testing.T) {
	t.Parallel()
	r := env.For(t)
	ns := r.Namespace("live-guard")
	shop := rig.Deployment(ns, "shop", r.AppImage(), 2)
	agent := witnessAgent(ns, witness, r.Carrier(witnessJAR(t)))
	r.Create(shop, agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)

	// The whiteout removes the native half of java.instrument, which a JVM needs to start with any agent.
	noInstrument := r.Layer(oci.File{Path: "/opt/java/lib/.wh.libinstrument.so", Mode: 0o644})
	bare := rig.Deployment(ns, "bare", r.JavaImage("shop-no-instrument", rig.AppCommand(), r.AppLayer(), noInstrument), 1)
	bare.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	r.Create(bare)

	waitHalts := func(r *rig.Rig, workload string, want bool) {
		r.Eventually(fmt.Sprintf("the halt of %s to be %t", workload, want), func() error {
			var carrier v1alpha1.AgentCarrier
			if err := r.Client.Get(t.Context(), client.ObjectKeyFromObject(agent), &carrier); err != nil {
				return err
			}
			if slices.ContainsFunc(carrier.Status.Halts, func(h v1alpha1.Halt) bool { return h.Workload == workload }) != want {
				return fmt.Errorf("the halts are %v", carrier.Status.Halts)
			}
			return nil
		})
	}

	t.Run("a JVM that dies of the attach spares the others, until a resume", func(t *testing.T) {
		r := env.For(t)
		pods := r.Ready(shop)
		annotateLive(r, ns, "deployment/shop", "inject-agent=true", "properties=fault=exit")
		waitHalts(r, "Deployment/shop", true)
		var victim string
		r.Eventually("the JVM that died to restart", func() error {
			for _, pod := range r.Pods(ns, "app=shop") {
				if pod.Status.ContainerStatuses[0].RestartCount > 0 {
					victim = pod.Name
					return nil
				}
			}
			return errors.New("none has")
		})
		r.Eventually("the workload's Event to name the pod and the container", func() error {
			if !slices.ContainsFunc(r.Events(ns), func(e corev1.Event) bool {
				return e.InvolvedObject.Name == shop.Name && e.Reason == reason.JVMDied.Code && strings.Contains(e.Message, "container app of pod "+victim)
			}) {
				return errors.New("none names " + victim)
			}
			return nil
		})
		restarts := func() (count int32) {
			for _, pod := range r.Ready(shop) {
				count += pod.Status.ContainerStatuses[0].RestartCount
			}
			return count
		}
		for _, pod := range pods {
			require.Contains(t, waitReason(t, r, pod, reason.Halted).Message, v1alpha1.AnnotationResume)
			require.Empty(t, r.Ask(pod, "/property/"+witness))
		}

		annotateLive(r, ns, "deployment/shop", "properties-", "resume=1")
		for _, pod := range pods {
			r.WaitStatus(pod, witness, podstatus.Loaded)
			require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
		}
		waitHalts(r, "Deployment/shop", false)
		require.EqualValues(t, 1, restarts())
	})

	t.Run("a JVM that cannot start with any agent gets a pod that is unchanged", func(t *testing.T) {
		r := env.For(t)
		r.WaitEvent(ns, "bare", reason.StartIncompatible.Code)
		r.WaitEvent(ns, "bare", reason.InjectedPodEvicted.Code)
		clean := r.Ready(bare)[0]
		require.Equal(t, []corev1.Container(nil), clean.Spec.InitContainers)
		waitReason(t, r, clean, reason.NoInstrumentModule)
		requireUnharmed(t, r, clean)
	})
}
