package attacher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

func restarts(count int32) change { return func(w *world) { w.app().RestartCount = count } }

func condition(kind corev1.PodConditionType, status corev1.ConditionStatus, since time.Duration) change {
	return func(w *world) {
		w.pod.Status.Conditions = append(w.pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: ago(since)})
	}
}

func cannotPull(initContainer string, since time.Duration) change {
	return func(w *world) {
		w.pod.Status.StartTime = new(ago(since))
		w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{
			{Name: initContainer, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
		}
	}
}

func looked(code int32, message string) change {
	return func(w *world) {
		w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{
			{Name: "remora-look-app", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}}},
		}
	}
}

func TestHarm(t *testing.T) {
	var (
		deleted     = func(w *world) { w.pod.DeletionTimestamp = new(ago(0)) }
		outOfMemory = func(w *world) { w.app().State.Terminated.Reason = "OOMKilled" }
		struck      = func(w *world) { w.status.EarlyExits = 1 }
		died        = answers(wire.Died, reason.JVMDied.With("gone"))
	)
	for _, test := range []struct {
		name    string
		changes []change
		want    reason.Reason
	}{
		{name: "alive", changes: []change{attached(time.Second, false)}},
		{name: "died while loading", changes: []change{attachBegun(time.Second), exited(3, time.Hour)}, want: reason.JVMDied},
		{name: "died while loading, and was restarted since", changes: []change{attachBegun(time.Second), exited(3, time.Hour), restarted}, want: reason.JVMDied},
		{name: "died under a wrapper", changes: []change{died}, want: reason.JVMDied},
		{name: "died in the soak", changes: []change{attached(time.Second, false), exited(1, time.Hour)}, want: reason.JVMDied},
		{name: "a service exits with 0 in the soak", changes: []change{attached(time.Second, false), exited(0, time.Hour)}, want: reason.JVMDied},
		{name: "killed for memory after the soak", changes: []change{attached(time.Minute, true), exited(137, time.Hour), outOfMemory}, want: reason.JVMDied},
		{name: "died once after the soak", changes: []change{attached(time.Minute, true), exited(1, time.Hour)}},
		{name: "died again after the soak", changes: []change{attached(time.Minute, true), exited(1, time.Hour), struck}, want: reason.JVMDied},
		{name: "died much later", changes: []change{attached(time.Hour, false), exited(1, time.Hour), struck}},
		{name: "was told to end", changes: []change{attached(time.Second, false), exited(exitSIGTERM, time.Hour)}},
		{name: "a rollout", changes: []change{attachBegun(time.Second), exited(137, time.Hour), deleted}},
		{name: "a node shuts down", changes: []change{attachBegun(time.Second), exited(137, time.Hour), condition(corev1.DisruptionTarget, corev1.ConditionTrue, 0)}},
		{name: "a Job completes", changes: []change{ofJob, attachBegun(time.Second), exited(0, time.Hour)}},
		{name: "a Job's JVM ends under a wrapper", changes: []change{ofJob, died}},
		{name: "a Job fails of the attach", changes: []change{ofJob, attachBegun(time.Second), exited(3, time.Hour)}, want: reason.JVMDied},

		{name: "three crashes at start are only a suspicion", changes: []change{switchable, exited(1, time.Second), restarts(2)}},
		{name: "the agent holds a Job", changes: []change{injected, ofJob, answers(wire.Failed, reason.AgentHoldsJVM.With("upload"))}, want: reason.AgentHoldsJVM},
		{name: "the app's own image cannot be pulled", changes: []change{switchable, cannotPull("remora-look-app", time.Hour)}},
		{name: "a look holds the pod", changes: []change{switchable, looked(1, `{"hidden":["A"]}`)}},
		{name: "a look cannot run", changes: []change{switchable, looked(128, "exec format error")}, want: reason.CrashLoop},
		{name: "a pull has just failed", changes: []change{injected, cannotPull("remora-copy-probe", time.Second)}},
		{name: "stuck on our init container", changes: []change{injected, cannotPull("remora-copy-probe", stuckAfter)}, want: reason.CrashLoop},
		{name: "stuck on another agent's", changes: []change{injected, cannotPull("remora-copy-other", time.Hour)}},
		{name: "stuck on the user's", changes: []change{injected, cannotPull("migrate", time.Hour)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(test.changes...)
			harm := w.view().judge(evidence{}).halt
			if test.want.Code == "" {
				require.Nil(t, harm)
				return
			}
			require.NotNil(t, harm)
			assert.Equal(t, test.want.Code, harm.Code)

			w.status = w.view().afterHalt(harm)
			v := w.view()
			w.status = v.summarize(v.steps(), nil)
			assert.Nil(t, w.view().judge(evidence{}).halt, "the same evidence must not undo a resume")
		})
	}
}

func TestAStrikeOutlivesTheRecordOfItsRun(t *testing.T) {
	for since, want := range map[time.Duration]int{time.Minute: 1, time.Hour: 0} {
		w := newWorld(attached(since, true), exited(1, time.Hour), restarted, answers(wire.Loaded, nil))
		assert.Equal(t, want, w.status.EarlyExits, "a death %s after the attach", since)
	}
}

func TestEvictable(t *testing.T) {
	var (
		neverReady = condition(corev1.PodReady, corev1.ConditionFalse, time.Hour)
		onceReady  = condition(corev1.PodReady, corev1.ConditionFalse, time.Second)
		probed     = func(w *world) { w.pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{} }
		superseded = func(w *world) { w.status.Revision, w.carrier.Status.Checked.Revision.Name = "r1", "r2" }
		down       = exited(1, time.Second)
		stuck      = cannotPull("remora-copy-probe", time.Hour)
		held       = looked(1, `{"hidden":["A"]}`)
		ownerless  = func(w *world) { w.pod.OwnerReferences = nil }
	)
	for name, test := range map[string]struct {
		changes []change
		want    bool
	}{
		"with no switch, never ready":                    {[]change{injected, halted, neverReady, down}, true},
		"with no switch, ready only for lack of a probe": {[]change{injected, halted, onceReady, down}, true},
		"with no switch, once passed its probe":          {[]change{injected, halted, onceReady, down, probed}, false},
		"with a switch":                                  {[]change{switchable, halted, neverReady, down}, false},
		"stuck":                                          {[]change{switchable, halted, stuck}, true},
		"stuck, and paused":                              {[]change{switchable, halted, stuck, paused}, false},
		"ready":                                          {[]change{injected, halted, condition(corev1.PodReady, corev1.ConditionTrue, time.Hour)}, false},
		"stuck on a revision that is mended":             {[]change{injected, stuck, superseded, func(w *world) { w.status.CausedHalt = true }}, true},
		"of an older revision, and slow":                 {[]change{injected, neverReady, superseded}, false},
		"not halted":                                     {[]change{injected, neverReady, down}, false},
		"clean":                                          {[]change{halted, neverReady, down}, false},
		"held by its look":                               {[]change{switchable, held}, true},
		"held by its look, and paused":                   {[]change{switchable, held, paused}, true},
		"passed by its look":                             {[]change{switchable, looked(0, `{"hidden":["A"]}`)}, false},
		"a Job would count it as failed":                 {[]change{injected, halted, stuck, ofJob}, false},
		"no controller would replace it":                 {[]change{injected, halted, stuck, ownerless}, false},
	} {
		assert.Equal(t, test.want, newWorld(test.changes...).view().evictable(), name)
	}
}
