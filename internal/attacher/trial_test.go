package attacher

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
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// story plays a pod's runs to the guard, as the kubelet and the attacher's loop would.
type story struct {
	*world
	t *testing.T
	// log is that of the last run, and peers is how many pods are like this one.
	log   string
	peers int
}

func newStory(t *testing.T, changes ...change) *story {
	return &story{world: newWorld(changes...), t: t, log: "Picked up _JAVA_OPTIONS: x\n" + settings.OffLine + agentName, peers: 1}
}

func (s *story) clock() metav1.Time { return metav1.NewTime(now.Add(s.later)) }

func (s *story) pass(d time.Duration) {
	s.later += d
	s.carrier.Status.Heartbeat = s.clock()
	peers := func() (pods []*corev1.Pod) {
		for range s.peers {
			pods = append(pods, s.cached())
		}
		return pods
	}
	for range 5 {
		v := s.view()
		verdict := v.judge(evidence{peers: peers, log: func(string) (string, error) { return s.log, nil }})
		if verdict.trial.Phase == "" {
			s.flip(v.offReason())
			v = s.view()
			s.status = v.summarize(v.steps(), nil)
			return
		}
		require.True(s.t, v.apply(&s.report.Status, verdict))
		if verdict.halt != nil {
			s.status = v.afterHalt(verdict.halt)
		}
	}
	s.t.Fatal("the guard does not come to rest")
}

func (s *story) flip(reason string) {
	if key := v1alpha1.OffAnnotationPrefix + agentName; reason == "" {
		delete(s.pod.Annotations, key)
	} else if was := s.view().off(); was.reason == "" {
		s.pod.Annotations[key] = reason + " " + s.clock().UTC().Format(time.RFC3339)
	} else {
		s.pod.Annotations[key] = reason + " " + was.since.Format(time.RFC3339)
	}
}

// runs restarts the container after a back-off, and lets it be ready for a time.
func (s *story) runs(d time.Duration) {
	s.pass(10 * time.Second)
	app := s.app()
	if app.State.Terminated != nil {
		app.LastTerminationState = app.State
		app.RestartCount++
	}
	app.ContainerID, app.Ready = fmt.Sprint("containerd://", s.later), true
	app.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.clock()}}
	s.pass(0)
	s.pass(d)
}

func (s *story) ends(why string) {
	app := s.app()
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
	fresh := newWorld()
	fresh.pod.Name, fresh.pod.Spec.RestartPolicy = "shop-2", s.pod.Spec.RestartPolicy
	s.pod, s.status = fresh.pod, podstatus.Status{}
	s.app().State = corev1.ContainerState{}
}

func (s *story) is(phase v1alpha1.TrialPhase, off string, halts int) {
	s.t.Helper()
	v := s.view()
	require.Equal(s.t, phase, v.plan.Trial(agentName).Phase)
	require.Equal(s.t, off, v.off().reason)
	require.Len(s.t, s.report.Status.Halts, halts)
}

func (s *story) attaches() bool { return s.view().steps()[0].mode == wire.Attach }

func TestAnAppThatCrashesByItselfKeepsItsAgent(t *testing.T) {
	s := newStory(t, switchable)
	s.crashes(2)
	s.is("", "", 0)
	s.crashes(1)
	s.is(v1alpha1.TrialOff, offSuspected, 0)
	assert.Equal(t, reason.AgentSuspected.Code, s.status.Reason)
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	s.crashes(10)
	s.is(v1alpha1.TrialCleared, "", 0)
	assert.False(t, s.status.Evict)
	s.runs(minProof)
	s.is(v1alpha1.TrialOver, "", 0)
}

func TestAnAppThatRecoversWhileTheAgentIsOffGetsItLive(t *testing.T) {
	s := newStory(t, switchable)
	s.crashes(3)
	s.runs(minProof / 2)
	answers(wire.NotLoaded, reason.AgentOff.With("off"))(s.world)
	assert.False(t, s.attaches(), "that would spoil the experiment")
	s.pass(minProof)
	s.is(v1alpha1.TrialRetrying, "", 0)
	assert.True(t, s.attaches())
}

func TestAnAgentThatBreaksTheAppIsHaltedAtItsSecondFailure(t *testing.T) {
	for _, guardOnly := range []bool{false, true} {
		s := newStory(t, switchable, startOnly)
		s.guardOnly = guardOnly
		s.crashes(3)
		s.runs(time.Hour)
		s.is(v1alpha1.TrialRetrying, "", 0)
		if guardOnly {
			assert.Equal(t, podstatus.NeedsRestart, s.status.State, "the JVM that started without the agent does not count as loaded")
		}
		s.ends("Error")
		s.is(v1alpha1.TrialRetrying, "", 0)
		s.crashes(1)
		s.is(v1alpha1.TrialHalted, offHalted, 1)
		assert.EqualValues(t, 3, *s.report.Status.Halts[0].ExitCode)
		assert.Equal(t, "no database", s.report.Status.Halts[0].TerminationMessage)
		assert.Equal(t, reason.Halted.Code, s.status.Reason)
		assert.False(t, s.status.Evict, "the same pod comes back clean")
		s.runs(minProof)
		s.is(v1alpha1.TrialOver, offHalted, 1)

		s.status.Revision, s.carrier.Status.Checked.Revision.Name = "r1", "r2"
		s.report.Status.Halts = nil
		s.pass(0)
		s.is(v1alpha1.TrialOver, offHalted, 0)
	}
}

func TestATrialEndsIfTheRunThatMissedTheSwitchGoesWell(t *testing.T) {
	atOnce := func(s *story) {
		s.later -= 9 * time.Second
		s.runs(minProof)
	}
	s := newStory(t, switchable)
	s.crashes(3)
	atOnce(s)
	s.is(v1alpha1.TrialOver, "", 0)

	s = newStory(t, switchable)
	s.crashes(3)
	s.runs(minProof)
	s.crashes(1)
	s.is(v1alpha1.TrialHalted, offHalted, 1)
	atOnce(s)
	s.is(v1alpha1.TrialOver, offHalted, 1)
}

func TestAHaltIsLiftedIfTheAppFailsUnderIt(t *testing.T) {
	s := newStory(t, attached(time.Second, false))
	s.ends("Error")
	s.is(v1alpha1.TrialHalted, "", 1)
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	s.runs(time.Second)
	assert.False(t, s.attaches(), "an attach now would be blamed for the app's next crash")
	s.pass(minProof)
	assert.True(t, s.attaches())
}

func TestAKillForMemoryCountsAtAnyAge(t *testing.T) {
	for name, changes := range map[string][]change{"at start": {switchable}, "live": {attached(time.Hour, true)}} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, changes...)
			s.ends(oomKilled)
			require.Equal(t, v1alpha1.TrialOff, s.view().plan.Trial(agentName).Phase)
			s.runs(90 * time.Minute)
			assert.Equal(t, v1alpha1.TrialOff, s.view().plan.Trial(agentName).Phase, "it must outlast the run that failed, twice over")
			assert.False(t, s.attaches())
			s.pass(time.Hour)
			s.is(v1alpha1.TrialRetrying, "", 0)
		})
	}
}

func TestAJVMThatCannotStartWithTheOptionGetsTheAgentLive(t *testing.T) {
	for _, log := range []string{"Picked up _JAVA_OPTIONS: x\nError occurred during initialization of VM\nCould not find agent library instrument", settings.ToolLine + "\nunknown Java version"} {
		for _, recovers := range []bool{true, false} {
			s := newStory(t, switchable)
			s.log = log
			s.crashes(4)
			s.is(v1alpha1.TrialLiveOnly, "", 0)
			assert.True(t, s.status.Evict)
			assert.Equal(t, reason.StartIncompatible.Code, s.status.Reason)
			s.replaced()
			if recovers {
				s.runs(minProof)
				s.is(v1alpha1.TrialOver, "", 0)
				assert.True(t, s.attaches())
			} else {
				s.crashes(1)
				s.is(v1alpha1.TrialCleared, "", 0)
			}
			assert.Equal(t, recovers, s.view().agent.Unfit != nil)
		}
	}
}

func TestTheAppsOwnBadFlagIsNotRemorasOption(t *testing.T) {
	const badFlag = "Picked up _JAVA_OPTIONS: " + settings.LauncherPath + "\nUnrecognized VM option 'UseG2GC'\nError: Could not create the Java Virtual Machine."
	for _, log := range []string{badFlag, settings.ToolLine + "\n" + badFlag} {
		s := newStory(t, switchable)
		s.log = log
		s.crashes(4)
		s.is(v1alpha1.TrialCleared, "", 0)
		assert.False(t, s.status.Evict)
	}
}

func TestAPodWithNoJVMIsNeverEvicted(t *testing.T) {
	for _, how := range []change{switchable, injected} {
		s := newStory(t, how, byNamespace)
		s.log = "nginx: no such upstream"
		for range 6 {
			s.crashes(1)
			require.False(t, s.status.Evict)
		}
		s.is(v1alpha1.TrialCleared, "", 0)
	}
}

func TestAJobIsTriedOnItsNextPod(t *testing.T) {
	s := newStory(t, switchable, ofJob)
	s.crashes(1)
	s.is("", "", 0)
	s.peers = crashLoop
	s.pass(0)
	s.is(v1alpha1.TrialOff, "", 0)
	assert.True(t, reason.AgentSuspected.Is(s.view().refusal), "so the next pod starts clean")
	s.replaced()
	s.crashes(1)
	s.is(v1alpha1.TrialCleared, "", 0)
	assert.NotNil(t, s.view().agent)
}

func TestATrialEndsWithItsPod(t *testing.T) {
	s := newStory(t, switchable)
	s.crashes(3)
	s.replaced()
	s.pass(0)
	s.is(v1alpha1.TrialOver, "", 0)
}

func TestWhenTheAgentIsOff(t *testing.T) {
	for want, change := range map[string]change{offPaused: paused, offHalted: halted, offRemoved: unannotated, "": heartbeat(time.Hour)} {
		assert.Equal(t, want, newWorld(switchable, change).view().offReason())
		assert.Empty(t, newWorld(change).view().offReason(), "a pod that was not injected has no switch")
	}
}

func TestAPodKeepsAHaltedRevisionOffAfterItHasGotThePreviousOneLive(t *testing.T) {
	w := newWorld(switchable, func(w *world) {
		w.status.Revision, w.carrier.Spec.Revision.Name, w.carrier.Status.Checked.Revision.Name = "bad", "bad", "bad"
		w.carrier.Spec.Previous, w.carrier.Spec.Reach.Through = &v1alpha1.RevisionSpec{Revision: v1alpha1.Revision{Name: "good"}}, plan.LastPlace
		w.carrier.Status.Previous = &v1alpha1.CheckedCarrier{SHA256: "d0", Revision: v1alpha1.Revision{Name: "good"}, Agent: &w.carrier.Spec.Agent}
		w.report.Status.Halts = []v1alpha1.Halt{{Agent: agentName, Workload: shop.String(), SHA256: digest, Revision: "bad"}}
	}, recorded(podstatus.Container{State: podstatus.Loaded, Way: wire.Exec, SHA256: "d0", Got: podstatus.Got{Revision: "good"}, Ran: true}))
	v := w.view()
	assert.Equal(t, "good", v.agent.Got.Revision)
	w.status = v.summarize(v.steps(), nil)
	assert.Equal(t, "good", w.status.Revision)
	assert.Equal(t, offHalted, w.view().offReason(), "its next JVM would start with the halted one")
}
