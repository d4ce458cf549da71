package attacher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

func ready(w *world) { w.app().Ready = true }

// seen puts on record what an earlier pod showed.
func seen(entry v1alpha1.ContainerReport) change {
	return func(w *world) {
		entry.Name, entry.Agent, entry.Inputs, entry.PodCreated = "app", agentName, look.Inputs(w.pod, "app"), ago(24*time.Hour)
		w.pod.CreationTimestamp = ago(time.Hour)
		look.Put(&w.report.Status, entry)
	}
}

var (
	seenNoJVM  = seen(v1alpha1.ContainerReport{JVM: v1alpha1.JVMNone})
	seenServer = seen(v1alpha1.ContainerReport{JVM: v1alpha1.JVMPresent, JVMs: []v1alpha1.JVM{{Server: true}}})
)

func TestWhenAContainerIsLookedAt(t *testing.T) {
	for name, test := range map[string]struct {
		changes []change
		want    bool
	}{
		"never seen":                   {[]change{ready}, true},
		"starting":                     {[]change{runs("run1", time.Minute)}, false},
		"never ready":                  {nil, true},
		"an earlier pod showed it":     {[]change{ready, runs("run1", time.Minute), seenServer}, false},
		"another digest under the tag": {[]change{ready, seenServer, func(w *world) { w.app().ImageID = "new" }}, true},
		"its JVM may yet come":         {[]change{ready, runs("run1", time.Minute), seenNoJVM}, true},
		"no JVM for an hour":           {[]change{ready, seenNoJVM}, false},
		"paused":                       {[]change{ready, paused}, false},
		"with no right to exec":        {[]change{ready, func(w *world) { w.guardOnly = true }}, false},
	} {
		container, _, _ := (&attacher{looks: newLookLog()}).dueLook(newWorld(append(test.changes, startOnly)...).view())
		assert.Equal(t, test.want, container == "app", name)
	}
}

func TestNoJVMNeedsARealLookAtAReadyContainer(t *testing.T) {
	empty := wire.Result{Outcome: wire.Looked, Seen: &wire.Seen{}}
	for name, test := range map[string]struct {
		changes []change
		result  wire.Result
		err     error
		want    v1alpha1.Presence
	}{
		"ready":        {changes: []change{ready}, result: empty, want: v1alpha1.JVMNone},
		"not ready":    {result: empty},
		"just started": {changes: []change{ready, runs("run1", time.Second)}, result: empty},
		"no shell":     {changes: []change{ready}, result: wire.Result{Outcome: wire.Refused, Problem: reason.NoJVM.With("no java")}, want: v1alpha1.JVMUnknown},
		"forbidden":    {changes: []change{ready}, err: reason.ExecForbidden.With("no"), want: v1alpha1.JVMUnknown},
		"broken off":   {changes: []change{ready}, err: reason.ExecFailed.With("no")},
	} {
		entry, learned := newWorld(test.changes...).view().entryAfter("app", test.result, test.err)
		if assert.Equal(t, test.want != "", learned, name) && learned {
			assert.Equal(t, test.want, entry.JVM, name)
		}
	}
}

func TestALookAddsAnEphemeralContainerOnlyToChooseWhereToAttach(t *testing.T) {
	second := func(w *world) { w.pod.Spec.Containers = append(w.pod.Spec.Containers, corev1.Container{Name: "other"}) }
	assert.False(t, newWorld(second).view().lookSession("app").NoEphemeral)
	for _, changes := range [][]change{nil, {second, startOnly}, {second, injected}, {second, seenServer}} {
		assert.True(t, newWorld(changes...).view().lookSession("app").NoEphemeral)
	}
	container, _, _ := (&attacher{looks: newLookLog()}).dueLook(newWorld(ready).view())
	assert.Empty(t, container, "with one container, the attach goes first")
}

func TestAStartingContainerIsLeftAlone(t *testing.T) {
	readyFor := func(d time.Duration) change { return condition(corev1.PodReady, corev1.ConditionTrue, d) }
	young := runs("run1", 4*time.Second)
	for name, test := range map[string]struct {
		changes []change
		wait    time.Duration
	}{
		"starting":          {[]change{injected, young}, 6 * time.Second},
		"just ready":        {[]change{injected, young, readyFor(time.Second)}, 2 * time.Second},
		"ready for a while": {[]change{injected, young, readyFor(4 * time.Second)}, 0},
		"never ready":       {[]change{injected, runs("run1", time.Minute)}, 0},
		"a Job":             {[]change{injected, ofJob, young}, 0},
	} {
		step := newWorld(test.changes...).view().steps()[0]
		assert.Equal(t, wire.Inspect, step.mode, name)
		assert.Equal(t, test.wait, step.wait, name)
	}
}

func TestAJVMThatCanLoseItsAgentIsInspectedAgain(t *testing.T) {
	atStart := answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup}, nil)
	for name, test := range map[string]struct {
		changes []change
		want    wire.Mode
	}{
		"loaded live":           {[]change{attached(time.Minute, true)}, wire.Inspect},
		"a Job":                 {[]change{injected, ofJob, atStart}, wire.Inspect},
		"a service, from start": {[]change{injected, atStart}, ""},
	} {
		v := newWorld(test.changes...).view()
		steps := v.steps()
		v.addRechecks(steps)
		assert.Equal(t, test.want, steps[0].mode, name)
		assert.Equal(t, test.want != "", steps[0].wait > 0, name)
	}
	w := newWorld(attached(time.Hour, true))
	v := w.view()
	steps := v.steps()
	v.addRechecks(steps)
	steps[0].record = v.after(steps[0], deliver.Result{Result: wire.Result{Outcome: wire.NotLoaded}}, nil)
	w.status = v.summarize(steps, nil)
	require.Equal(t, podstatus.Waiting, w.status.State, "after an exec the status no longer says Loaded")
	assert.Equal(t, wire.Attach, w.view().steps()[0].mode)
}
