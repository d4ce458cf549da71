package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

var (
	seenNoJVM  = viewtest.Seen(v1alpha1.ContainerReport{JVM: v1alpha1.JVMNone})
	seenServer = viewtest.Seen(v1alpha1.ContainerReport{JVM: v1alpha1.JVMPresent, JVMs: []v1alpha1.JVM{{Server: true}}})
)

func TestWhenAContainerIsLookedAt(t *testing.T) {
	for name, test := range map[string]struct {
		changes []viewtest.Change
		want    bool
	}{
		"never seen":                   {[]viewtest.Change{viewtest.Ready}, true},
		"starting":                     {[]viewtest.Change{viewtest.Runs("run1", time.Minute)}, false},
		"never ready":                  {nil, true},
		"an earlier pod showed it":     {[]viewtest.Change{viewtest.Ready, viewtest.Runs("run1", time.Minute), seenServer}, false},
		"another digest under the tag": {[]viewtest.Change{viewtest.Ready, seenServer, func(w *viewtest.World) { w.App().ImageID = "new" }}, true},
		"its JVM may yet come":         {[]viewtest.Change{viewtest.Ready, viewtest.Runs("run1", time.Minute), seenNoJVM}, true},
		"no JVM for an hour":           {[]viewtest.Change{viewtest.Ready, seenNoJVM}, false},
		"paused":                       {[]viewtest.Change{viewtest.Ready, viewtest.Paused}, false},
		"with no right to exec":        {[]viewtest.Change{viewtest.Ready, func(w *viewtest.World) { w.GuardOnly = true }}, false},
	} {
		container, _, _ := NewTurns().Due(For(viewtest.New(append(test.changes, viewtest.StartOnly)...).View()), nil)
		assert.Equal(t, test.want, container == "app", name)
	}
}

func TestNoJVMNeedsARealLookAtAReadyContainer(t *testing.T) {
	empty := wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{}}
	for name, test := range map[string]struct {
		changes []viewtest.Change
		result  wire.Result
		err     error
		want    v1alpha1.Presence
	}{
		"ready":        {changes: []viewtest.Change{viewtest.Ready}, result: empty, want: v1alpha1.JVMNone},
		"not ready":    {result: empty},
		"just started": {changes: []viewtest.Change{viewtest.Ready, viewtest.Runs("run1", time.Second)}, result: empty},
		"no shell":     {changes: []viewtest.Change{viewtest.Ready}, result: wire.Result{Outcome: wire.Refused, Problem: reason.NoJVM.With("no java")}, want: v1alpha1.JVMUnknown},
		"forbidden":    {changes: []viewtest.Change{viewtest.Ready}, err: reason.ExecForbidden.With("no"), want: v1alpha1.JVMUnknown},
		"broken off":   {changes: []viewtest.Change{viewtest.Ready}, err: reason.ExecFailed.With("no")},
	} {
		entry, learned := For(viewtest.New(test.changes...).View()).EntryAfter("app", test.result, test.err)
		if assert.Equal(t, test.want != "", learned, name) && learned {
			assert.Equal(t, test.want, entry.JVM, name)
		}
	}
}

func TestALookAddsAnEphemeralContainerOnlyToChooseWhereToAttach(t *testing.T) {
	second := func(w *viewtest.World) {
		w.Pod.Spec.Containers = append(w.Pod.Spec.Containers, corev1.Container{Name: "other"})
	}
	assert.False(t, For(viewtest.New(second).View()).LookSession("app").NoEphemeral)
	for _, changes := range [][]viewtest.Change{nil, {second, viewtest.StartOnly}, {second, viewtest.Injected}, {second, seenServer}} {
		assert.True(t, For(viewtest.New(changes...).View()).LookSession("app").NoEphemeral)
	}
	container, _, _ := NewTurns().Due(For(viewtest.New(viewtest.Ready).View()), nil)
	assert.Empty(t, container, "with one container, the attach goes first")
}

func TestAStartingContainerIsLeftAlone(t *testing.T) {
	readyFor := func(d time.Duration) viewtest.Change {
		return viewtest.Condition(corev1.PodReady, corev1.ConditionTrue, d)
	}
	young := viewtest.Runs("run1", 4*time.Second)
	for name, test := range map[string]struct {
		changes []viewtest.Change
		wait    time.Duration
	}{
		"starting":          {[]viewtest.Change{viewtest.Injected, young}, 6 * time.Second},
		"just ready":        {[]viewtest.Change{viewtest.Injected, young, readyFor(time.Second)}, 2 * time.Second},
		"ready for a while": {[]viewtest.Change{viewtest.Injected, young, readyFor(4 * time.Second)}, 0},
		"never ready":       {[]viewtest.Change{viewtest.Injected, viewtest.Runs("run1", time.Minute)}, 0},
		"a Job":             {[]viewtest.Change{viewtest.Injected, viewtest.OfJob, young}, 0},
	} {
		step := For(viewtest.New(test.changes...).View()).Steps()[0]
		assert.Equal(t, wire.Inspect, step.Mode, name)
		assert.Equal(t, test.wait, step.Wait, name)
	}
}

func TestAJVMThatCanLoseItsAgentIsInspectedAgain(t *testing.T) {
	atStart := answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup}, nil)
	for name, test := range map[string]struct {
		changes []viewtest.Change
		want    wire.Mode
	}{
		"loaded live":           {[]viewtest.Change{viewtest.Attached(time.Minute, true)}, wire.Inspect},
		"a Job":                 {[]viewtest.Change{viewtest.Injected, viewtest.OfJob, atStart}, wire.Inspect},
		"a service, from start": {[]viewtest.Change{viewtest.Injected, atStart}, ""},
	} {
		v := For(viewtest.New(test.changes...).View())
		steps := v.Steps()
		v.AddRechecks(steps, viewtest.Now)
		assert.Equal(t, test.want, steps[0].Mode, name)
		assert.Equal(t, test.want != "", steps[0].Wait > 0, name)
	}
	w := viewtest.New(viewtest.Attached(time.Hour, true))
	v := For(w.View())
	steps := v.Steps()
	v.AddRechecks(steps, viewtest.Now)
	steps[0].Record = v.After(steps[0], deliver.Result{Result: wire.Result{Outcome: wire.NotLoaded}}, nil)
	w.Status = v.Summarize(steps, nil)
	require.Equal(t, podstatus.Waiting, w.Status.State, "after an exec the status no longer says Loaded")
	assert.Equal(t, wire.Attach, For(w.View()).Steps()[0].Mode)
}
