// Package canary lets one pod of a workload get an agent first. The others follow once its JVM has survived.
// The attacher and `remora attach` share it.
package canary

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// Soak is how long the canary's JVM must outlive its attach.
	Soak = 5 * time.Second
	// Timeout ends the turn of a canary that can no longer be reached.
	Timeout = 5 * time.Minute
	// DefaultConcurrency is how many pods follow at a time.
	DefaultConcurrency = 4
)

// State is what one pod shows about the agent's safety for its workload. The zero State is that of a pod that is gone.
type State struct {
	Workload string
	// Until is when a pod whose attach or soak is under way stops holding up the others.
	Until time.Time
	// Survived says that one of its JVMs has outlived the soak.
	Survived bool
}

// Tracker holds the State of each pod. It is safe for concurrent use.
type Tracker struct {
	wake func(pod string)

	mu sync.Mutex
	// members names the workload of each pod that is first, has survived or waits. Most pods do none of that.
	members   map[string]string
	workloads map[string]*workload
}

type member struct {
	State

	waiting bool
}

// workload holds pods by their names.
type workload struct {
	until             map[string]time.Time
	survived, waiting map[string]bool
}

func (w *workload) hasCanary(now time.Time) bool {
	for _, until := range w.until {
		if until.After(now) {
			return true
		}
	}
	return false
}

// NewTracker returns a Tracker that calls wake, which must not block, for a pod that may try Enter again.
func NewTracker(wake func(pod string)) *Tracker {
	return &Tracker{wake: wake, members: map[string]string{}, workloads: map[string]*workload{}}
}

// Turn is the answer to a pod that asks to be attached.
type Turn int

// The turns.
const (
	// Wait means that another pod, or another container of this one, is the canary.
	Wait Turn = iota
	// First means that the pod is the canary.
	First
	// Follow means that a canary has survived.
	Follow
)

// Enter records that a pod's attach begins, unless it has to Wait. Call Update when the attach and its soak have ended.
func (t *Tracker) Enter(pod string, own State, now time.Time) Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.take(pod)
	turn := t.turn(own, now)
	if turn == First {
		own.Until = now.Add(Timeout)
	}
	t.put(pod, member{own, turn == Wait})
	return turn
}

func (t *Tracker) turn(own State, now time.Time) Turn {
	others := t.workloads[own.Workload]
	if own.Survived || (others != nil && len(others.survived) > 0) {
		return Follow
	}
	if own.Until.After(now) || (others != nil && others.hasCanary(now)) {
		return Wait
	}
	return First
}

// Update replaces a pod's State, and wakes the pods that waited for it.
func (t *Tracker) Update(pod string, state State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was := t.take(pod)
	if was.Workload != state.Workload {
		if !was.Until.IsZero() {
			t.wakeAll(was.Workload)
		}
		was = member{}
	}
	t.put(pod, member{state, was.waiting})
	ended, survived := !was.Until.IsZero() && state.Until.IsZero(), !was.Survived && state.Survived
	if ended || survived {
		t.wakeAll(state.Workload)
	}
}

func (t *Tracker) wakeAll(name string) {
	if w := t.workloads[name]; w != nil {
		for _, pod := range slices.Sorted(maps.Keys(w.waiting)) {
			t.wake(pod)
		}
	}
}

// take forgets a pod, and returns what was known of it.
func (t *Tracker) take(pod string) member {
	name, known := t.members[pod]
	if !known {
		return member{}
	}
	w := t.workloads[name]
	was := member{State{Workload: name, Until: w.until[pod], Survived: w.survived[pod]}, w.waiting[pod]}
	delete(t.members, pod)
	delete(w.until, pod)
	delete(w.survived, pod)
	delete(w.waiting, pod)
	if len(w.until)+len(w.survived)+len(w.waiting) == 0 {
		delete(t.workloads, name)
	}
	return was
}

func (t *Tracker) put(pod string, m member) {
	if m.Until.IsZero() && !m.Survived && !m.waiting {
		return
	}
	w := t.workloads[m.Workload]
	if w == nil {
		w = &workload{until: map[string]time.Time{}, survived: map[string]bool{}, waiting: map[string]bool{}}
	}
	t.members[pod], t.workloads[m.Workload] = m.Workload, w
	if !m.Until.IsZero() {
		w.until[pod] = m.Until
	}
	if m.Survived {
		w.survived[pod] = true
	}
	if m.waiting {
		w.waiting[pod] = true
	}
}
