package webhook

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/names"
)

const (
	// passAge is how long one pod's dry run stands for its owner's next pods. A policy that is newer than that can
	// refuse a pod, which its controller then creates again.
	passAge    = 10 * time.Second
	maxPasses  = 4096
	maxDryRuns = 16
	// maxPreflight leaves the webhook most of its default timeout.
	maxPreflight = 2 * time.Second
)

// Preflight keeps the webhook from getting a pod refused, by trying each change in a dry run first.
type Preflight struct {
	dryRun  DryRun
	passed  *cache.LRUExpireCache
	running singleflight.Group
	slots   *semaphore.Weighted
}

// NewPreflight returns a Preflight that makes its dry runs with d.
func NewPreflight(d DryRun) *Preflight {
	return &Preflight{dryRun: d, passed: cache.NewLRUExpireCache(maxPasses), slots: semaphore.NewWeighted(maxDryRuns)}
}

// harms reports whether the API server refuses a pod with the changes and not without. It takes at most half of
// timeout, if that is set, and with no answer by then it reports false.
func (p *Preflight) harms(ctx context.Context, timeout time.Duration, pod *corev1.Pod, spec json.RawMessage, change admission.Outcome, options patch.Options) bool {
	if len(change.Operations) == 0 {
		return false
	}
	key := preflightKey(pod, spec, change.Operations)
	if _, passed := p.passed.Get(key); passed {
		return false
	}
	limit := maxPreflight
	if timeout > 0 {
		limit = min(limit, timeout/2)
	}
	harms, _, _ := p.running.Do(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		if p.slots.Acquire(ctx, 1) != nil {
			return false, nil
		}
		defer p.slots.Release(1)
		if p.dryRun.Refusal(ctx, &pod.ObjectMeta, spec, change, options) != nil && p.dryRun.admitsUnchanged(ctx, &pod.ObjectMeta, spec) {
			// A refusal is never remembered: anyone who reaches the webhook can ask in the name of any owner.
			return true, nil
		}
		p.passed.Add(key, struct{}{}, passAge)
		return false, nil
	})
	return harms == true
}

// preflightKey is the same for the pods of one owner that get the same change. Their specs differ in a random volume name,
// and their annotations in a trace ID.
func preflightKey(pod *corev1.Pod, spec json.RawMessage, operations []patch.Operation) string {
	like := string(spec)
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		like = string(owner.UID)
	}
	change, _ := json.Marshal(slices.DeleteFunc(slices.Clone(operations), func(o patch.Operation) bool { return !strings.HasPrefix(o.Path, "/spec/") }))
	return names.LongHash(pod.Namespace, like, string(change))
}
