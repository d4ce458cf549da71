package decide

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// answers runs the session that is due, with this result.
func answers(outcome wire.Outcome, problem *reason.Problem) viewtest.Change {
	return answersWith(wire.Result{Outcome: outcome, Problem: problem, SHA256: viewtest.Digest}, nil)
}

func answersWith(result wire.Result, err error) viewtest.Change {
	return func(w *viewtest.World) {
		v := For(w.View())
		steps := v.Steps()
		if steps[0].Mode == "" {
			panic("no session is due")
		}
		steps[0].Record = v.After(steps[0], deliver.Result{Result: result, Via: wire.Exec}, err)
		w.Status = v.Summarize(steps, nil)
	}
}

func TestWhatAPodNeedsNext(t *testing.T) {
	var (
		noJVM      = reason.NoJVM.With("no JVM")
		disabled   = reason.AttachDisabled.With("disabled")
		noSecret   = reason.AgentSecretsMissing.With("no tls.crt")
		atStart    = answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup}, nil)
		silent     = answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Check: wire.CheckFailed, Problem: reason.AgentNotWorking.With("no port")}, nil)
		alone      = answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Check: wire.CheckUnreached, Problem: reason.ServerNotReached.With("x")}, nil)
		broken     = answersWith(wire.Result{}, reason.ExecFailed.With("broken pipe"))
		cds        = viewtest.Seen(v1alpha1.ContainerReport{NotAtStart: &v1alpha1.Obstacle{Reason: reason.StartIncompatible.Code}})
		notStarted = func(w *viewtest.World) { w.App().State = corev1.ContainerState{} }
		noShell    = reason.EphemeralNeeded.With("container app has no shell")
		outlived   = func(w *viewtest.World) {
			w.App().State.Terminated.Message = settings.EndedLine + viewtest.AgentName + " kept its JVM alive: upload"
		}
		credentials = func(w *viewtest.World) { w.Carrier.Spec.Server.Credentials = true }
	)
	for _, test := range []struct {
		name    string
		changes []viewtest.Change
		mode    wire.Mode
		state   podstatus.State
		reason  reason.Reason
	}{
		{name: "a running container", mode: wire.Attach},
		{name: "not running", changes: []viewtest.Change{notStarted}, state: podstatus.Waiting, reason: reason.ContainerNotRunning},
		{name: "a requested pause", changes: []viewtest.Change{func(w *viewtest.World) { w.Carrier.Status.PauseRequested = true }}, state: podstatus.Waiting, reason: reason.Paused},
		{name: "halted, then paused", changes: []viewtest.Change{viewtest.Halted, viewtest.Paused}, state: podstatus.Failed, reason: reason.Halted},
		{name: "refused, then paused", changes: []viewtest.Change{answers(wire.Refused, disabled), viewtest.Paused}, state: podstatus.Failed, reason: reason.AttachDisabled},
		{
			name: "a bad setting, then paused", changes: []viewtest.Change{func(w *viewtest.World) { w.Carrier.Spec.Agent.Args = "${pod.nme}" }, viewtest.Paused},
			state: podstatus.Failed, reason: reason.BadSetting,
		},
		{name: "paused", changes: []viewtest.Change{viewtest.Paused}, state: podstatus.Waiting, reason: reason.Paused},
		{name: "halted", changes: []viewtest.Change{viewtest.Halted}, state: podstatus.Failed, reason: reason.Halted},
		{name: "resumed", changes: []viewtest.Change{viewtest.Halted, viewtest.Annotated(v1alpha1.AnnotationResume, "1")}, mode: wire.Attach},
		{name: "start only", changes: []viewtest.Change{viewtest.StartOnly}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "unknown container", changes: []viewtest.Change{viewtest.Annotated(v1alpha1.AnnotationContainers, "x")}, state: podstatus.Failed, reason: reason.UnknownContainer},
		{name: "no TLS Secret yet", changes: []viewtest.Change{viewtest.WantsTLS}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "no credentials yet", changes: []viewtest.Change{credentials}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},

		{name: "just loaded", changes: []viewtest.Change{answers(wire.Loaded, nil)}, mode: wire.Inspect, state: podstatus.Loaded},
		{name: "soaked", changes: []viewtest.Change{viewtest.Attached(canary.Soak, false), answers(wire.AlreadyLoaded, nil)}, state: podstatus.Loaded},
		{name: "loaded, then paused", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.Paused}, state: podstatus.Loaded},
		{name: "loaded, then new settings", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.Annotated(v1alpha1.AnnotationProperties, "a=b")}, state: podstatus.Loaded},
		{name: "loaded, then asks for TLS", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.WantsTLS}, state: podstatus.NeedsRestart, reason: reason.LoadedWithoutTLS},
		{name: "loaded, then restarted", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.Exited(1, time.Hour), viewtest.Restarted}, mode: wire.Attach},
		{name: "threw", changes: []viewtest.Change{answers(wire.Failed, reason.AgentThrew.With("x")), viewtest.Annotated(v1alpha1.AnnotationProperties, "a=b")}, state: podstatus.Failed, reason: reason.AgentThrew},
		{name: "check not passed yet", changes: []viewtest.Change{viewtest.Attached(canary.Soak, false), silent}, mode: wire.Inspect, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "port check fails", changes: []viewtest.Change{viewtest.Attached(view.Grace, false), silent}, mode: wire.Inspect, state: podstatus.Failed, reason: reason.AgentNotWorking},
		{name: "asked to exit", changes: []viewtest.Change{viewtest.Injected, answers(wire.Failed, reason.AgentExited.With("x"))}, state: podstatus.Failed, reason: reason.AgentExited},
		{name: "on the way to its server", changes: []viewtest.Change{viewtest.Attached(canary.Soak, false), alone}, mode: wire.Inspect, state: podstatus.Loaded, reason: reason.AgentLoading},
		{name: "without its server", changes: []viewtest.Change{viewtest.Attached(time.Hour, false), alone}, mode: wire.Inspect, state: podstatus.Loaded, reason: reason.ServerNotReached},
		{name: "with its server at last", changes: []viewtest.Change{viewtest.Attached(time.Hour, false), alone, answers(wire.AlreadyLoaded, nil)}, state: podstatus.Loaded},
		{name: "port check fails for good", changes: []viewtest.Change{viewtest.Attached(view.RetryWindow, false), silent}, state: podstatus.Failed, reason: reason.AgentNotWorking},

		{name: "killed in mid-attach", changes: []viewtest.Change{viewtest.AttachBegun(time.Minute)}, mode: wire.Inspect, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "killed in mid-copy", changes: []viewtest.Change{viewtest.AttachBegun(time.Minute), answers(wire.NotLoaded, nil)}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "gone during the soak", changes: []viewtest.Change{viewtest.Attached(canary.Soak, false), answers(wire.Refused, noJVM)}, state: podstatus.Failed, reason: reason.JVMDied},
		{name: "exec fails", changes: []viewtest.Change{broken}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.ExecFailed},
		{name: "exec fails after the load", changes: []viewtest.Change{viewtest.Attached(canary.Soak, false), broken}, mode: wire.Inspect, state: podstatus.Loaded},
		{name: "the API server fails", changes: []viewtest.Change{answersWith(wire.Result{}, errors.New("503"))}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.Unexpected},

		{name: "not yet", changes: []viewtest.Change{answers(wire.Retry, reason.LowMemory.With("x"))}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.LowMemory},
		{name: "refused", changes: []viewtest.Change{answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.AttachDisabled},
		{name: "refused, then new settings", changes: []viewtest.Change{answers(wire.Refused, disabled), viewtest.Annotated(v1alpha1.AnnotationMainClass, "A")}, mode: wire.Attach, state: podstatus.Failed, reason: reason.AttachDisabled},
		{name: "no JVM in a new container", changes: []viewtest.Change{viewtest.Runs("run1", time.Second), answers(wire.Refused, noJVM)}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.JVMStarting},
		{name: "no JVM so far", changes: []viewtest.Change{viewtest.Runs("run1", time.Minute), answers(wire.Refused, noJVM)}, mode: wire.Attach, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM", changes: []viewtest.Change{answers(wire.Refused, noJVM)}, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM under a namespace's annotation", changes: []viewtest.Change{viewtest.ByNamespace, answers(wire.Refused, noJVM)}, state: podstatus.Skipped, reason: reason.NoJVM},

		{name: "no JVM, by the report", changes: []viewtest.Change{seenNoJVM}, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM, by the report, under a namespace's annotation", changes: []viewtest.Change{viewtest.ByNamespace, viewtest.Injected, seenNoJVM}, state: podstatus.Skipped, reason: reason.NoJVM},
		{name: "start only, and a restart cannot help", changes: []viewtest.Change{viewtest.StartOnly, cds}, state: podstatus.Failed, reason: reason.StartIncompatible},
		{name: "not at start, so live", changes: []viewtest.Change{cds}, mode: wire.Attach},
		{name: "neither at start nor live", changes: []viewtest.Change{cds, answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.StartIncompatible},
		{name: "option hidden, and not live", changes: []viewtest.Change{viewtest.Injected, answers(wire.NotLoaded, nil), answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.StartedWithoutAgent},
		{name: "with no right to exec", changes: []viewtest.Change{func(w *viewtest.World) { w.GuardOnly = true }}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "injected, and exec is refused", changes: []viewtest.Change{viewtest.Injected, answersWith(wire.Result{}, reason.ExecForbidden.With("no"))}, mode: wire.Inspect, state: podstatus.Injected, reason: reason.ExecForbidden},
		{name: "held by its look", changes: []viewtest.Change{viewtest.Switchable, notStarted, viewtest.Looked(1, `{"hidden":["A"]}`)}, state: podstatus.Failed, reason: reason.VariableHidden},
		{name: "its look wrote no option", changes: []viewtest.Change{viewtest.Switchable, viewtest.Looked(0, `{"noOption":true}`)}, mode: wire.Attach},
		{name: "no ephemeral container", changes: []viewtest.Change{withClaim, answers(wire.Refused, noShell)}, state: podstatus.NeedsRestart, reason: reason.EphemeralNotAllowed},
		{
			name: "no ephemeral container, then consent", changes: []viewtest.Change{withClaim, answers(wire.Refused, noShell), viewtest.Annotated(v1alpha1.AnnotationEphemeralContainer, "allow")},
			mode: wire.Attach, state: podstatus.NeedsRestart, reason: reason.EphemeralNotAllowed,
		},
		{name: "ended by the launcher", changes: []viewtest.Change{viewtest.Injected, viewtest.OfJob, viewtest.Exited(0, time.Minute), outlived}, state: podstatus.Loaded, reason: reason.AgentOutlivedApp},
		{name: "injected", changes: []viewtest.Change{viewtest.Injected}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and paused", changes: []viewtest.Change{viewtest.Injected, viewtest.Paused}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and loaded", changes: []viewtest.Change{viewtest.Injected, atStart}, state: podstatus.Loaded},
		{name: "injected and restarted", changes: []viewtest.Change{viewtest.Injected, atStart, viewtest.Exited(1, time.Hour), viewtest.Restarted}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and finished", changes: []viewtest.Change{viewtest.Injected, viewtest.OfJob, viewtest.Exited(0, time.Second)}, state: podstatus.Injected},
		{name: "deferred, Secret missing", changes: []viewtest.Change{viewtest.Injected, viewtest.WantsTLS, answers(wire.NotLoaded, noSecret)}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "deferred, Secret there", changes: []viewtest.Change{viewtest.Injected, viewtest.WantsTLS, answers(wire.NotLoaded, noSecret), viewtest.Issued(map[string]string{"tls.crt": "", "tls.key": "", "ca.crt": ""})}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "deferred, start only", changes: []viewtest.Change{viewtest.Injected, viewtest.StartOnly, answers(wire.NotLoaded, noSecret)}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "option hidden, start only", changes: []viewtest.Change{viewtest.Injected, viewtest.StartOnly, answers(wire.NotLoaded, nil)}, state: podstatus.Failed, reason: reason.StartedWithoutAgent},

		{name: "no longer asks, loaded", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.Unannotated}, state: podstatus.Retained, reason: reason.AgentRetained},
		{name: "no longer asks, injected", changes: []viewtest.Change{viewtest.Injected, atStart, viewtest.Unannotated}, state: podstatus.Retained, reason: reason.AgentRetained},
		{name: "no longer asks, refused", changes: []viewtest.Change{answers(wire.Refused, disabled), viewtest.Unannotated}},
		{name: "no longer asks, restarted", changes: []viewtest.Change{viewtest.Attached(time.Hour, true), viewtest.Unannotated, viewtest.Exited(1, time.Hour), viewtest.Restarted}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := viewtest.New(test.changes...)
			v := For(w.View())
			steps := v.Steps()
			var mode wire.Mode
			if len(steps) > 0 {
				mode = steps[0].Mode
			}
			w.Status = v.Summarize(steps, nil)
			assert.Equal(t, test.mode, mode)
			assert.Equal(t, test.state, w.Status.State)
			assert.Equal(t, test.reason.Code, w.Status.Reason)

			v = For(w.View())
			assert.Equal(t, w.Status.String(), v.Summarize(v.Steps(), nil).String(), "a second look must write nothing")
		})
	}
}

func TestTheWebhooksStatusNeedsNoRewrite(t *testing.T) {
	w := viewtest.New(viewtest.Injected, viewtest.WantsTLS, viewtest.Labelled)
	w.Status.TLS = &podstatus.TLS{}
	v := For(w.View())
	assert.Equal(t, w.Status.String(), v.Summarize(v.Steps(), nil).String())
}

func TestAFinishedPodIsMarked(t *testing.T) {
	mounted := func(w *viewtest.World) {
		w.Workload[v1alpha1.AnnotationAttachMode], w.Status = "mount", podstatus.Status{State: podstatus.Mounted}
	}
	for name, got := range map[string]viewtest.Change{"injected": viewtest.Injected, "attached": viewtest.Attached(time.Hour, true), "mounted": mounted} {
		for phase, finished := range map[corev1.PodPhase]bool{corev1.PodRunning: false, corev1.PodSucceeded: true, corev1.PodFailed: true} {
			w := viewtest.New(got, viewtest.OfJob, viewtest.Exited(0, time.Hour))
			w.Pod.Status.Phase = phase
			v := For(w.View())
			assert.Equal(t, finished, v.Summarize(v.Steps(), nil).Finished, "%s and %s", name, phase)
		}
	}
}

func TestARetryThatMovesAFigureWritesNothing(t *testing.T) {
	w := viewtest.New(answers(wire.Retry, reason.LowMemory.With("10 MiB free")))
	before := w.Status
	answers(wire.Retry, reason.LowMemory.With("11 MiB free"))(w)
	assert.Equal(t, before, w.Status)
}

func TestNewsIsToldOnce(t *testing.T) {
	for name, test := range map[string]struct {
		before []viewtest.Change
		event  viewtest.Change
		want   []string
	}{
		"loaded":           {event: answers(wire.Loaded, nil), want: []string{"AgentLoaded"}},
		"soaked":           {before: []viewtest.Change{viewtest.Attached(canary.Soak, false)}, event: answers(wire.AlreadyLoaded, nil)},
		"no JVM":           {event: answers(wire.Refused, reason.NoJVM.With("x")), want: []string{"NoJVM"}},
		"no JVM, quietly":  {before: []viewtest.Change{viewtest.ByNamespace}, event: answers(wire.Refused, reason.NoJVM.With("x"))},
		"still starting":   {event: answers(wire.Retry, reason.JVMStarting.With("x"))},
		"failed at start":  {before: []viewtest.Change{viewtest.Injected}, event: answers(wire.Failed, reason.AgentThrew.With("x")), want: []string{"AgentThrew"}},
		"the same refusal": {before: []viewtest.Change{answers(wire.Retry, reason.DiskFull.With("x"))}, event: answers(wire.Retry, reason.DiskFull.With("y"))},
	} {
		t.Run(name, func(t *testing.T) {
			w := viewtest.New(test.before...)
			v := For(w.View())
			test.event(w)
			var codes []string
			for _, n := range v.NewNotices(w.Status) {
				codes = append(codes, n.Code)
			}
			require.Equal(t, test.want, codes)
		})
	}
}

func TestANoticeGivesBackItsProblem(t *testing.T) {
	problem := reason.NoJVM.With("container app runs no JVM")
	assert.Equal(t, problem.Error(), WarningOf(problem).Problem().Error())
}

func TestOnlyAPassedCheckVerifies(t *testing.T) {
	for _, check := range []wire.Check{"", wire.CheckFailed, wire.CheckUnreached, wire.CheckPassed} {
		w := viewtest.New(viewtest.Injected, func(w *viewtest.World) { w.Status.Revision = "r1" }, answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup, SHA256: viewtest.Digest, Check: check}, nil))
		assert.Equal(t, check == wire.CheckPassed, w.Status.Verified, check)
		assert.Equal(t, "r1", w.Status.Revision, "the pod keeps the revision that it started with")
	}
}

func withClaim(w *viewtest.World) {
	w.Pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
}

func TestAPodWithDataGetsNoEphemeralContainerUnasked(t *testing.T) {
	consent := func(value string) viewtest.Change {
		return viewtest.Annotated(v1alpha1.AnnotationEphemeralContainer, value)
	}
	withTemplate := func(w *viewtest.World) {
		w.Pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	}
	undecided := func(w *viewtest.World) {
		w.Pod.Spec.Containers = append(w.Pod.Spec.Containers, corev1.Container{Name: "other"})
	}
	for name, test := range map[string]struct {
		changes []viewtest.Change
		allowed bool
	}{
		"no claim":           {allowed: true},
		"a claim":            {changes: []viewtest.Change{withClaim}},
		"a claim's template": {changes: []viewtest.Change{withTemplate}},
		"a claim, allowed":   {changes: []viewtest.Change{withClaim, consent("allow")}, allowed: true},
		"never":              {changes: []viewtest.Change{consent("never")}},
	} {
		v := For(viewtest.New(append(test.changes, undecided)...).View())
		assert.Equal(t, !test.allowed, v.Session(Step{Container: "app", Mode: wire.Attach}).NoEphemeral, name)
		assert.Equal(t, !test.allowed, v.LookSession("app").NoEphemeral, name)
	}
}
