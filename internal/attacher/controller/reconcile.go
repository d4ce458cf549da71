package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/files"
	"remora.dev/remora/internal/attacher/schedule"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// cacheLag is how far the webhook's caches may be ahead of ours. A pod that was injected
// a moment ago does ask for the agent, whatever we have seen of its workload.
const cacheLag = 10 * time.Second

// settling is how long our own write may take to come back through the watch.
const settling = time.Second

// subject is one pod and one agent, for the length of a reconcile.
type subject struct {
	decide.Decider

	target *target
	memory *retryState
	// files is set once an attach is due, unless the view has NoFiles.
	files *files.Files
}

// observe returns nil for a pod that is gone or going, and for a carrier that is no longer served.
func (c *Controller) observe(ctx context.Context, t *target, name string) (*subject, error) {
	pod, err := c.cluster.Pod(ctx, t.namespace, name)
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil, err
	}
	carriers := c.cluster.Carriers(t.namespace, t.agent)
	if len(carriers) == 0 || carriers[0].UID != t.carrier || !isServed(&carriers[0]) {
		return nil, nil
	}
	chain, err := request.ChainOf(ctx, c.cluster.Lookup, t.namespace, pod.Pod)
	if err != nil {
		return nil, err
	}
	// From here on, a change of the report has the pod reconciled again.
	memory := t.retryStateOf(pod.Pod, chain.Workload())
	seen := view.New(pod.Pod, pod.Facts, chain, carriers, c.cluster.Report(t.namespace, memory.report), clock.Now())
	seen.FindingsRecorded = memory.noted
	return &subject{Decider: decide.For(seen), target: t, memory: memory}, nil
}

// concernsAgent reports whether the pod asks for the agent, has a status for it, or would start its next JVM with it.
func (v *subject) concernsAgent() bool {
	startsWithIt := v.AtStart() && v.Off().Reason == ""
	return v.Asks() || v.Status.State != "" || startsWithIt
}

// reconcile takes one pod a step further, and says when to come back to it.
func (c *Controller) reconcile(ctx context.Context, key schedule.Key, leaveWorker func()) (again time.Duration, err error) {
	t := c.targets.get(key.Namespace, key.Agent)
	if t == nil {
		return 0, nil
	}
	v, err := c.observe(ctx, t, key.Item)
	if err != nil || ctx.Err() != nil {
		return 0, err
	}
	if v == nil || !v.concernsAgent() {
		t.canaries.Update(key.Item, canary.State{})
		t.retryStates.Delete(key.Item)
		return 0, nil
	}
	if young := cacheLag - v.Now.Sub(v.Pod.CreationTimestamp.Time); !v.Asks() && young > 0 && v.Status.Containers == nil {
		return young, nil
	}
	if c.noteFindings(ctx, v) {
		return settling, nil
	}
	acted, trialAgain, err := c.guard(ctx, v)
	if acted || err != nil {
		return settling, err
	}
	if err := c.setSwitch(ctx, v); err != nil {
		return 0, err
	}
	if err := c.addSecrets(ctx, v); err != nil {
		return 0, err
	}

	steps := c.steps(v)
	lookAt, lookAgain, anotherPod := t.turns.Due(v.Decider, v.memory.shown)
	due := -1
	if !v.Choosing() || (lookAt == "" && !anotherPod) {
		due, again = c.schedule(v, steps)
	}
	if due < 0 && lookAt == "" {
		return c.settle(ctx, v, steps, decide.Sooner(again, lookAgain, trialAgain))
	}

	claim := schedule.Claim{Key: key, Pool: "inspect", Workload: v.Workload.String()}
	claim.Limit = cmp.Or(int(v.Carrier.Spec.Attacher.Concurrency), canary.DefaultConcurrency)
	if due >= 0 && steps[due].Mode == wire.Attach {
		claim.Pool = "attach"
	}
	release := c.slots.Take(claim)
	if release == nil {
		return 0, nil
	}
	defer c.queue.Add(key)
	defer release()
	leaveWorker()
	if due < 0 {
		return 0, c.look(ctx, v, lookAt)
	}
	return 0, c.run(ctx, v, steps, due)
}

// steps decides for each container. Only an attach needs the agent's files, and waits if they are missing.
func (c *Controller) steps(v *subject) []decide.Step {
	steps := v.Steps()
	if slices.ContainsFunc(steps, func(s decide.Step) bool { return s.Mode == wire.Attach }) {
		c.addFiles(v)
	}
	if v.NoFiles != nil {
		steps = v.Steps()
		c.queue.AddAfter(v.target.key(v.Pod.Name), files.Patience)
	}
	v.AddRechecks(steps, v.memory.lastSession)
	return steps
}

// schedule returns the index of a step whose session may start now, or -1 and the time until one may.
func (c *Controller) schedule(v *subject, steps []decide.Step) (due int, again time.Duration) {
	m := v.memory
	for i := range steps {
		s := &steps[i]
		if s.Mode == "" || v.GuardOnly() {
			continue
		}
		wait := max(s.Wait, m.due(v.AttemptKey(*s), v.Now))
		if wait <= 0 && s.Mode == wire.Attach {
			if v.target.canaries.Enter(v.Pod.Name, v.CanaryState(v.Status), v.Now) == canary.Wait {
				wait = canary.Timeout / 10
				if s.Record.Inputs != v.Inputs(s.Container) {
					s.Record = decide.With(s.Record, podstatus.Waiting, reason.OnePodFirst.With("another JVM of %s gets agent %s first", v.Workload, v.Name()))
				}
			}
		}
		if wait <= 0 {
			return i, 0
		}
		again = decide.Sooner(again, wait)
	}
	return -1, again
}

// settle reports on a pod that needs no session now.
func (c *Controller) settle(ctx context.Context, v *subject, steps []decide.Step, again time.Duration) (time.Duration, error) {
	callbackProblem, recheck := c.checkCallback(ctx, v, v.memory)
	status := v.Summarize(steps, callbackProblem)
	// Thousands of these must not hold up the writes of an attach. A pod with no status counts as pending too.
	if status.Reason == reason.OnePodFirst.Code && v.Status.State == "" && !v.target.waitingWrites.Allow() {
		status = v.Status
	}
	if err := c.reportTraced(ctx, v, status); err != nil {
		return 0, err
	}
	v.target.canaries.Update(v.Pod.Name, v.CanaryState(status))
	return decide.Sooner(again, recheck, v.InitDeadline()), nil
}
