package attacher

import (
	"slices"
	"sync"
	"time"
)

const (
	// stalledAfter is when a session stops counting against other workloads.
	stalledAfter = 20 * time.Second
)

// slots bounds the sessions that run at a time. One workload never takes the last slot, and a session that
// stalls gives its slot up, so hung JVMs hold back only their own workload. A pod that gets none waits its turn, as a name in a list.
type slots struct {
	stalledAfter time.Duration
	// wake has a pod try again, and must not block.
	wake func(pod string)

	mu         sync.Mutex
	limit      int
	active     int
	byWorkload map[string]int
	waiting    []waiter
	listed     map[string]bool
	// woken holds the pods for which a slot is kept free.
	woken map[string]bool
}

type waiter struct{ pod, workload string }

func newSlots(wake func(pod string)) *slots {
	return &slots{stalledAfter: stalledAfter, wake: wake, byWorkload: map[string]int{}, listed: map[string]bool{}, woken: map[string]bool{}}
}

func (s *slots) hasRoom(workload string) bool {
	return s.active < s.limit && s.byWorkload[workload] < max(s.limit-1, 1)
}

// take returns the function that gives the slot back. With no slot it returns nil, and wakes the pod when there may be one.
func (s *slots) take(pod, workload string, limit int) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := len(s.waiting)
	if s.woken[pod] {
		place = 0
	}
	delete(s.woken, pod)
	if s.limit = limit; !s.hasRoom(workload) || s.active+len(s.woken) >= limit {
		if !s.listed[pod] {
			s.waiting, s.listed[pod] = slices.Insert(s.waiting, place, waiter{pod, workload}), true
		}
		s.wakeNext()
		return nil
	}
	s.active++
	s.byWorkload[workload]++
	stepAside := sync.OnceFunc(func() { s.free(func() { s.active-- }) })
	stalled := time.AfterFunc(s.stalledAfter, stepAside)
	return func() {
		stalled.Stop()
		s.free(func() {
			if s.byWorkload[workload]--; s.byWorkload[workload] == 0 {
				delete(s.byWorkload, workload)
			}
		})
		stepAside()
	}
}

// pass is for the end of a pod's reconcile. If that was woken and has taken no slot, the next pod is.
func (s *slots) pass(pod string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.woken[pod] {
		delete(s.woken, pod)
		s.wakeNext()
	}
}

func (s *slots) free(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.wakeNext()
}

func (s *slots) wakeNext() {
	for s.active+len(s.woken) < s.limit {
		i := slices.IndexFunc(s.waiting, func(w waiter) bool { return s.hasRoom(w.workload) })
		if i < 0 {
			return
		}
		pod := s.waiting[i].pod
		s.waiting, s.woken[pod] = slices.Delete(s.waiting, i, i+1), true
		delete(s.listed, pod)
		s.wake(pod)
	}
}
