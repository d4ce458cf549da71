package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

const (
	// Patience is how long a workload may block, and how long a replacement may take.
	Patience = 30 * time.Minute
	// DefaultConcurrency is how many workloads restart at once.
	DefaultConcurrency = 5
	// evictAfter follows an eviction's record. Meanwhile the cause reaches the cache of each webhook.
	evictAfter = 2 * time.Second
	// retryAfter follows a refused eviction.
	retryAfter = 30 * time.Second
	maxRecords = 1000
)

// Cluster is all that a pass does beside deciding.
type Cluster interface {
	// Inspect returns a workload with all its pods. Unless it has to be fresh, a recent answer will do.
	Inspect(w Workload, fresh bool) (Workload, error)
	// Evict evicts that very pod, if no one else is evicting one of the workload.
	Evict(w Workload, pod Pod) error
}

// Restarts is one pass over the workloads that need a restart.
type Restarts struct {
	Cluster Cluster
	// Started is when this process began. A pod that was created before then may have missed the webhook.
	Now, Started time.Time
	// Slots is how many workloads restart at once. With none, the user restarts them.
	Slots int
	// Records are those of the last pass that was stored.
	Records []v1alpha1.WorkloadRestart
	// Allowed says whether a pod's turn has come.
	Allowed func(Workload, Pod) bool
	// The rest is for a rollout. Waits says what it waits for in a workload that has no pod to evict, Excused lists the failures
	// that hold no slot, and a pod with the Withdrawn revision goes even if it is not ready.
	Waits     func(Workload) string
	Excused   []string
	Withdrawn string
	// Since stands for the BlockedSince that a full list of Records may have lost.
	Since time.Time

	busy int
}

// Outcome is the result of a pass.
type Outcome struct {
	// Records has one for each workload that is restarting, blocked, failed or passed over.
	Records []v1alpha1.WorkloadRestart
	// Queued lists the workloads that wait for a slot.
	Queued []string
}

// Run follows up on the recorded evictions, carries out those that are due, and records the next.
func (r *Restarts) Run(workloads []Workload) (out Outcome) {
	type item struct {
		Workload
		record v1alpha1.WorkloadRestart
		// begun says that the workload has had a slot. due is a pod to evict now.
		begun bool
		due   *Pod
	}
	items, index := make([]item, len(workloads)), make(map[string]int, len(workloads))
	for i, w := range workloads {
		items[i], index[w.Key()] = item{Workload: w, record: v1alpha1.WorkloadRestart{Workload: w.Key()}}, i
	}
	for _, record := range r.Records {
		if i, listed := index[record.Workload]; listed {
			items[i].record = *record.DeepCopy()
		} else if record.Eviction != nil {
			items = append(items, item{Workload: ofRecord(record), record: *record.DeepCopy()})
		}
	}
	for i := range items {
		if it := &items[i]; it.record.Eviction != nil {
			it.begun, it.due = it.record.State == v1alpha1.RestartRunning, r.follow(&it.Workload, &it.record)
		}
		if r.holdsSlot(items[i].record) {
			r.busy++
		}
	}
	// A workload goes on to its last pod before another begins.
	ordered := slices.Concat(slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !it.begun }), slices.DeleteFunc(items, func(it item) bool { return it.begun }))
	for _, it := range ordered {
		switch {
		case it.due != nil:
			r.evict(it.Workload, *it.due, &it.record)
		case it.record.Eviction == nil && r.next(it.Workload, &it.record):
			out.Queued = append(out.Queued, it.Key())
		}
		if it.record.State != "" {
			out.Records = append(out.Records, it.record)
		}
	}
	urgency := []v1alpha1.RestartState{v1alpha1.RestartFailed, v1alpha1.RestartRunning, v1alpha1.RestartBlocked, v1alpha1.RestartPassedOver}
	slices.SortFunc(out.Records, func(a, b v1alpha1.WorkloadRestart) int {
		return cmp.Or(slices.Index(urgency, a.State)-slices.Index(urgency, b.State), strings.Compare(a.Workload, b.Workload))
	})
	return out
}

// holdsSlot counts a failure too, so that what fails everywhere reaches only so many workloads.
func (r *Restarts) holdsSlot(record v1alpha1.WorkloadRestart) bool {
	return record.Eviction != nil && (record.State == v1alpha1.RestartRunning || (record.State == v1alpha1.RestartFailed && !slices.Contains(r.Excused, record.Workload)))
}

// follow judges a recorded eviction by the pod's UID. It returns the pod if that is to be evicted now, and removes the record's
// Eviction if that is over or has lost its ground.
func (r *Restarts) follow(w *Workload, record *v1alpha1.WorkloadRestart) *Pod {
	eviction, wait := record.Eviction, retryAfter
	if record.State == v1alpha1.RestartRunning {
		wait = evictAfter
	}
	due := r.Now.Sub(eviction.Time.Time).Abs() >= wait
	seen, err := r.Cluster.Inspect(*w, record.State == v1alpha1.RestartRunning || (due && record.State != v1alpha1.RestartFailed))
	if err != nil {
		// An eviction that was refused may have gone through since.
		if record.Message = clip(err.Error()); record.State != v1alpha1.RestartFailed {
			record.State = v1alpha1.RestartRunning
		}
		return nil
	}
	*w = seen
	if !seen.has(func(pod Pod) bool { return pod.UID == eviction.UID && !pod.Terminating }) {
		r.judgeReplacement(seen, record)
		return nil
	}
	pod, found := seen.victim(r.Allowed)
	if !found || r.Slots == 0 || seen.Exempt != "" || r.obstacle(seen, pod) != "" || pod.UID != eviction.UID || pod.Goal != eviction.Goal || !seen.newest().Equal(eviction.Newest.Time) {
		record.Eviction = nil
		return nil
	}
	if !due {
		return nil
	}
	return &pod
}

func (r *Restarts) judgeReplacement(w Workload, record *v1alpha1.WorkloadRestart) {
	eviction, waits := record.Eviction, w.unsteady(r.Now, "")
	if !w.Counted && len(w.Pods) < int(eviction.Pods) {
		waits = cmp.Or(waits, "pod "+eviction.Pod+" has no replacement yet")
	}
	for _, pod := range w.Pods {
		switch wrong := ""; {
		case !pod.Created.After(eviction.Newest.Time) || pod.Terminating:
		case !pod.Settled:
			waits = cmp.Or(waits, "Remora is not done with pod "+pod.Name)
		case pod.Need != "" && pod.Goal == eviction.Goal && (pod.Injected || pod.Created.After(r.Started)):
			wrong = "still " + string(pod.Need)
			fallthrough
		case pod.Need == "" && pod.Failure != "":
			record.State = v1alpha1.RestartFailed
			record.Message = clip(fmt.Sprintf("pod %s replaced %s, and %s", pod.Name, eviction.Pod, cmp.Or(wrong, "has failed: "+pod.Failure)))
			return
		}
	}
	late := r.Now.Sub(eviction.Time.Time) > Patience
	switch next, found := w.victim(r.Allowed); {
	case waits == "" || (late && len(w.Pods) == 0 && !w.Counted) || (found && r.down(next) != ""):
		*record = v1alpha1.WorkloadRestart{Workload: record.Workload}
	case late:
		record.State, record.Message = v1alpha1.RestartFailed, clip(fmt.Sprintf("%s after the eviction of pod %s, %s", Patience, eviction.Pod, waits))
	case record.State != v1alpha1.RestartFailed:
		record.State, record.Message, record.BlockedSince = v1alpha1.RestartRunning, clip(waits), metav1.Time{}
	}
}

// down names a pod that may go although it is not ready.
func (r *Restarts) down(pod Pod) string {
	if r.Withdrawn != "" && pod.Has == r.Withdrawn && pod.ReadySince.IsZero() {
		return pod.Name
	}
	return ""
}

func (r *Restarts) obstacle(w Workload, pod Pod) string {
	return cmp.Or(pod.Futile, w.unsteady(r.Now, r.down(pod)))
}

func (r *Restarts) evict(w Workload, pod Pod, record *v1alpha1.WorkloadRestart) {
	if !r.holdsSlot(*record) {
		if r.busy >= r.Slots {
			r.block(record, record.Message)
			return
		}
		r.busy++
	}
	err := r.Cluster.Evict(w, pod)
	record.Eviction.Time = metav1.NewTime(r.Now)
	if err != nil {
		// The pod may be going whatever the answer was.
		if seen, unseen := r.Cluster.Inspect(w, true); unseen == nil && seen.has(func(p Pod) bool { return p.UID == pod.UID && !p.Terminating }) {
			r.busy--
			r.block(record, fmt.Sprintf("pod %s cannot be evicted: %v", pod.Name, err))
			return
		}
	}
	record.State, record.Message = v1alpha1.RestartRunning, "pod "+pod.Name+" is being deleted"
}

// next records an eviction, or why there is none. It reports whether the workload waits for a slot.
func (r *Restarts) next(w Workload, record *v1alpha1.WorkloadRestart) (queued bool) {
	pod, found := w.victim(r.Allowed)
	if found && r.Slots > 0 && w.Exempt == "" {
		if r.busy >= r.Slots {
			if record.State == v1alpha1.RestartRunning {
				record.State = ""
			} else if !record.BlockedSince.IsZero() {
				r.block(record, record.Message)
			}
			return record.State == ""
		}
		var err error
		if w, err = r.Cluster.Inspect(w, false); err != nil {
			r.block(record, err.Error())
			return false
		}
		pod, found = w.victim(r.Allowed)
	}
	switch {
	case !found && r.Waits != nil && r.Waits(w) != "":
		r.block(record, r.Waits(w))
	case !found:
		*record = v1alpha1.WorkloadRestart{Workload: record.Workload}
	case w.Exempt != "" && (r.Slots > 0 || w.finite()):
		*record = v1alpha1.WorkloadRestart{Workload: record.Workload, State: v1alpha1.RestartPassedOver, Message: w.Exempt}
	case r.Slots == 0:
		r.block(record, "its pods need a restart, which is left to you")
	case r.obstacle(w, pod) != "":
		r.block(record, r.obstacle(w, pod))
	default:
		r.busy++
		record.State, record.Message = v1alpha1.RestartRunning, "pod "+pod.Name+" "+string(pod.Need)
		record.Eviction = &v1alpha1.RestartEviction{
			Eviction: v1alpha1.Eviction{Pod: pod.Name, UID: pod.UID, Time: metav1.NewTime(r.Now)},
			Goal:     pod.Goal, Newest: metav1.NewTime(w.newest()), Pods: int32(len(w.Pods)), Owner: w.UID, //nolint:gosec // a count of pods
		}
	}
	return false
}

func (r *Restarts) block(record *v1alpha1.WorkloadRestart, cause string) {
	if record.BlockedSince.IsZero() {
		if record.BlockedSince = metav1.NewTime(r.Now); record.State == "" && len(r.Records) >= maxRecords {
			record.BlockedSince = metav1.NewTime(r.Since)
		}
	}
	if record.State, record.Message = v1alpha1.RestartBlocked, clip(cause); r.Now.Sub(record.BlockedSince.Time) > Patience {
		record.State = v1alpha1.RestartPassedOver
	}
}

// clip bounds what a tenant's names and webhooks can put into a status.
func clip(text string) string { return fmt.Sprintf("%.200s", text) }
