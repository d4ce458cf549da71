package attacher

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	firstPause = 500 * time.Millisecond
	// longestPause is for causes that take a person to remove, and shortPause for those that pass by themselves.
	longestPause = 2 * time.Minute
	shortPause   = 10 * time.Second
)

// memo is what the attacher remembers of a pod and can afford to forget. Only the pod's own reconcile uses it.
type memo struct {
	uid      types.UID
	attempts map[string]attempt
	// resolved and unresolvedSince are about the callback name.
	resolved        bool
	unresolvedSince time.Time
}

type attempt struct {
	pause time.Duration
	next  time.Time
}

func (a *attacher) memoOf(v *view) *memo {
	if held, ok := a.memos.Load(v.pod.Name); ok && held.(*memo).uid == v.pod.UID {
		return held.(*memo)
	}
	m := &memo{uid: v.pod.UID, attempts: map[string]attempt{}}
	a.memos.Store(v.pod.Name, m)
	return m
}

// due is the time until something may be tried again.
func (m *memo) due(what string, now time.Time) time.Duration {
	if last, ok := m.attempts[what]; ok {
		return last.next.Sub(now)
	}
	return 0
}

// tried doubles the pause before the next attempt, up to limit.
func (m *memo) tried(what string, now time.Time, limit time.Duration) {
	maps.DeleteFunc(m.attempts, func(_ string, old attempt) bool { return now.Sub(old.next) > patience })
	pause := min(max(2*m.attempts[what].pause, firstPause), limit)
	m.attempts[what] = attempt{pause: pause, next: now.Add(pause)}
}
