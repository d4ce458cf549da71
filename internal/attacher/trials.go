package attacher

import (
	"context"
	"sync"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
)

// trialLimit ends the turn of a first pod that can no longer be reached.
const trialLimit = 5 * time.Minute

// trials lets one pod of each workload go first. It mirrors the pods' statuses, and adds the attaches under way.
type trials struct {
	wake func(pod string)

	mu   sync.Mutex
	pods map[string]standing
}

// standing is one pod's part in its workload's trial.
type standing struct {
	workload string
	// until is when a pod on trial stops holding up the others.
	until    time.Time
	survived bool
	waiting  bool
}

func newTrials(wake func(pod string)) *trials {
	return &trials{wake: wake, pods: map[string]standing{}}
}

// standingOf reads a pod's standing from a status.
func (v *view) standingOf(status podstatus.Status) standing {
	s := standing{workload: v.workload.String()}
	for name, record := range status.Containers {
		if onTrial(record) && !v.ended(name) {
			s.until = record.Touched.Add(trialLimit)
		}
		s.survived = s.survived || (record.Survived && record.SHA256 == v.carrier.Status.Checked.SHA256)
	}
	return s
}

// enter starts a pod's attach, unless another goes first. Then it returns that pod's name, which is the pod's
// own if one of its containers is on trial. The pod is woken when that changes.
func (t *trials) enter(pod string, own standing, now time.Time) (first string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pods[pod] = own
	for name, other := range t.pods {
		if other.workload != own.workload {
			continue
		}
		if other.survived {
			first = ""
			break
		}
		if other.until.After(now) {
			first = name
		}
	}
	if own.waiting = first != ""; !own.waiting {
		own.until = now.Add(trialLimit)
	}
	t.pods[pod] = own
	return first
}

// note replaces a pod's standing. The zero standing is that of a pod that is gone.
func (t *trials) note(pod string, now standing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was := t.pods[pod]
	now.waiting = was.waiting && now.workload != ""
	t.pods[pod] = now
	if now.until.IsZero() && !now.survived && !now.waiting {
		delete(t.pods, pod)
	}
	if (was.until.IsZero() || !now.until.IsZero()) && (was.survived || !now.survived) {
		return
	}
	for name, other := range t.pods {
		if other.waiting && (other.workload == was.workload || other.workload == now.workload) {
			t.wake(name)
		}
	}
}

// recallTrials reads the standings from the pods' statuses, before any attach starts.
func (a *attacher) recallTrials(ctx context.Context) {
	for _, pod := range a.pods.list() {
		if v, err := a.observe(ctx, pod.Name); err == nil && v != nil {
			a.trials.note(pod.Name, v.standingOf(v.status))
		}
	}
}
