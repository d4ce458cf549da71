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

// settling is how long our own write may take to come back through the watch.
const settling = time.Second

// reconcile takes one pod a step further, and says when to look at it again.
func (a *attacher) reconcile(ctx context.Context, name string, leaveWorker func()) (again time.Duration, err error) {
	v, err := a.observe(ctx, name)
	if err != nil || ctx.Err() != nil {
		return 0, err
	}
	if v == nil || (!v.asks() && v.status.State == "" && (!v.atStart() || v.off().reason != "")) {
		a.canaries.Update(name, canary.State{})
		a.retryStates.Delete(name)
		return 0, nil
	}
	if young := cacheLag - v.now.Sub(v.pod.CreationTimestamp.Time); !v.asks() && young > 0 && v.status.Containers == nil {
		return young, nil
	}
	if a.noteFindings(ctx, v) {
		return settling, nil
	}
	acted, trialAgain, err := a.guard(ctx, v)
	if acted || err != nil {
		return settling, err
	}
	if err := a.setSwitch(ctx, v); err != nil {
		return 0, err
	}
	steps := v.steps()
	v.addRechecks(steps)
	lookAt, lookAgain, othersLook := a.dueLook(v)
	due := -1
	if !v.choosing() || (lookAt == "" && !othersLook) {
		due, again = a.schedule(v, steps)
	}
	slots := a.inspectSlots
	if due < 0 && lookAt == "" {
		return a.settle(ctx, v, steps, sooner(again, lookAgain, trialAgain))
	} else if due >= 0 && steps[due].mode == wire.Attach {
		slots = a.attachSlots
	}
	release := slots.take(name, v.workload.String(), cmp.Or(int(v.carrier.Spec.Attacher.Concurrency), canary.DefaultConcurrency))
	if release == nil {
		return 0, nil
	}
	defer a.queue.Add(name)
	defer release()
	leaveWorker()
	return 0, a.act(ctx, v, steps, due, lookAt)
}

// act runs the session of steps[due], or with none, looks at a container.
func (a *attacher) act(ctx context.Context, v *view, steps []step, due int, lookAt string) error {
	if due < 0 {
		return a.look(ctx, v, lookAt)
	}
	if steps[due].mode == wire.Attach {
		defer a.endAttach()
		if !a.beginAttach() {
			return nil
		}
	}
	return a.run(ctx, v, steps, due)
}

// schedule returns the index of a step whose session may start now, or -1 and the time until one may.
func (a *attacher) schedule(v *view, steps []step) (due int, again time.Duration) {
	m := v.memory
	for i := range steps {
		s := &steps[i]
		if s.mode == "" || v.guardOnly {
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
	callbackProblem, recheck := a.checkCallback(ctx, v, v.memory)
	status := v.summarize(steps, callbackProblem)
	// Thousands of these must not hold up the writes of an attach. A pod with no status counts as pending too.
	if status.Reason == reason.OnePodFirst.Code && v.status.State == "" && !a.waitingWrites.Allow() {
		status = v.status
	}
	if err := a.reportTraced(ctx, v, status); err != nil {
		return 0, err
	}
	a.canaries.Update(v.pod.Name, v.canaryState(status))
	return sooner(again, recheck, v.initDeadline()), nil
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
