package schedule

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func claim(namespace, workload, pod string, limit int) Claim {
	return Claim{Key: Key{Namespace: namespace, Item: pod}, Workload: workload, Limit: limit}
}

func TestHungJVMsHoldBackOnlyTheirOwnWorkload(t *testing.T) {
	for limit, wantDelay := range map[int]time.Duration{4: 0, 1: stalledAfter} {
		synctest.Test(t, func(t *testing.T) {
			woken := make(chan string, 20)
			slots := NewSlots(func(key Key) { woken <- key.Item })
			var hung []func()
			for i := range 10 {
				if release := slots.Take(claim("shop", "hung", fmt.Sprint("hung-", i), limit)); release != nil {
					hung = append(hung, release)
				}
			}
			assert.Len(t, hung, max(limit-1, 1))

			began, other := time.Now(), claim("shop", "other", "other", limit)
			release := slots.Take(other)
			if release == nil {
				assert.Equal(t, "other", <-woken)
				release = slots.Take(other)
			}
			release()
			assert.Equal(t, wantDelay, time.Since(began))

			for _, release := range hung {
				release()
			}
			for i := len(hung); i < 10; i++ {
				next := claim("shop", "hung", <-woken, limit)
				assert.Equal(t, fmt.Sprint("hung-", i), next.Key.Item)
				// Every other one has no use for its turn any more.
				if i%2 == 0 {
					slots.Take(next)()
				}
				slots.Pass(next.Key)
			}
			assert.Zero(t, slots.total)
			assert.Empty(t, slots.inPool)
		})
	}
}

func TestHangingNamespacesLeaveSlotsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := NewSlots(func(Key) {})
		for namespace, want := range []int{64, 32, 16, 8} {
			got := 0
			for pod := range 200 {
				if slots.Take(claim(fmt.Sprint(namespace), fmt.Sprint(pod), fmt.Sprint(pod), 64)) != nil {
					got++
				}
			}
			assert.Equal(t, want, got)
		}
		time.Sleep(time.Hour)
		assert.NotNil(t, slots.Take(claim("well", "shop", "shop", 4)), "also once the others have stalled")
	})
}

func TestAFreedSlotGoesToThePodThatHasWaitedLongest(t *testing.T) {
	queue := NewQueue()
	defer queue.ShutDown()
	slots := NewSlots(queue.AddAhead)
	release := slots.Take(claim("shop", "a", "first", 1))
	assert.Nil(t, slots.Take(claim("shop", "b", "second", 1)))
	for _, pod := range []string{"newcomer", "another", "second"} {
		queue.Add(Key{Namespace: "shop", Item: pod})
	}
	release()
	assert.Nil(t, slots.Take(claim("shop", "c", "newcomer", 1)), "the slot is kept")
	next, _ := queue.Get()
	assert.Equal(t, "second", next.Item)
	assert.Equal(t, 2, queue.Len())
	assert.NotNil(t, slots.Take(claim("shop", "b", "second", 1)))
}

func TestNamespacesTakeTurnsInTheQueue(t *testing.T) {
	queue := NewQueue()
	defer queue.ShutDown()
	for pod := range 10_000 {
		queue.Add(Key{Namespace: "crowded", Item: fmt.Sprint(pod)})
	}
	queue.Add(Key{Namespace: "quiet", Item: "shop"})
	var order []string
	for range 3 {
		key, _ := queue.Get()
		order = append(order, key.Namespace+"/"+key.Item)
	}
	require.Equal(t, []string{"crowded/0", "quiet/shop", "crowded/1"}, order)
}
