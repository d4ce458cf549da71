package attacher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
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

func TestHarm(t *testing.T) {
	var (
		deleted     = func(w *world) { w.pod.DeletionTimestamp = new(ago(0)) }
		outOfMemory = func(w *world) { w.app().State.Terminated.Reason = "OOMKilled" }
		struck      = func(w *world) { w.status.EarlyExits = 1 }
		newJAR      = func(w *world) { w.carrier.Status.Checked.SHA256 = "d2" }
		died        = answers(wire.Died, reason.JVMDied.With("gone"))
	)
	for _, test := range []struct {
		name    string
		changes []change
		// peers is how many pods like this one exist.
		peers int
		want  reason.Reason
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

		{name: "two crashes at start", changes: []change{injected, exited(1, time.Second), restarts(1)}},
		{name: "three crashes at start", changes: []change{injected, exited(1, time.Second), restarts(2)}, want: reason.CrashLoop},
		{name: "running after three crashes", changes: []change{injected, restarts(3)}},
		{name: "a third long run ends", changes: []change{injected, exited(1, time.Hour), restarts(2)}},
		{name: "crashes without the agent", changes: []change{exited(1, time.Second), restarts(5)}},
		{name: "crashes with an older agent", changes: []change{injected, exited(1, time.Second), restarts(5), newJAR}},
		{name: "one pod of a Job fails", changes: []change{injected, ofJob, exited(1, time.Second)}, peers: 1},
		{name: "three pods of a Job fail", changes: []change{injected, ofJob, exited(1, time.Second)}, peers: 3, want: reason.CrashLoop},
		{name: "three pods of a Job complete", changes: []change{injected, ofJob, exited(0, time.Second)}, peers: 3},

		{name: "a pull has just failed", changes: []change{injected, cannotPull("remora-copy-probe", time.Second)}},
		{name: "stuck on our init container", changes: []change{injected, cannotPull("remora-copy-probe", stuckAfter)}, want: reason.CrashLoop},
		{name: "stuck on another agent's", changes: []change{injected, cannotPull("remora-copy-other", time.Hour)}},
		{name: "stuck on the user's", changes: []change{injected, cannotPull("migrate", time.Hour)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(test.changes...)
			peers := func() (pods []*corev1.Pod) {
				for range test.peers {
					pods = append(pods, w.cached())
				}
				return pods
			}
			harm := w.view().harm(peers)
			if test.want.Code == "" {
				require.Nil(t, harm)
				return
			}
			require.NotNil(t, harm)
			assert.Equal(t, test.want.Code, harm.Code)

			w.status = w.view().afterHalt(harm)
			v := w.view()
			w.status = v.summarize(v.steps(), nil)
			assert.Nil(t, w.view().harm(peers), "the same evidence must not undo a resume")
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
		ownerless  = func(w *world) { w.pod.OwnerReferences = nil }
	)
	for name, test := range map[string]struct {
		changes []change
		want    bool
	}{
		"never ready":                          {[]change{injected, halted, neverReady}, true},
		"ready only for lack of a probe":       {[]change{injected, halted, onceReady, exited(1, time.Second)}, true},
		"once passed its probe":                {[]change{injected, halted, onceReady, exited(1, time.Second), probed}, false},
		"ready":                                {[]change{injected, halted, condition(corev1.PodReady, corev1.ConditionTrue, time.Hour)}, false},
		"crashed by a revision that is mended": {[]change{injected, neverReady, superseded, func(w *world) { w.status.CausedHalt = true }}, true},
		"of an older revision, and slow":       {[]change{injected, neverReady, superseded}, false},
		"not halted":                           {[]change{injected, neverReady}, false},
		"clean":                                {[]change{halted, neverReady}, false},
		"a Job would count it as failed":       {[]change{injected, halted, neverReady, ofJob}, false},
		"no controller would replace it":       {[]change{injected, halted, neverReady, ownerless}, false},
	} {
		assert.Equal(t, test.want, newWorld(test.changes...).view().evictable(), name)
	}
}

func TestAHaltHolds(t *testing.T) {
	halt := v1alpha1.Halt{SHA256: digest, Revision: "r1", Resume: "1"}
	checked := func(sha256, revision string) *v1alpha1.CheckedCarrier {
		return &v1alpha1.CheckedCarrier{SHA256: sha256, Revision: v1alpha1.Revision{Name: revision}}
	}
	same := checked(digest, "r1")
	assert.True(t, holds(halt, same, []string{"2", "1"}, true), "while one pod has the old resume value")
	assert.True(t, holds(halt, same, nil, true), "while the workload has no pod")
	assert.False(t, holds(halt, same, []string{"2"}, true), "after a resume")
	assert.False(t, holds(halt, checked("d2", "r1"), []string{"1"}, true), "with another JAR")
	assert.False(t, holds(halt, checked(digest, "r2"), []string{"1"}, true), "with another revision")
	assert.True(t, holds(v1alpha1.Halt{SHA256: digest}, same, []string{""}, true), "if it was stored with no revision")
	assert.False(t, holds(halt, same, nil, false), "once the workload is gone")
	assert.Len(t, withHalt([]v1alpha1.Halt{halt}, halt), 1)
}
