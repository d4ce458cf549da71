package controller

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/names"
)

const (
	initialBackoff = 500 * time.Millisecond
	// maxBackoff is for causes that take a person to remove, and shortBackoff for those that pass by themselves.
	maxBackoff   = 2 * time.Minute
	shortBackoff = 10 * time.Second
)

// retryState is what the attacher remembers of a pod and can afford to forget. Only the pod's own reconcile uses it.
type retryState struct {
	uid types.UID
	// report names its workload's, and is the one field that others may read.
	report string
	// noted says that the findings of the pod's look are on record.
	noted bool
	// shown names the containers that a look has put on record.
	shown []string
	// lastSession is when a helper last spoke about the pod, or when we first saw it.
	lastSession time.Time
	attempts    map[string]attempt
	// resolved and unresolvedSince are about the callback name.
	resolved        bool
	unresolvedSince time.Time
}

type attempt struct {
	backoff time.Duration
	next    time.Time
}

func (t *target) retryStateOf(pod *corev1.Pod, workload request.Source) *retryState {
	report := names.Report(workload.Kind, workload.Name)
	if held, ok := t.retryStates.Load(pod.Name); ok && held.(*retryState).uid == pod.UID && held.(*retryState).report == report {
		return held.(*retryState)
	}
	m := &retryState{uid: pod.UID, report: report, lastSession: clock.Now(), attempts: map[string]attempt{}}
	t.retryStates.Store(pod.Name, m)
	return m
}

// due is the time until something may be tried again.
func (m *retryState) due(what string, now time.Time) time.Duration {
	if last, ok := m.attempts[what]; ok {
		return last.next.Sub(now)
	}
	return 0
}

// tried doubles the backoff before the next attempt, up to limit.
func (m *retryState) tried(what string, now time.Time, limit time.Duration) {
	maps.DeleteFunc(m.attempts, func(_ string, old attempt) bool { return now.Sub(old.next) > view.RetryWindow })
	backoff := min(max(2*m.attempts[what].backoff, initialBackoff), limit)
	m.attempts[what] = attempt{backoff: backoff, next: now.Add(backoff)}
}
