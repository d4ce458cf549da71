package canary

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnePodGoesFirst(t *testing.T) {
	var woken []string
	canaries := NewTracker(func(pod string) { woken = append(woken, pod) })
	shop, now := State{Workload: "Deployment/shop"}, time.Now()

	assert.Equal(t, First, canaries.Enter("a", shop, now))
	assert.Equal(t, Wait, canaries.Enter("b", shop, now))
	assert.Equal(t, First, canaries.Enter("x", State{Workload: "Deployment/other"}, now), "another workload does not wait")

	canaries.Update("a", shop)
	assert.Equal(t, []string{"b"}, woken, "a was refused, which proves nothing")
	assert.Equal(t, First, canaries.Enter("b", shop, now))
	assert.Equal(t, Wait, canaries.Enter("c", shop, now))
	assert.Equal(t, Wait, canaries.Enter("d", shop, now))

	woken = nil
	canaries.Update("b", State{Workload: shop.Workload, Survived: true})
	assert.ElementsMatch(t, []string{"c", "d"}, woken)
	assert.Equal(t, Follow, canaries.Enter("c", shop, now))
	assert.Equal(t, Follow, canaries.Enter("d", shop, now))
}

func TestACanaryThatGoesFreesTheOthersAndIsForgotten(t *testing.T) {
	var woken []string
	canaries := NewTracker(func(pod string) { woken = append(woken, pod) })
	shop, now := State{Workload: "Deployment/shop"}, time.Now()
	assert.Equal(t, First, canaries.Enter("a", shop, now))
	assert.Equal(t, Wait, canaries.Enter("b", shop, now))

	canaries.Update("a", State{Workload: shop.Workload, Until: now.Add(Soak)})
	canaries.Update("b", shop)
	canaries.Update("idle", shop)
	assert.Empty(t, woken, "the canary still soaks")
	canaries.Update("a", State{})
	assert.Equal(t, []string{"b"}, woken)

	canaries.Update("b", State{})
	assert.Empty(t, canaries.members)
	assert.Empty(t, canaries.workloads)
}
