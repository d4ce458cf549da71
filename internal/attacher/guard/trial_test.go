package guard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// story plays a pod's runs to the guard, as the kubelet and the attacher's loop would.
type story struct {
	*viewtest.World

	t *testing.T
	// log is that of the last run, and peers is how many pods are like this one.
	log   string
	peers int
}

func newStory(t *testing.T, changes ...viewtest.Change) *story {
	return &story{World: viewtest.New(changes...), t: t, log: "Picked up _JAVA_OPTIONS: x\n" + settings.OffLine + viewtest.AgentName, peers: 1}
}

func (s *story) clock() metav1.Time { return metav1.NewTime(viewtest.Now.Add(s.Later)) }

func (s *story) pass(d time.Duration) {
	s.Later += d
	peers := func() (pods []*corev1.Pod) {
		for range s.peers {
			pods = append(pods, s.Cached())
		}
		return pods
	}
	for range 5 {
		v := decide.For(s.View())
		verdict := v.Judge(guard.Evidence{Peers: peers, Log: func(string) (string, error) { return s.log, nil }})
		if verdict.Trial.Phase == "" {
			s.flip(v.OffReason())
			v = decide.For(s.View())
			s.Status = v.Summarize(v.Steps(), nil)
			return
		}
		require.True(s.t, v.Apply(&s.Report.Status, verdict))
		if verdict.Halt != nil {
			s.Status = v.AfterHalt(verdict.Halt)
		}
	}
	s.t.Fatal("the guard does not come to rest")
}

func (s *story) flip(reason string) {
	if key := v1alpha1.OffAnnotationPrefix + viewtest.AgentName; reason == "" {
		delete(s.Pod.Annotations, key)
	} else if was := decide.For(s.View()).Off(); was.Reason == "" {
		s.Pod.Annotations[key] = reason + " " + s.clock().UTC().Format(time.RFC3339)
	} else {
		s.Pod.Annotations[key] = reason + " " + was.Since.Format(time.RFC3339)
	}
}

// runs restarts the container after a back-off, and lets it be ready for a time.
func (s *story) runs(d time.Duration) {
	s.pass(10 * time.Second)
	app := s.App()
	if app.State.Terminated != nil {
		app.LastTerminationState = app.State
		app.RestartCount++
	}
	app.ContainerID, app.Ready = fmt.Sprint("containerd://", s.Later), true
	app.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.clock()}}
	s.pass(0)
	s.pass(d)
}

func (s *story) ends(why string) {
	app := s.App()
	app.Ready, app.State = false, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ContainerID: app.ContainerID, StartedAt: app.State.Running.StartedAt, FinishedAt: s.clock(), ExitCode: 3, Reason: why,
		Message: "Picked up _JAVA_OPTIONS: -Dpassword=1\nno database",
	}}
	s.pass(0)
}

func (s *story) crashes(times int) {
	for range times {
		s.runs(5 * time.Second)
		s.ends("Error")
	}
}

// replaced makes it a new pod that the webhook has left unchanged.
func (s *story) replaced() {
	fresh := viewtest.New()
	fresh.Pod.Name, fresh.Pod.Spec.RestartPolicy = "shop-2", s.Pod.Spec.RestartPolicy
	s.Pod, s.Status = fresh.Pod, podstatus.Status{}
	s.App().State = corev1.ContainerState{}
}

func (s *story) is(phase v1alpha1.TrialPhase, off string, halts int) {
	s.t.Helper()
	v := decide.For(s.View())
	require.Equal(s.t, phase, v.Plan.Trial(viewtest.AgentName).Phase)
	require.Equal(s.t, off, v.Off().Reason)
	require.Len(s.t, s.Report.Status.Halts, halts)
}

func (s *story) attaches() bool { return decide.For(s.View()).Steps()[0].Mode == wire.Attach }

func TestAnAppThatCrashesByItselfKeepsItsAgent(t *testing.T) {
	s := newStory(t, viewtest.Switchable)
	s.crashes(2)
	s.is("", "", 0)
	s.crashes(1)
	s.is(v1alpha1.TrialOff, guard.OffSuspected, 0)
	assert.Equal(t, reason.AgentSuspected.Code, s.Status.Reason)
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	s.crashes(10)
	s.is(v1alpha1.TrialCleared, "", 0)
	assert.False(t, s.Status.Evict)
	s.runs(guard.MinProof)
	s.is(v1alpha1.TrialOver, "", 0)
}

func TestAnAppThatRecoversWhileTheAgentIsOffGetsItLive(t *testing.T) {
	s := newStory(t, viewtest.Switchable)
	s.crashes(3)
	s.runs(guard.MinProof / 2)
	answers(wire.NotLoaded, reason.AgentOff.With("off"))(s.World)
	assert.False(t, s.attaches(), "that would spoil the experiment")
	s.pass(guard.MinProof)
	s.is(v1alpha1.TrialRetrying, "", 0)
	assert.True(t, s.attaches())
}

func TestAnAgentThatBreaksTheAppIsHaltedAtItsSecondFailure(t *testing.T) {
	for _, guardOnly := range []bool{false, true} {
		s := newStory(t, viewtest.Switchable, viewtest.StartOnly)
		s.GuardOnly = guardOnly
		s.crashes(3)
		s.runs(time.Hour)
		s.is(v1alpha1.TrialRetrying, "", 0)
		if guardOnly {
			assert.Equal(t, podstatus.NeedsRestart, s.Status.State, "the JVM that started without the agent does not count as loaded")
		}
		s.ends("Error")
		s.is(v1alpha1.TrialRetrying, "", 0)
		s.crashes(1)
		s.is(v1alpha1.TrialHalted, guard.OffHalted, 1)
		assert.EqualValues(t, 3, *s.Report.Status.Halts[0].ExitCode)
		assert.Equal(t, "no database", s.Report.Status.Halts[0].TerminationMessage)
		assert.Equal(t, reason.Halted.Code, s.Status.Reason)
		assert.False(t, s.Status.Evict, "the same pod comes back clean")
		s.runs(guard.MinProof)
		s.is(v1alpha1.TrialOver, guard.OffHalted, 1)

		s.Status.Revision, s.Carrier.Status.Checked.Revision.Name = "r1", "r2"
		s.Report.Status.Halts = nil
		s.pass(0)
		s.is(v1alpha1.TrialOver, guard.OffHalted, 0)
	}
}

func TestATrialEndsIfTheRunThatMissedTheSwitchGoesWell(t *testing.T) {
	atOnce := func(s *story) {
		s.Later -= 9 * time.Second
		s.runs(guard.MinProof)
	}
	s := newStory(t, viewtest.Switchable)
	s.crashes(3)
	atOnce(s)
	s.is(v1alpha1.TrialOver, "", 0)

	s = newStory(t, viewtest.Switchable)
	s.crashes(3)
	s.runs(guard.MinProof)
	s.crashes(1)
	s.is(v1alpha1.TrialHalted, guard.OffHalted, 1)
	atOnce(s)
	s.is(v1alpha1.TrialOver, guard.OffHalted, 1)
}

func TestTheRunThatCausedAHaltCannotLiftIt(t *testing.T) {
	s := newStory(t, viewtest.Runs("run1", 0), viewtest.Attached(0, false))
	s.ends("Error")
	s.is(v1alpha1.TrialHalted, "", 1)
}

func TestAHaltIsLiftedIfTheAppFailsUnderIt(t *testing.T) {
	s := newStory(t, viewtest.Attached(time.Second, false))
	s.ends("Error")
	s.is(v1alpha1.TrialHalted, "", 1)
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	s.runs(time.Second)
	assert.False(t, s.attaches(), "an attach now would be blamed for the app's next crash")
	s.pass(guard.MinProof)
	assert.True(t, s.attaches())
}

func TestAKillForMemoryCountsAtAnyAge(t *testing.T) {
	for name, changes := range map[string][]viewtest.Change{"at start": {viewtest.Switchable}, "live": {viewtest.Attached(time.Hour, true)}} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, changes...)
			s.ends(guard.OomKilled)
			require.Equal(t, v1alpha1.TrialOff, decide.For(s.View()).Plan.Trial(viewtest.AgentName).Phase)
			s.runs(90 * time.Minute)
			assert.Equal(t, v1alpha1.TrialOff, decide.For(s.View()).Plan.Trial(viewtest.AgentName).Phase, "it must outlast the run that failed, twice over")
			assert.False(t, s.attaches())
			s.pass(time.Hour)
			s.is(v1alpha1.TrialRetrying, "", 0)
		})
	}
}

func TestAJVMThatCannotStartWithTheOptionGetsTheAgentLive(t *testing.T) {
	for _, log := range []string{"Picked up _JAVA_OPTIONS: x\nError occurred during initialization of VM\nCould not find agent library instrument", settings.ToolLine + "\nunknown Java version"} {
		for _, recovers := range []bool{true, false} {
			s := newStory(t, viewtest.Switchable)
			s.log = log
			s.crashes(4)
			s.is(v1alpha1.TrialLiveOnly, "", 0)
			assert.True(t, s.Status.Evict)
			assert.Equal(t, reason.StartIncompatible.Code, s.Status.Reason)
			s.replaced()
			if recovers {
				s.runs(guard.MinProof)
				s.is(v1alpha1.TrialOver, "", 0)
				assert.True(t, s.attaches())
			} else {
				s.crashes(1)
				s.is(v1alpha1.TrialCleared, "", 0)
			}
			assert.Equal(t, recovers, decide.For(s.View()).Agent.Unfit != nil)
		}
	}
}

func TestTheAppsOwnBadFlagIsNotRemorasOption(t *testing.T) {
	const badFlag = "Picked up _JAVA_OPTIONS: " + settings.LauncherPath + "\nUnrecognized VM option 'UseG2GC'\nError: Could not create the Java Virtual Machine."
	for _, log := range []string{badFlag, settings.ToolLine + "\n" + badFlag} {
		s := newStory(t, viewtest.Switchable)
		s.log = log
		s.crashes(4)
		s.is(v1alpha1.TrialCleared, "", 0)
		assert.False(t, s.Status.Evict)
	}
}

func TestAPodWithNoJVMIsNeverEvicted(t *testing.T) {
	for _, how := range []viewtest.Change{viewtest.Switchable, viewtest.Injected} {
		s := newStory(t, how, viewtest.ByNamespace)
		s.log = "nginx: no such upstream"
		for range 6 {
			s.crashes(1)
			require.False(t, s.Status.Evict)
		}
		s.is(v1alpha1.TrialCleared, "", 0)
	}
}

func TestAJobIsTriedOnItsNextPod(t *testing.T) {
	s := newStory(t, viewtest.Switchable, viewtest.OfJob)
	s.crashes(1)
	s.is("", "", 0)
	s.peers = guard.CrashLoop
	s.pass(0)
	s.is(v1alpha1.TrialOff, "", 0)
	assert.True(t, reason.AgentSuspected.Is(decide.For(s.View()).Refusal), "so the next pod starts clean")
	s.replaced()
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	assert.NotNil(t, decide.For(s.View()).Agent)
}

func TestATrialEndsWithItsPod(t *testing.T) {
	s := newStory(t, viewtest.Switchable)
	s.crashes(3)
	s.replaced()
	s.pass(0)
	s.is(v1alpha1.TrialOver, "", 0)
}

func TestWhenTheAgentIsOff(t *testing.T) {
	for want, change := range map[string]viewtest.Change{"Paused": viewtest.Paused, guard.OffHalted: viewtest.Halted, "Removed": viewtest.Unannotated, "": viewtest.Ready} {
		assert.Equal(t, want, decide.For(viewtest.New(viewtest.Switchable, change).View()).OffReason())
		assert.Empty(t, decide.For(viewtest.New(change).View()).OffReason(), "a pod that was not injected has no switch")
	}
}

func TestAPodKeepsAHaltedRevisionOffAfterItHasGotThePreviousOneLive(t *testing.T) {
	w := viewtest.New(viewtest.Switchable, func(w *viewtest.World) {
		w.Status.Revision, w.Carrier.Spec.Revision.Name, w.Carrier.Status.Checked.Revision.Name = "bad", "bad", "bad"
		w.Carrier.Spec.Previous, w.Carrier.Spec.Reach.Through = &v1alpha1.RevisionSpec{Revision: v1alpha1.Revision{Name: "good"}}, plan.LastPlace
		w.Carrier.Status.Previous = &v1alpha1.CheckedCarrier{SHA256: "d0", Revision: v1alpha1.Revision{Name: "good"}, Agent: &w.Carrier.Spec.Agent}
		w.Report.Status.Halts = []v1alpha1.Halt{{Agent: viewtest.AgentName, Workload: viewtest.Shop.String(), SHA256: viewtest.Digest, Revision: "bad"}}
	}, viewtest.Recorded(podstatus.Container{State: podstatus.Loaded, Way: wire.Exec, SHA256: "d0", Got: podstatus.Got{Revision: "good"}, Ran: true}))
	v := decide.For(w.View())
	assert.Equal(t, "good", v.Agent.Got.Revision)
	w.Status = v.Summarize(v.Steps(), nil)
	assert.Equal(t, "good", w.Status.Revision)
	assert.Equal(t, guard.OffHalted, decide.For(w.View()).OffReason(), "its next JVM would start with the halted one")
}
