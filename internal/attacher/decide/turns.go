package decide

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/reason"
)

const (
	// busyPeriod is how soon a pod asks again while another one is being inspected.
	busyPeriod = time.Second
	// retryPeriod is how often an inspection that has shown nothing is repeated.
	retryPeriod = 2 * time.Minute
)

// Turns has the pods of a workload take turns at being inspected, since one of them answers for all. It is safe for concurrent use.
type Turns struct {
	mu   sync.Mutex
	busy map[string]bool
	last *cache.Expiring
}

// NewTurns returns Turns that no pod has had.
func NewTurns() *Turns {
	return &Turns{busy: map[string]bool{}, last: cache.NewExpiringWithClock(clock.Source)}
}

func (t *Turns) get(key string) (last time.Time, busy bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stored, found := t.last.Get(key); found {
		last = stored.(time.Time)
	}
	return last, t.busy[key]
}

// Begin takes the turn for one of a pod's containers. It returns nil if another pod has it.
func (t *Turns) Begin(v Decider, container string) (end func()) {
	key := v.lookKey(container)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.busy[key] {
		return nil
	}
	t.busy[key] = true
	t.last.Set(key, v.Now, 2*view.RetryWindow)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.busy, key)
	}
}

// Due names a container to inspect now, or else says when one may be due, and whether another pod is being inspected.
// Shown names the pod's containers that an inspection has already put on record.
func (t *Turns) Due(v Decider, shown []string) (container string, again time.Duration, anotherPod bool) {
	wanted := v.Agent != nil || reason.NoJVM.Is(v.Refusal)
	allowed := !v.GuardOnly() && !v.Stopped()
	if !wanted || !allowed || podstatus.Finished(v.Pod) {
		return "", 0, false
	}
	for _, name := range slices.Concat(plan.Candidates(v.Pod, v.Facts), v.Request.Containers) {
		last, busy := t.get(v.lookKey(name))
		wait, worthIt := v.untilLook(name, last, shown)
		switch {
		case busy:
			again, anotherPod = Sooner(again, busyPeriod), true
		case worthIt && wait <= 0:
			return name, 0, false
		case worthIt:
			again = Sooner(again, wait)
		}
	}
	return "", again, anotherPod
}

// Sooner returns the least positive duration, or 0.
func Sooner(durations ...time.Duration) (least time.Duration) {
	for _, d := range durations {
		if d > 0 && (least == 0 || d < least) {
			least = d
		}
	}
	return least
}
