package attacher

import (
	"fmt"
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
			woken := make(chan string, 20)
			slots := newSlots(func(pod string) { woken <- pod })
			var hung []func()
			for i := range 10 {
				if release := slots.take(fmt.Sprint("hung-", i), "hung", limit); release != nil {
					hung = append(hung, release)
				}
			}
			assert.Len(t, hung, max(limit-1, 1))

			began := time.Now()
			release := slots.take("other", "other", limit)
			if release == nil {
				assert.Equal(t, "other", <-woken)
				release = slots.take("other", "other", limit)
			}
			release()
			assert.Equal(t, wantDelay, time.Since(began))

			for _, release := range hung {
				release()
			}
			for i := len(hung); i < 10; i++ {
				pod := <-woken
				assert.Equal(t, fmt.Sprint("hung-", i), pod)
				// Every other one has no use for its turn any more.
				if i%2 == 0 {
					slots.take(pod, "hung", limit)()
				}
				slots.pass(pod)
			}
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

func TestAFreedSlotGoesToThePodThatHasWaitedLongest(t *testing.T) {
	queue, addAhead := newQueue()
	defer queue.ShutDown()
	s := newSlots(addAhead)
	release := s.take("first", "a", 1)
	assert.Nil(t, s.take("second", "b", 1))
	for _, pod := range []string{"newcomer", "another", "second"} {
		queue.Add(pod)
	}
	release()
	assert.Nil(t, s.take("newcomer", "c", 1), "the slot is kept")
	next, _ := queue.Get()
	assert.Equal(t, "second", next)
	assert.Equal(t, 2, queue.Len())
	assert.NotNil(t, s.take("second", "b", 1))
}
