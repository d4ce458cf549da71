package attacher

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnePodGoesFirst(t *testing.T) {
	var woken []string
	trials := newTrials(func(pod string) { woken = append(woken, pod) })
	shop := standing{workload: "Deployment/shop"}

	assert.Empty(t, trials.enter("a", shop, now))
	assert.Equal(t, "a", trials.enter("b", shop, now))
	assert.Empty(t, trials.enter("x", standing{workload: "Deployment/other"}, now), "another workload does not wait")

	trials.note("a", shop)
	assert.Equal(t, []string{"b"}, woken, "a was refused, which proves nothing")
	assert.Empty(t, trials.enter("b", shop, now))
	assert.Equal(t, "b", trials.enter("c", shop, now))
	assert.Equal(t, "b", trials.enter("d", shop, now))

	woken = nil
	trials.note("b", standing{workload: shop.workload, survived: true})
	assert.ElementsMatch(t, []string{"c", "d"}, woken)
	assert.Empty(t, trials.enter("c", shop, now))
	assert.Empty(t, trials.enter("d", shop, now))
}

func TestATrialOutlivesTheAttacherButNotItsLimit(t *testing.T) {
	v := newWorld(attached(time.Second, false)).view()
	trials := newTrials(func(string) {})
	trials.note("a", v.standingOf(v.status))
	next := standing{workload: "Deployment/shop"}
	assert.Equal(t, "a", trials.enter("b", next, now))
	assert.Empty(t, trials.enter("b", next, now.Add(trialLimit)))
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

func TestPausesDoubleUpToTheirLimit(t *testing.T) {
	m := memo{attempts: map[string]attempt{}}
	for _, want := range []time.Duration{firstPause, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second} {
		m.tried("attach", now, 3*time.Second)
		assert.Equal(t, want, m.due("attach", now))
	}
	assert.Zero(t, m.due("other", now))
}
