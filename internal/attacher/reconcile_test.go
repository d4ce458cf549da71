package attacher

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		require.Len(t, l.carrier.Status.Halts, 1)
		assert.Equal(t, "StatefulSet/shop", l.carrier.Status.Halts[0].Workload)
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
