package attacher

import (
	"cmp"
	"context"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// cacheLag is how far the webhook's caches may be ahead of ours. A pod that was injected
// a moment ago does ask for the agent, whatever we have seen of its workload.
const cacheLag = 10 * time.Second

// reconcile takes one pod a step further, and says when to look at it again.
func (a *attacher) reconcile(ctx context.Context, name string) (again time.Duration, err error) {
	for hasSlot := false; ; hasSlot = true {
		v, err := a.observe(ctx, name)
		if err != nil || ctx.Err() != nil {
			return 0, err
		}
		if v == nil || (!v.asks() && v.status.State == "") {
			a.canaries.Update(name, canary.State{})
			a.retryStates.Delete(name)
			return 0, nil
		}
		if young := cacheLag - v.now.Sub(v.pod.CreationTimestamp.Time); !v.asks() && young > 0 && v.status.Containers == nil {
			return young, nil
		}
		if acted, err := a.guard(ctx, v); acted || err != nil {
			return time.Second, err
		}

		steps := v.steps()
		due, again := a.schedule(v, steps)
		switch {
		case due < 0:
			return a.settle(ctx, v, steps, again)
		case hasSlot:
			defer a.queue.Add(name)
			if steps[due].mode == wire.Attach {
				defer a.endAttach()
				if !a.beginAttach() {
					return 0, nil
				}
			}
			return 0, a.run(ctx, v, steps, due)
		}
		// The wait can be long, and the agent may be paused or halted by its end. So look again.
		defer a.slotsFor(steps[due].mode).take(v.workload.String(), cmp.Or(int(v.carrier.Spec.Attacher.Concurrency), canary.DefaultConcurrency))()
	}
}

func (a *attacher) slotsFor(mode wire.Mode) *slots {
	if mode == wire.Attach {
		return a.attachSlots
	}
	return a.inspectSlots
}

// schedule returns the index of a step whose session may start now, or -1 and the time until one may.
func (a *attacher) schedule(v *view, steps []step) (due int, again time.Duration) {
	m := a.retryStateOf(v)
	for i := range steps {
		s := &steps[i]
		if s.mode == "" {
			continue
		}
		wait := max(s.wait, m.due(v.attemptKey(*s), v.now))
		if wait <= 0 && s.mode == wire.Attach {
			if a.canaries.Enter(v.pod.Name, v.canaryState(v.status), v.now) == canary.Wait {
				wait = canary.Timeout / 10
				if s.record.Inputs != v.inputs(s.container) {
					s.record = with(s.record, podstatus.Waiting, reason.OnePodFirst.With("another JVM of %s gets agent %s first", v.workload, v.name()))
				}
			}
		}
		if wait <= 0 {
			return i, 0
		}
		again = sooner(again, wait)
	}
	return -1, again
}

// attemptKey is the same for sessions that repeat one another.
func (v *view) attemptKey(s step) string {
	return names.Hash(s.record.ID, string(s.mode), v.inputs(s.container), v.files(v.request.TLS || v.hasTLS(s.record)).version)
}

// settle reports on a pod that needs no session now.
func (a *attacher) settle(ctx context.Context, v *view, steps []step, again time.Duration) (time.Duration, error) {
	callbackProblem, recheck := a.checkCallback(ctx, v, a.retryStateOf(v))
	status := v.summarize(steps, callbackProblem)
	if err := a.reportTraced(ctx, v, status); err != nil {
		return 0, err
	}
	a.canaries.Update(v.pod.Name, v.canaryState(status))
	evictAgain, err := a.evictIfDue(ctx, v)
	return sooner(again, recheck, evictAgain, v.initDeadline()), err
}

// sooner returns the least positive duration, or 0.
func sooner(durations ...time.Duration) (least time.Duration) {
	for _, d := range durations {
		if d > 0 && (least == 0 || d < least) {
			least = d
		}
	}
	return least
}
