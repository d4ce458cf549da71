package attacher

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/attacher/canary"
)

func TestACanaryOutlivesTheAttacherButNotItsTimeout(t *testing.T) {
	v := newWorld(attached(time.Second, false)).view()
	canaries := canary.NewTracker(func(string) {})
	canaries.Update("a", v.canaryState(v.status))
	next := canary.State{Workload: "Deployment/shop"}
	assert.Equal(t, canary.Wait, canaries.Enter("b", next, now))
	assert.Equal(t, canary.First, canaries.Enter("b", next, now.Add(canary.Timeout)))
}

func TestHungJVMsHoldBackOnlyTheirOwnWorkload(t *testing.T) {
	for limit, wantDelay := range map[int]time.Duration{4: 0, 1: stalledAfter} {
		synctest.Test(t, func(t *testing.T) {
			slots, hung := newSlots(), make(chan struct{})
			var running atomic.Int32
			for range 10 {
				go func() {
					defer slots.take("hung", limit)()
					running.Add(1)
					<-hung
				}()
			}
			synctest.Wait()

			began := time.Now()
			slots.take("other", limit)()
			assert.Equal(t, wantDelay, time.Since(began))
			assert.EqualValues(t, max(limit-1, 1), running.Load())
			close(hung)
			synctest.Wait()
			assert.EqualValues(t, 10, running.Load())
		})
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	m := retryState{attempts: map[string]attempt{}}
	for _, want := range []time.Duration{initialBackoff, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second} {
		m.tried("attach", now, 3*time.Second)
		assert.Equal(t, want, m.due("attach", now))
	}
	assert.Zero(t, m.due("other", now))
}
