package guard_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// answers runs the session that is due, with this result.
func answers(outcome wire.Outcome, problem *reason.Problem) viewtest.Change {
	return func(w *viewtest.World) {
		result := deliver.Result{Result: wire.Result{Outcome: outcome, Problem: problem, SHA256: viewtest.Digest}, Via: wire.Exec}
		v := decide.For(w.View())
		steps := v.Steps()
		steps[0].Record = v.After(steps[0], result, nil)
		w.Status = v.Summarize(steps, nil)
	}
}

func TestHarm(t *testing.T) {
	var (
		deleted     = func(w *viewtest.World) { w.Pod.DeletionTimestamp = new(viewtest.Ago(0)) }
		outOfMemory = func(w *viewtest.World) { w.App().State.Terminated.Reason = "OOMKilled" }
		struck      = func(w *viewtest.World) { w.Status.EarlyExits = 1 }
		died        = answers(wire.Died, reason.JVMDied.With("gone"))
	)
	for _, test := range []struct {
		name    string
		changes []viewtest.Change
		want    reason.Reason
	}{
		{name: "alive", changes: []viewtest.Change{viewtest.Attached(time.Second, false)}},
		{name: "died while loading", changes: []viewtest.Change{viewtest.AttachBegun(time.Second), viewtest.Exited(3, time.Hour)}, want: reason.JVMDied},
		{name: "died while loading, and was restarted since", changes: []viewtest.Change{viewtest.AttachBegun(time.Second), viewtest.Exited(3, time.Hour), viewtest.Restarted}, want: reason.JVMDied},
		{name: "died under a wrapper", changes: []viewtest.Change{died}, want: reason.JVMDied},
		{name: "died in the soak", changes: []viewtest.Change{viewtest.Attached(time.Second, false), viewtest.Exited(1, time.Hour)}, want: reason.JVMDied},
		{name: "a service exits with 0 in the soak", changes: []viewtest.Change{viewtest.Attached(time.Second, false), viewtest.Exited(0, time.Hour)}, want: reason.JVMDied},
		{name: "killed for memory after the soak", changes: []viewtest.Change{viewtest.Attached(time.Minute, true), viewtest.Exited(137, time.Hour), outOfMemory}, want: reason.JVMDied},
		{name: "died once after the soak", changes: []viewtest.Change{viewtest.Attached(time.Minute, true), viewtest.Exited(1, time.Hour)}},
		{name: "died again after the soak", changes: []viewtest.Change{viewtest.Attached(time.Minute, true), viewtest.Exited(1, time.Hour), struck}, want: reason.JVMDied},
		{name: "died much later", changes: []viewtest.Change{viewtest.Attached(time.Hour, false), viewtest.Exited(1, time.Hour), struck}},
		{name: "was told to end", changes: []viewtest.Change{viewtest.Attached(time.Second, false), viewtest.Exited(guard.ExitSIGTERM, time.Hour)}},
		{name: "a rollout", changes: []viewtest.Change{viewtest.AttachBegun(time.Second), viewtest.Exited(137, time.Hour), deleted}},
		{name: "a node shuts down", changes: []viewtest.Change{viewtest.AttachBegun(time.Second), viewtest.Exited(137, time.Hour), viewtest.Condition(corev1.DisruptionTarget, corev1.ConditionTrue, 0)}},
		{name: "a Job completes", changes: []viewtest.Change{viewtest.OfJob, viewtest.AttachBegun(time.Second), viewtest.Exited(0, time.Hour)}},
		{name: "a Job's JVM ends under a wrapper", changes: []viewtest.Change{viewtest.OfJob, died}},
		{name: "a Job fails of the attach", changes: []viewtest.Change{viewtest.OfJob, viewtest.AttachBegun(time.Second), viewtest.Exited(3, time.Hour)}, want: reason.JVMDied},

		{name: "three crashes at start are only a suspicion", changes: []viewtest.Change{viewtest.Switchable, viewtest.Exited(1, time.Second), viewtest.Restarts(2)}},
		{name: "the agent holds a Job", changes: []viewtest.Change{viewtest.Injected, viewtest.OfJob, answers(wire.Failed, reason.AgentHoldsJVM.With("upload"))}, want: reason.AgentHoldsJVM},
		{name: "the app's own image cannot be pulled", changes: []viewtest.Change{viewtest.Switchable, viewtest.CannotPull("remora-look-app", time.Hour)}},
		{name: "a look holds the pod", changes: []viewtest.Change{viewtest.Switchable, viewtest.Looked(1, `{"hidden":["A"]}`)}},
		{name: "a look cannot run", changes: []viewtest.Change{viewtest.Switchable, viewtest.Looked(128, "exec format error")}, want: reason.CrashLoop},
		{name: "a pull has just failed", changes: []viewtest.Change{viewtest.Injected, viewtest.CannotPull("remora-copy-probe", time.Second)}},
		{name: "stuck on our init container", changes: []viewtest.Change{viewtest.Injected, viewtest.CannotPull("remora-copy-probe", guard.StuckAfter)}, want: reason.CrashLoop},
		{name: "stuck on another agent's", changes: []viewtest.Change{viewtest.Injected, viewtest.CannotPull("remora-copy-other", time.Hour)}},
		{name: "stuck on the user's", changes: []viewtest.Change{viewtest.Injected, viewtest.CannotPull("migrate", time.Hour)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := viewtest.New(test.changes...)
			harm := decide.For(w.View()).Judge(guard.Evidence{}).Halt
			if test.want.Code == "" {
				require.Nil(t, harm)
				return
			}
			require.NotNil(t, harm)
			assert.Equal(t, test.want.Code, harm.Code)

			w.Status = decide.For(w.View()).AfterHalt(harm)
			v := decide.For(w.View())
			w.Status = v.Summarize(v.Steps(), nil)
			assert.Nil(t, decide.For(w.View()).Judge(guard.Evidence{}).Halt, "the same evidence must not undo a resume")
		})
	}
}

func TestAStrikeOutlivesTheRecordOfItsRun(t *testing.T) {
	for since, want := range map[time.Duration]int{time.Minute: 1, time.Hour: 0} {
		w := viewtest.New(viewtest.Attached(since, true), viewtest.Exited(1, time.Hour), viewtest.Restarted, answers(wire.Loaded, nil))
		assert.Equal(t, want, w.Status.EarlyExits, "a death %s after the attach", since)
	}
}

func TestEvictable(t *testing.T) {
	var (
		neverReady = viewtest.Condition(corev1.PodReady, corev1.ConditionFalse, time.Hour)
		onceReady  = viewtest.Condition(corev1.PodReady, corev1.ConditionFalse, time.Second)
		probed     = func(w *viewtest.World) { w.Pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{} }
		superseded = func(w *viewtest.World) { w.Status.Revision, w.Carrier.Status.Checked.Revision.Name = "r1", "r2" }
		down       = viewtest.Exited(1, time.Second)
		stuck      = viewtest.CannotPull("remora-copy-probe", time.Hour)
		held       = viewtest.Looked(1, `{"hidden":["A"]}`)
		ownerless  = func(w *viewtest.World) { w.Pod.OwnerReferences = nil }
	)
	for name, test := range map[string]struct {
		changes []viewtest.Change
		want    bool
	}{
		"with no switch, never ready":                    {[]viewtest.Change{viewtest.Injected, viewtest.Halted, neverReady, down}, true},
		"with no switch, ready only for lack of a probe": {[]viewtest.Change{viewtest.Injected, viewtest.Halted, onceReady, down}, true},
		"with no switch, once passed its probe":          {[]viewtest.Change{viewtest.Injected, viewtest.Halted, onceReady, down, probed}, false},
		"with a switch":                                  {[]viewtest.Change{viewtest.Switchable, viewtest.Halted, neverReady, down}, false},
		"stuck":                                          {[]viewtest.Change{viewtest.Switchable, viewtest.Halted, stuck}, true},
		"stuck, and paused":                              {[]viewtest.Change{viewtest.Switchable, viewtest.Halted, stuck, viewtest.Paused}, false},
		"ready":                                          {[]viewtest.Change{viewtest.Injected, viewtest.Halted, viewtest.Condition(corev1.PodReady, corev1.ConditionTrue, time.Hour)}, false},
		"stuck on a revision that is mended":             {[]viewtest.Change{viewtest.Injected, stuck, superseded, func(w *viewtest.World) { w.Status.CausedHalt = true }}, true},
		"of an older revision, and slow":                 {[]viewtest.Change{viewtest.Injected, neverReady, superseded}, false},
		"not halted":                                     {[]viewtest.Change{viewtest.Injected, neverReady, down}, false},
		"clean":                                          {[]viewtest.Change{viewtest.Halted, neverReady, down}, false},
		"held by its look":                               {[]viewtest.Change{viewtest.Switchable, held}, true},
		"held by its look, and paused":                   {[]viewtest.Change{viewtest.Switchable, held, viewtest.Paused}, true},
		"passed by its look":                             {[]viewtest.Change{viewtest.Switchable, viewtest.Looked(0, `{"hidden":["A"]}`)}, false},
		"a Job would count it as failed":                 {[]viewtest.Change{viewtest.Injected, viewtest.Halted, stuck, viewtest.OfJob}, false},
		"no controller would replace it":                 {[]viewtest.Change{viewtest.Injected, viewtest.Halted, stuck, ownerless}, false},
	} {
		assert.Equal(t, test.want, decide.For(viewtest.New(test.changes...).View()).Evictable(), name)
	}
}
