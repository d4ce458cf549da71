package attacher

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

func TestAWorkloadFollowsItsCanary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t)
		l.runForAMinute()

		assert.Equal(t, []time.Duration{0, canary.Soak, canary.Soak}, l.loads)
		for name := range l.pods {
			assert.Equal(t, podstatus.Loaded, l.status(name).State, name)
			assert.Equal(t, wire.Exec, l.status(name).Way, name)
			assert.True(t, l.status(name).Containers["app"].Survived, name)
			assert.Equal(t, []string{reason.AgentLoaded.Code}, l.eventReasons(name), name)
		}
		assert.Equal(t, []string{reason.AgentLoaded.Code}, l.eventReasons("shop"), "the pods share one Event on their workload")
	})
}

func TestADeadCanaryHaltsItsWorkload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t)
		l.outcome = wire.Result{Outcome: wire.Died, Problem: reason.JVMDied.With("it ended")}
		l.runForAMinute()

		assert.Len(t, l.loads, 1)
		require.Len(t, l.report.Status.Halts, 1)
		assert.Equal(t, "StatefulSet/shop", l.report.Status.Halts[0].Workload)
		for name := range l.pods {
			assert.Equal(t, reason.Halted.Code, l.status(name).Reason, name)
		}
		assert.Contains(t, l.eventReasons("shop"), reason.JVMDied.Code)
	})
}

func TestNoJVMGetsAnAgentThatCannotBeRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t)
		l.refusePatches = true
		l.runForAMinute()

		assert.Empty(t, l.loads)
	})
}

func TestAPausedAttacherConfirmsThatAndLoadsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, paused)
		l.runForAMinute()

		assert.Empty(t, l.loads)
		assert.Equal(t, l.carrier.Generation, l.carrier.Status.PausedGeneration)
		assert.Equal(t, reason.Paused.Code, l.status("shop-0").Reason)
	})
}

func TestOnePodIsLookedAtForItsWorkload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, ready)
		l.runForAMinute()
		assert.Equal(t, "app: Java 21 (Shop)", l.report.Status.Summary)
		assert.Equal(t, []int{1, 1}, []int{l.looks, l.reportWrites})
	})
}

func TestAHaltInTheCarrierMovesToTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, func(w *world) {
			w.carrier.Status.Halts = []v1alpha1.Halt{{Workload: "StatefulSet/shop", SHA256: digest, Message: "it died"}}
		})
		l.runForAMinute()
		assert.Empty(t, l.loads)
		assert.Equal(t, []v1alpha1.Halt{{Workload: "StatefulSet/shop", Agent: agentName, SHA256: digest, Message: "it died"}}, l.report.Status.Halts)
	})
}

func TestARefusedExecIsOneEventOnTheWorkload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, switchable, looked(0, "{}"))
		l.refusal = func(pod string) error { return reason.ExecForbidden.With("pod %s is closed", pod) }
		l.runForAMinute()
		for name := range l.pods {
			assert.Equal(t, reason.ExecForbidden.Code, l.status(name).Reason, name)
		}
		assert.Equal(t, []string{reason.ExecForbidden.Code}, l.eventReasons("shop"))
	})
}

func TestAHeldPodIsGivenUpOnlyOnceItsFindingsAreOnRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, switchable, looked(1, `{"sets":["_JAVA_OPTIONS"],"hidden":["_JAVA_OPTIONS"]}`), func(w *world) { w.app().State = corev1.ContainerState{} })
		l.runForAMinute()
		assert.Equal(t, []string{"_JAVA_OPTIONS"}, l.report.Status.Containers[0].Sets)
		assert.True(t, l.status("shop-0").Evict)
		assert.Empty(t, l.report.Status.Halts)
	})
}

func TestAPauseSwitchesTheAgentOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop(t, switchable, paused)
		l.runForAMinute()
		assert.Equal(t, "Paused 2026-01-01T12:00:00Z", l.pods["shop-0"].Annotations[v1alpha1.OffAnnotationPrefix+agentName])
	})
}
