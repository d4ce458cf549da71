package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/api/v1alpha1"
)

func TestSimulationOfAThousandWorkloads(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, seed, 1000, "1", "10%", "50%")
			f.agent.Spec.Rollout.MaxConcurrent, f.faults = 60, 0.1
			for _, a := range f.apps {
				switch n := f.random.IntN(1000); {
				case n < 3:
					a.canary = true
				case n < 8:
					a.crashesOn = "r2"
				case n < 20:
					a.sick = true
				case n < 30:
					a.budgetUntil = f.now.Add(1000 * time.Hour)
				case n < 80:
					a.budgetUntil = f.now.Add(time.Duration(f.random.IntN(120)) * time.Minute)
				case n < 180:
					a.exempt = "it has opted out"
				}
			}
			stuck := func(a *app) bool { return a.exempt != "" || a.sick || a.budgetUntil.After(f.now.Add(100*time.Hour)) }
			f.revision = "r2"
			var last v1alpha1.RolloutStatus
			pauses := 0
			f.until("the last step", func() bool {
				s := f.status()
				if s.Step > last.Step && last.Step > 0 && s.Phase != v1alpha1.RolloutComplete {
					require.GreaterOrEqual(t, f.now.Sub(last.SoakSince.Time), defaultSoak)
					require.False(t, last.SoakSince.IsZero())
					require.LessOrEqual(t, f.on("r2"), []int{10, 120, 520}[last.Step-1], "at the end of step %d", last.Step)
				}
				if last.Phase == v1alpha1.RolloutPaused && s.Resumed == last.Resumed {
					require.Equal(t, last.Reach, s.Reach, "a paused rollout reaches no further")
				}
				if last = s; s.Phase == v1alpha1.RolloutPaused && f.random.IntN(10) == 0 {
					pauses++
					f.resume()
					last = f.status()
				}
				return s.Phase == v1alpha1.RolloutComplete
			})
			assert.Positive(t, pauses)
			f.until("the stragglers", func() bool {
				return !slices.ContainsFunc(f.apps, func(a *app) bool { return !stuck(a) && !a.runs(f.wants(a)) })
			})
			passedOver := 0
			for _, a := range f.apps {
				switch {
				case stuck(a):
					passedOver++
					assert.Zero(t, a.evictions)
					assert.True(t, slices.ContainsFunc(f.status().Workloads, func(r v1alpha1.WorkloadRestart) bool { return r.Workload == "shop/"+a.source.String() }), "the status lists %s", a.source)
				case a.crashesOn != "":
					assert.True(t, a.runs("r1"))
					assert.Equal(t, 2, a.evictions, "one pod got the bad revision, and was replaced")
				default:
					assert.True(t, a.runs("r2"))
					assert.Equal(t, a.replicas, a.evictions)
				}
			}
			assert.Greater(t, passedOver, 50)

			f.agent.Annotations[v1alpha1.AnnotationRolloutUndone] = "r2"
			f.until("everyone to return", func() bool { return f.on("r1") == len(f.apps) })
			assert.Equal(t, "r1", f.agent.Status.LastGood.Revision.Name)
		})
	}
}

func TestStepsAreRoundedUpAndFollowTheCanary(t *testing.T) {
	f := newFleet(t, 1, 7, "5%", "2", "34%")
	f.apps[4].canary, f.revision = true, "r2"
	for step, want := range []int{1, 2, 3, 4} {
		f.until("a soak", func() bool { s := f.status(); return int(s.Step) == step && !s.SoakSince.IsZero() })
		assert.Equal(t, want, f.on("r2"), "step %d", step)
		assert.Equal(t, fmt.Sprintf("%d/4", step), f.status().Progress)
		assert.True(t, f.apps[4].runs("r2"))
		assert.Equal(t, "r1", f.wants(f.apps[6]))
		assert.Equal(t, "r1", f.agent.Status.LastGood.Revision.Name)
	}
	f.untilPhase(v1alpha1.RolloutComplete)
	assert.Equal(t, 7, f.on("r2"))
	assert.Equal(t, "r2", f.agent.Status.LastGood.Revision.Name)
}

func TestAStepKeepsItsSizeWhileAWorkloadsOnlyPodIsReplaced(t *testing.T) {
	f := newFleet(t, 1, 3, "1")
	first := f.apps[0]
	first.replicas = 1
	first.pods = first.pods[:1]
	first.noNewPodUntil = f.now.Add(5 * time.Minute)
	f.revision = "r2"
	f.until("a soak", func() bool { return !f.status().SoakSince.Time.IsZero() })
	assert.True(t, first.runs("r2"))
	assert.Equal(t, first.place, f.status().Reach.Through)
	assert.Len(t, f.evicted, 1)
}

func TestWithoutEvictAStepWaitsForAJVMThatTriesTheRevision(t *testing.T) {
	f := newFleet(t, 1, 3, "1")
	f.agent.Spec.Rollout.Restart, f.revision = "", "r2"
	f.run(2 * time.Hour)
	assert.Empty(t, f.evicted)
	assert.Equal(t, "no JVM has tried revision r2 yet: restart a pod of shop/"+f.apps[0].source.String(), f.status().Message)
	f.apps[0].pods = f.apps[0].pods[1:]
	f.untilPhase(v1alpha1.RolloutComplete)
	assert.Empty(t, f.evicted)
}

func TestAStepOfExemptWorkloadsTakesInOneThatCanRestart(t *testing.T) {
	f := newFleet(t, 1, 4, "1")
	f.apps[0].exempt, f.apps[1].exempt, f.revision = "no", "no", "r2"
	f.until("a soak", func() bool { return !f.status().SoakSince.Time.IsZero() })
	assert.Equal(t, []string{"r2", "r1", "r2", "r1"}, []string{f.wants(f.apps[0]), f.wants(f.apps[1]), f.wants(f.apps[2]), f.wants(f.apps[3])})
	assert.True(t, f.apps[2].runs("r2"))
}

func TestAReplacementThatIsNeverReadyPausesUntilAnUndo(t *testing.T) {
	f := newFleet(t, 1, 3, "1")
	f.apps[0].hangsOn, f.revision = "r2", "r2"
	f.run(2 * time.Hour)
	assert.Equal(t, v1alpha1.RolloutPaused, f.status().Phase)
	assert.Contains(t, f.status().Workloads[0].Message, "has not been ready")
	assert.Len(t, f.evicted, 1)
	f.agent.Annotations[v1alpha1.AnnotationRolloutUndone] = "r2"
	f.until("everyone to return", func() bool { return f.on("r1") == 3 })
	assert.Len(t, f.evicted, 2)
}

func TestWrongReplacementsHoldTheirSlots(t *testing.T) {
	f := newFleet(t, 1, 20)
	f.untilPhase(v1alpha1.RolloutComplete)
	for _, a := range f.apps {
		a.missed, a.pods[0].Has = true, ""
	}
	f.run(2 * time.Hour)
	assert.Len(t, f.evicted, DefaultConcurrency)
	f.resume()
	f.run(2 * time.Hour)
	assert.Len(t, f.evicted, 2*DefaultConcurrency)
}

func TestAReplacementThatMissedAnAbsentOperatorIsReplaced(t *testing.T) {
	f := newFleet(t, 1, 1)
	a := f.apps[0]
	a.missed, f.revision = true, "r2"
	f.until("an eviction", func() bool { return len(f.evicted) == 1 })
	f.started = f.now.Add(tick)
	f.step()
	a.missed = false
	f.untilPhase(v1alpha1.RolloutComplete)
	assert.True(t, a.runs("r2"))
}

func TestAPauseStopsEvictions(t *testing.T) {
	f := newFleet(t, 1, 2)
	f.revision = "r2"
	f.until("a record", func() bool { return len(f.status().Workloads) > 0 })
	f.agent.Annotations[v1alpha1.AnnotationRolloutPaused] = "true"
	f.run(time.Hour)
	assert.Empty(t, f.evicted)
	delete(f.agent.Annotations, v1alpha1.AnnotationRolloutPaused)
	f.untilPhase(v1alpha1.RolloutComplete)
	assert.Equal(t, 2, f.on("r2"))
}

func TestARevisionThatIsReplacedHalfWayIsNotTheLastGood(t *testing.T) {
	f := newFleet(t, 1, 3, "1")
	f.revision = "r2"
	f.until("a soak", func() bool { return !f.status().SoakSince.Time.IsZero() })
	f.revision = "r3"
	f.step()
	assert.Equal(t, "r1", f.status().Previous.Revision.Name)
	f.revision = "r1"
	f.step()
	assert.Equal(t, v1alpha1.RolloutComplete, f.status().Phase, "going back takes no steps")
	f.until("everyone to return", func() bool { return f.on("r1") == 3 })
}

func TestMoreBlockedWorkloadsThanTheStatusListsArePassedOver(t *testing.T) {
	f := newFleet(t, 1, maxRecords+200)
	for _, a := range f.apps[1:] {
		a.sick = true
	}
	f.revision = "r2"
	f.untilPhase(v1alpha1.RolloutComplete)
	assert.Len(t, f.status().Workloads, maxRecords)
	assert.EqualValues(t, maxRecords+199, f.status().PassedOver)
}
