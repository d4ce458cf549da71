package schedule

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxSessions bounds the sessions of the whole attacher, and so their memory.
	maxSessions = 128
	// stalledAfter is when a session stops counting against the other workloads of its namespace.
	stalledAfter = 20 * time.Second
)

// Claim asks for a slot.
type Claim struct {
	Key Key
	// Pool keeps kinds of session apart, so that inspecting a burst of new pods holds up no attach.
	Pool     string
	Workload string
	// Limit is how many sessions of the pool may run at a time, for the key's agent and namespace.
	Limit int
}

// Slots bounds the sessions that run at a time, by three rules:
//   - A pool has its Limit. A session that stalls no longer counts toward it.
//   - One workload never takes a pool's last slot, so hung JVMs hold back only their own workload.
//   - A namespace gets a slot only while it has fewer than are free, so it never has more than half of them.
//
// A key that gets no slot waits its turn, and is woken once a slot is kept for it.
type Slots struct {
	// wake must not block.
	wake func(Key)

	mu          sync.Mutex
	total       int
	inNamespace map[string]int
	inPool      map[pool]int
	inWorkload  map[workload]int
	// lines has the waiting keys of each workload, in the order in which the workloads are served.
	lines   []*line
	lineOf  map[workload]*line
	waiting map[Key]bool
	kept    map[Key]workload
}

type pool struct{ namespace, agent, name string }

type workload struct {
	pool pool
	name string
}

type line struct {
	workload workload
	limit    int
	keys     []Key
}

// NewSlots returns Slots that are all free.
func NewSlots(wake func(Key)) *Slots {
	return &Slots{
		wake: wake, inNamespace: map[string]int{}, inPool: map[pool]int{}, inWorkload: map[workload]int{},
		lineOf: map[workload]*line{}, waiting: map[Key]bool{}, kept: map[Key]workload{},
	}
}

// Take returns the function that gives the slot back, or nil if the key has to wait.
func (s *Slots) Take(claim Claim) (release func()) {
	w := workload{pool{claim.Key.Namespace, claim.Key.Agent, claim.Pool}, claim.Workload}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch kept, found := s.kept[claim.Key]; {
	case found && kept == w:
		delete(s.kept, claim.Key)
	case s.hasRoom(w, claim.Limit):
		s.count(w, 1)
		add(s.inPool, w.pool, 1)
	default:
		s.wait(claim, w)
		return nil
	}
	leavePool := sync.OnceFunc(func() { s.free(func() { add(s.inPool, w.pool, -1) }) })
	stalled := time.AfterFunc(stalledAfter, leavePool)
	return func() {
		stalled.Stop()
		leavePool()
		s.free(func() { s.count(w, -1) })
	}
}

// Pass is for the end of a key's turn. If it has not used the slot that was kept for it, the next key gets that.
func (s *Slots) Pass(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w, found := s.kept[key]; found {
		delete(s.kept, key)
		s.count(w, -1)
		add(s.inPool, w.pool, -1)
		s.serveLines()
	}
}

func (s *Slots) hasRoom(w workload, limit int) bool {
	fairShare := s.inNamespace[w.pool.namespace] < maxSessions-s.total
	return fairShare && s.inPool[w.pool] < limit && s.inWorkload[w] < max(limit-1, 1)
}

func (s *Slots) count(w workload, n int) {
	s.total += n
	add(s.inNamespace, w.pool.namespace, n)
	add(s.inWorkload, w, n)
}

func add[K comparable](counts map[K]int, key K, n int) {
	counts[key] += n
	if counts[key] == 0 {
		delete(counts, key)
	}
}

func (s *Slots) wait(claim Claim, w workload) {
	if s.waiting[claim.Key] {
		return
	}
	s.waiting[claim.Key] = true
	if s.lineOf[w] == nil {
		s.lineOf[w] = &line{workload: w}
		s.lines = append(s.lines, s.lineOf[w])
	}
	own := s.lineOf[w]
	own.limit = claim.Limit
	own.keys = append(own.keys, claim.Key)
}

func (s *Slots) free(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.serveLines()
}

func (s *Slots) serveLines() {
	for {
		i := slices.IndexFunc(s.lines, func(l *line) bool { return s.hasRoom(l.workload, l.limit) })
		if i < 0 {
			return
		}
		served := s.lines[i]
		key := served.keys[0]
		served.keys = served.keys[1:]
		s.lines = slices.Delete(s.lines, i, i+1)
		if len(served.keys) > 0 {
			s.lines = append(s.lines, served)
		} else {
			delete(s.lineOf, served.workload)
		}
		delete(s.waiting, key)
		if _, already := s.kept[key]; !already {
			s.kept[key] = served.workload
			s.count(served.workload, 1)
			add(s.inPool, served.workload.pool, 1)
		}
		s.wake(key)
	}
}
