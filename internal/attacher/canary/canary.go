// Package canary lets one pod of a workload get an agent first. The others follow once its JVM has survived.
// The attacher and `remora attach` share it.
package canary

import (
	"cmp"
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
	// workloadOf has the pods that count in one of workloads.
	workloadOf map[string]string
	workloads  map[string]*workload
}

// workload holds pods by their names.
type workload struct {
	until             map[string]time.Time
	survived, waiting map[string]bool
}

// NewTracker returns a Tracker that calls wake, which must not block, for a pod that may try Enter again.
func NewTracker(wake func(pod string)) *Tracker {
	return &Tracker{wake: wake, workloadOf: map[string]string{}, workloads: map[string]*workload{}}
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
	w := t.put(pod, own)
	delete(w.waiting, pod)
	if len(w.survived) > 0 {
		return Follow
	}
	for _, until := range w.until {
		if until.After(now) {
			w.waiting[pod] = true
			return Wait
		}
	}
	w.until[pod] = now.Add(Timeout)
	return First
}

// Update replaces a pod's State, and wakes the pods that waited for it.
func (t *Tracker) Update(pod string, state State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := cmp.Or(t.workloadOf[pod], state.Workload)
	if name == "" {
		return
	}
	w := t.workload(name)
	wasFirst, hadSurvived := !w.until[pod].IsZero(), w.survived[pod]
	if t.put(pod, state); (wasFirst && w.until[pod].IsZero()) || (!hadSurvived && w.survived[pod]) {
		for _, waiting := range slices.Sorted(maps.Keys(w.waiting)) {
			t.wake(waiting)
		}
	}
	if now := t.workload(state.Workload); now.until[pod].IsZero() && !now.survived[pod] && !now.waiting[pod] {
		delete(t.workloadOf, pod)
	}
	for _, name := range []string{name, state.Workload} {
		if w := t.workload(name); len(w.until)+len(w.survived)+len(w.waiting) == 0 {
			delete(t.workloads, name)
		}
	}
}

func (t *Tracker) workload(name string) *workload {
	if t.workloads[name] == nil {
		t.workloads[name] = &workload{until: map[string]time.Time{}, survived: map[string]bool{}, waiting: map[string]bool{}}
	}
	return t.workloads[name]
}

// put keeps a pod waiting while its workload stays the same.
func (t *Tracker) put(pod string, state State) *workload {
	if was, known := t.workloadOf[pod]; known {
		w := t.workload(was)
		delete(w.until, pod)
		if delete(w.survived, pod); was != state.Workload {
			delete(w.waiting, pod)
		}
	}
	w := t.workload(state.Workload)
	if t.workloadOf[pod] = state.Workload; !state.Until.IsZero() {
		w.until[pod] = state.Until
	}
	if state.Survived {
		w.survived[pod] = true
	}
	return w
}
