package attacher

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
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// answers runs the session that is due, with this result.
func answers(outcome wire.Outcome, problem *reason.Problem) change {
	return answersWith(wire.Result{Outcome: outcome, Problem: problem, SHA256: digest}, nil)
}

func answersWith(result wire.Result, err error) change {
	return func(w *world) {
		v := w.view()
		steps := v.steps()
		if steps[0].mode == "" {
			panic("no session is due")
		}
		steps[0].record = v.after(steps[0], deliver.Result{Result: result, Via: wire.Exec}, err)
		w.status = v.summarize(steps, nil)
	}
}

func attachBegun(since time.Duration) change {
	return recorded(podstatus.Container{State: podstatus.Waiting, Reason: reason.AgentLoading.Code, AttachTime: ago(since).Time})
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
		cds        = seen(v1alpha1.ContainerReport{NotAtStart: &v1alpha1.Obstacle{Reason: reason.StartIncompatible.Code}})
		notStarted = func(w *world) { w.app().State = corev1.ContainerState{} }
		noShell    = reason.EphemeralNeeded.With("container app has no shell")
		outlived   = func(w *world) {
			w.app().State.Terminated.Message = settings.EndedLine + agentName + " kept its JVM alive: upload"
		}
		credentials = func(w *world) { w.carrier.Spec.Server.Credentials = true }
	)
	for _, test := range []struct {
		name    string
		changes []change
		mode    wire.Mode
		state   podstatus.State
		reason  reason.Reason
	}{
		{name: "a running container", mode: wire.Attach},
		{name: "not running", changes: []change{notStarted}, state: podstatus.Waiting, reason: reason.ContainerNotRunning},
		{name: "a recent heartbeat", changes: []change{heartbeat(9 * time.Minute)}, mode: wire.Attach},
		{name: "no heartbeat for ten minutes", changes: []change{heartbeat(10 * time.Minute)}, state: podstatus.Waiting, reason: reason.StrayCarrier},
		{name: "loaded, then stray", changes: []change{attached(time.Hour, true), heartbeat(time.Hour)}, state: podstatus.Loaded},
		{name: "a requested pause", changes: []change{func(w *world) { w.carrier.Status.PauseRequested = true }}, state: podstatus.Waiting, reason: reason.Paused},
		{name: "halted, then paused", changes: []change{halted, paused}, state: podstatus.Failed, reason: reason.Halted},
		{name: "halted, then stray", changes: []change{halted, heartbeat(time.Hour)}, state: podstatus.Failed, reason: reason.Halted},
		{name: "refused, then paused", changes: []change{answers(wire.Refused, disabled), paused}, state: podstatus.Failed, reason: reason.AttachDisabled},
		{
			name: "a bad setting, then paused", changes: []change{func(w *world) { w.carrier.Spec.Agent.Args = "${pod.nme}" }, paused},
			state: podstatus.Failed, reason: reason.BadSetting,
		},
		{name: "paused", changes: []change{paused}, state: podstatus.Waiting, reason: reason.Paused},
		{name: "halted", changes: []change{halted}, state: podstatus.Failed, reason: reason.Halted},
		{name: "resumed", changes: []change{halted, annotated(v1alpha1.AnnotationResume, "1")}, mode: wire.Attach},
		{name: "start only", changes: []change{startOnly}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "unknown container", changes: []change{annotated(v1alpha1.AnnotationContainers, "x")}, state: podstatus.Failed, reason: reason.UnknownContainer},
		{name: "no TLS Secret yet", changes: []change{wantsTLS}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "no credentials yet", changes: []change{credentials}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},

		{name: "just loaded", changes: []change{answers(wire.Loaded, nil)}, mode: wire.Inspect, state: podstatus.Loaded},
		{name: "soaked", changes: []change{attached(canary.Soak, false), answers(wire.AlreadyLoaded, nil)}, state: podstatus.Loaded},
		{name: "loaded, then paused", changes: []change{attached(time.Hour, true), paused}, state: podstatus.Loaded},
		{name: "loaded, then new settings", changes: []change{attached(time.Hour, true), annotated(v1alpha1.AnnotationProperties, "a=b")}, state: podstatus.Loaded},
		{name: "loaded, then asks for TLS", changes: []change{attached(time.Hour, true), wantsTLS}, state: podstatus.NeedsRestart, reason: reason.LoadedWithoutTLS},
		{name: "loaded, then restarted", changes: []change{attached(time.Hour, true), exited(1, time.Hour), restarted}, mode: wire.Attach},
		{name: "threw", changes: []change{answers(wire.Failed, reason.AgentThrew.With("x")), annotated(v1alpha1.AnnotationProperties, "a=b")}, state: podstatus.Failed, reason: reason.AgentThrew},
		{name: "check not passed yet", changes: []change{attached(canary.Soak, false), silent}, mode: wire.Inspect, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "port check fails", changes: []change{attached(grace, false), silent}, mode: wire.Inspect, state: podstatus.Failed, reason: reason.AgentNotWorking},
		{name: "asked to exit", changes: []change{injected, answers(wire.Failed, reason.AgentExited.With("x"))}, state: podstatus.Failed, reason: reason.AgentExited},
		{name: "on the way to its server", changes: []change{attached(canary.Soak, false), alone}, mode: wire.Inspect, state: podstatus.Loaded, reason: reason.AgentLoading},
		{name: "without its server", changes: []change{attached(time.Hour, false), alone}, mode: wire.Inspect, state: podstatus.Loaded, reason: reason.ServerNotReached},
		{name: "with its server at last", changes: []change{attached(time.Hour, false), alone, answers(wire.AlreadyLoaded, nil)}, state: podstatus.Loaded},
		{name: "port check fails for good", changes: []change{attached(retryWindow, false), silent}, state: podstatus.Failed, reason: reason.AgentNotWorking},

		{name: "killed in mid-attach", changes: []change{attachBegun(time.Minute)}, mode: wire.Inspect, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "killed in mid-copy", changes: []change{attachBegun(time.Minute), answers(wire.NotLoaded, nil)}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.AgentLoading},
		{name: "gone during the soak", changes: []change{attached(canary.Soak, false), answers(wire.Refused, noJVM)}, state: podstatus.Failed, reason: reason.JVMDied},
		{name: "exec fails", changes: []change{broken}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.ExecFailed},
		{name: "exec fails after the load", changes: []change{attached(canary.Soak, false), broken}, mode: wire.Inspect, state: podstatus.Loaded},
		{name: "the API server fails", changes: []change{answersWith(wire.Result{}, errors.New("503"))}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.Unexpected},

		{name: "not yet", changes: []change{answers(wire.Retry, reason.LowMemory.With("x"))}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.LowMemory},
		{name: "refused", changes: []change{answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.AttachDisabled},
		{name: "refused, then new settings", changes: []change{answers(wire.Refused, disabled), annotated(v1alpha1.AnnotationMainClass, "A")}, mode: wire.Attach, state: podstatus.Failed, reason: reason.AttachDisabled},
		{name: "no JVM in a new container", changes: []change{runs("run1", time.Second), answers(wire.Refused, noJVM)}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.JVMStarting},
		{name: "no JVM so far", changes: []change{runs("run1", time.Minute), answers(wire.Refused, noJVM)}, mode: wire.Attach, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM", changes: []change{answers(wire.Refused, noJVM)}, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM under a namespace's annotation", changes: []change{byNamespace, answers(wire.Refused, noJVM)}, state: podstatus.Skipped, reason: reason.NoJVM},

		{name: "no JVM, by the report", changes: []change{seenNoJVM}, state: podstatus.Failed, reason: reason.NoJVM},
		{name: "no JVM, by the report, under a namespace's annotation", changes: []change{byNamespace, injected, seenNoJVM}, state: podstatus.Skipped, reason: reason.NoJVM},
		{name: "start only, and a restart cannot help", changes: []change{startOnly, cds}, state: podstatus.Failed, reason: reason.StartIncompatible},
		{name: "not at start, so live", changes: []change{cds}, mode: wire.Attach},
		{name: "neither at start nor live", changes: []change{cds, answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.StartIncompatible},
		{name: "option hidden, and not live", changes: []change{injected, answers(wire.NotLoaded, nil), answers(wire.Refused, disabled)}, state: podstatus.Failed, reason: reason.StartedWithoutAgent},
		{name: "with no right to exec", changes: []change{func(w *world) { w.guardOnly = true }}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "injected, and exec is refused", changes: []change{injected, answersWith(wire.Result{}, reason.ExecForbidden.With("no"))}, mode: wire.Inspect, state: podstatus.Injected, reason: reason.ExecForbidden},
		{name: "held by its look", changes: []change{switchable, notStarted, looked(1, `{"hidden":["A"]}`)}, state: podstatus.Failed, reason: reason.VariableHidden},
		{name: "its look wrote no option", changes: []change{switchable, looked(0, `{"noOption":true}`)}, mode: wire.Attach},
		{name: "no ephemeral container", changes: []change{withClaim, answers(wire.Refused, noShell)}, state: podstatus.NeedsRestart, reason: reason.EphemeralNotAllowed},
		{
			name: "no ephemeral container, then consent", changes: []change{withClaim, answers(wire.Refused, noShell), annotated(v1alpha1.AnnotationEphemeralContainer, "allow")},
			mode: wire.Attach, state: podstatus.NeedsRestart, reason: reason.EphemeralNotAllowed,
		},
		{name: "ended by the launcher", changes: []change{injected, ofJob, exited(0, time.Minute), outlived}, state: podstatus.Loaded, reason: reason.AgentOutlivedApp},
		{name: "injected", changes: []change{injected}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and paused", changes: []change{injected, paused}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and loaded", changes: []change{injected, atStart}, state: podstatus.Loaded},
		{name: "injected and restarted", changes: []change{injected, atStart, exited(1, time.Hour), restarted}, mode: wire.Inspect, state: podstatus.Injected},
		{name: "injected and finished", changes: []change{injected, ofJob, exited(0, time.Second)}, state: podstatus.Injected},
		{name: "deferred, Secret missing", changes: []change{injected, wantsTLS, answers(wire.NotLoaded, noSecret)}, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "deferred, Secret there", changes: []change{injected, wantsTLS, answers(wire.NotLoaded, noSecret), issued(map[string]string{"tls.crt": "", "tls.key": "", "ca.crt": ""})}, mode: wire.Attach, state: podstatus.Waiting, reason: reason.AgentSecretsMissing},
		{name: "deferred, start only", changes: []change{injected, startOnly, answers(wire.NotLoaded, noSecret)}, state: podstatus.NeedsRestart, reason: reason.NeedsRestart},
		{name: "option hidden, start only", changes: []change{injected, startOnly, answers(wire.NotLoaded, nil)}, state: podstatus.Failed, reason: reason.StartedWithoutAgent},

		{name: "no longer asks, loaded", changes: []change{attached(time.Hour, true), unannotated}, state: podstatus.Retained, reason: reason.AgentRetained},
		{name: "no longer asks, injected", changes: []change{injected, atStart, unannotated}, state: podstatus.Retained, reason: reason.AgentRetained},
		{name: "no longer asks, refused", changes: []change{answers(wire.Refused, disabled), unannotated}},
		{name: "no longer asks, restarted", changes: []change{attached(time.Hour, true), unannotated, exited(1, time.Hour), restarted}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(test.changes...)
			v := w.view()
			steps := v.steps()
			var mode wire.Mode
			if len(steps) > 0 {
				mode = steps[0].mode
			}
			w.status = v.summarize(steps, nil)
			assert.Equal(t, test.mode, mode)
			assert.Equal(t, test.state, w.status.State)
			assert.Equal(t, test.reason.Code, w.status.Reason)

			v = w.view()
			assert.Equal(t, w.status.String(), v.summarize(v.steps(), nil).String(), "a second look must write nothing")
		})
	}
}

func TestTheWebhooksStatusNeedsNoRewrite(t *testing.T) {
	w := newWorld(injected, wantsTLS, labelled)
	w.status.TLS = &podstatus.TLS{}
	v := w.view()
	assert.Equal(t, w.status.String(), v.summarize(v.steps(), nil).String())
}

func TestAFinishedPodIsMarked(t *testing.T) {
	mounted := func(w *world) {
		w.workload[v1alpha1.AnnotationAttachMode], w.status = "mount", podstatus.Status{State: podstatus.Mounted}
	}
	for name, got := range map[string]change{"injected": injected, "attached": attached(time.Hour, true), "mounted": mounted} {
		for phase, finished := range map[corev1.PodPhase]bool{corev1.PodRunning: false, corev1.PodSucceeded: true, corev1.PodFailed: true} {
			w := newWorld(got, ofJob, exited(0, time.Hour))
			w.pod.Status.Phase = phase
			v := w.view()
			assert.Equal(t, finished, v.summarize(v.steps(), nil).Finished, "%s and %s", name, phase)
		}
	}
}

func TestARetryThatMovesAFigureWritesNothing(t *testing.T) {
	w := newWorld(answers(wire.Retry, reason.LowMemory.With("10 MiB free")))
	before := w.status
	answers(wire.Retry, reason.LowMemory.With("11 MiB free"))(w)
	assert.Equal(t, before, w.status)
}

func TestNewsIsToldOnce(t *testing.T) {
	for name, test := range map[string]struct {
		before []change
		event  change
		want   []string
	}{
		"loaded":           {event: answers(wire.Loaded, nil), want: []string{"AgentLoaded"}},
		"soaked":           {before: []change{attached(canary.Soak, false)}, event: answers(wire.AlreadyLoaded, nil)},
		"no JVM":           {event: answers(wire.Refused, reason.NoJVM.With("x")), want: []string{"NoJVM"}},
		"no JVM, quietly":  {before: []change{byNamespace}, event: answers(wire.Refused, reason.NoJVM.With("x"))},
		"still starting":   {event: answers(wire.Retry, reason.JVMStarting.With("x"))},
		"failed at start":  {before: []change{injected}, event: answers(wire.Failed, reason.AgentThrew.With("x")), want: []string{"AgentThrew"}},
		"the same refusal": {before: []change{answers(wire.Retry, reason.DiskFull.With("x"))}, event: answers(wire.Retry, reason.DiskFull.With("y"))},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(test.before...)
			v := w.view()
			test.event(w)
			var codes []string
			for _, n := range v.newNotices(w.status) {
				codes = append(codes, n.code)
			}
			require.Equal(t, test.want, codes)
		})
	}
}

func TestANoticeGivesBackItsProblem(t *testing.T) {
	problem := reason.NoJVM.With("container app runs no JVM")
	assert.Equal(t, problem.Error(), warningOf(problem).problem().Error())
}

func TestOnlyAPassedCheckVerifies(t *testing.T) {
	for _, check := range []wire.Check{"", wire.CheckFailed, wire.CheckUnreached, wire.CheckPassed} {
		w := newWorld(injected, func(w *world) { w.status.Revision = "r1" }, answersWith(wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup, SHA256: digest, Check: check}, nil))
		assert.Equal(t, check == wire.CheckPassed, w.status.Verified, check)
		assert.Equal(t, "r1", w.status.Revision, "the pod keeps the revision that it started with")
	}
}

func withClaim(w *world) {
	w.pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
}

func TestAPodWithDataGetsNoEphemeralContainerUnasked(t *testing.T) {
	consent := func(value string) change { return annotated(v1alpha1.AnnotationEphemeralContainer, value) }
	withTemplate := func(w *world) {
		w.pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	}
	undecided := func(w *world) { w.pod.Spec.Containers = append(w.pod.Spec.Containers, corev1.Container{Name: "other"}) }
	for name, test := range map[string]struct {
		changes []change
		allowed bool
	}{
		"no claim":           {allowed: true},
		"a claim":            {changes: []change{withClaim}},
		"a claim's template": {changes: []change{withTemplate}},
		"a claim, allowed":   {changes: []change{withClaim, consent("allow")}, allowed: true},
		"never":              {changes: []change{consent("never")}},
	} {
		v := newWorld(append(test.changes, undecided)...).view()
		assert.Equal(t, !test.allowed, (&attacher{}).session(v, step{container: "app", mode: wire.Attach}).NoEphemeral, name)
		assert.Equal(t, !test.allowed, v.lookSession("app").NoEphemeral, name)
	}
}
