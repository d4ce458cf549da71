package attacher

import (
	"sync"
	"time"
)

const (
	// stalledAfter is when a session stops counting against other workloads.
	stalledAfter = 20 * time.Second
)

// slots bounds the sessions that run at a time. One workload never takes the last slot, and a session that
// stalls gives its slot up, so hung JVMs hold back only their own workload.
type slots struct {
	stalledAfter time.Duration

	mu         sync.Mutex
	freed      *sync.Cond
	active     int
	byWorkload map[string]int
}

func newSlots() *slots {
	s := &slots{stalledAfter: stalledAfter, byWorkload: map[string]int{}}
	s.freed = sync.NewCond(&s.mu)
	return s
}

// take waits for a slot, and returns the function that gives it back.
func (s *slots) take(workload string, limit int) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.active >= limit || s.byWorkload[workload] >= max(limit-1, 1) {
		s.freed.Wait()
	}
	s.active++
	s.byWorkload[workload]++

	stepAside := sync.OnceFunc(func() { s.free(func() { s.active-- }) })
	stalled := time.AfterFunc(s.stalledAfter, stepAside)
	return func() {
		stalled.Stop()
		stepAside()
		s.free(func() {
			if s.byWorkload[workload]--; s.byWorkload[workload] == 0 {
				delete(s.byWorkload, workload)
			}
		})
	}
}

func (s *slots) free(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.freed.Broadcast()
}
