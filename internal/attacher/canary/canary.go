// Package canary lets one pod of a workload get an agent first. The others follow once its JVM has survived.
// The attacher and `remora attach` share it.
package canary

import (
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

	waiting bool
}

// Tracker holds the State of each pod. It is safe for concurrent use.
type Tracker struct {
	wake func(pod string)

	mu   sync.Mutex
	pods map[string]State
}

// NewTracker returns a Tracker that calls wake, which must not block, for a pod that may try Enter again.
func NewTracker(wake func(pod string)) *Tracker {
	return &Tracker{wake: wake, pods: map[string]State{}}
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
	t.pods[pod] = own
	turn := t.turn(own.Workload, now)
	if own.waiting = turn == Wait; !own.waiting {
		own.Until = now.Add(Timeout)
	}
	t.pods[pod] = own
	return turn
}

func (t *Tracker) turn(workload string, now time.Time) Turn {
	turn := First
	for _, other := range t.pods {
		switch {
		case other.Workload != workload:
		case other.Survived:
			return Follow
		case other.Until.After(now):
			turn = Wait
		}
	}
	return turn
}

// Update replaces a pod's State, and wakes the pods that waited for it.
func (t *Tracker) Update(pod string, state State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was := t.pods[pod]
	state.waiting = was.waiting && state.Workload != ""
	t.pods[pod] = state
	if state.Until.IsZero() && !state.Survived && !state.waiting {
		delete(t.pods, pod)
	}
	ended := !was.Until.IsZero() && state.Until.IsZero()
	if !ended && (was.Survived || !state.Survived) {
		return
	}
	for name, other := range t.pods {
		if other.waiting && (other.Workload == was.Workload || other.Workload == state.Workload) {
			t.wake(name)
		}
	}
}
