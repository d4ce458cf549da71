package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// A run is sound once it is ready, and has lasted twice as long as the one that failed, within these bounds.
const (
	MinProof = 30 * time.Second
	maxProof = 24 * time.Hour
)

// Verdict is what the guard concludes from one pod. The zero verdict changes nothing.
type Verdict struct {
	// Trial replaces the workload's, unless its Phase is empty.
	Trial v1alpha1.Trial
	// Halt is the failure for which the agent is halted.
	Halt *failure
	// liveOnly is why the trial's container is to start unchanged from now on.
	liveOnly *reason.Problem
	// acquit takes back the halt, or the liveOnly, of the trial's last phase.
	acquit bool
	// News is for an Event.
	News *reason.Problem
	// Again is when the pod may show more.
	Again time.Duration
}

// Evidence is what the guard may need beside the pod.
type Evidence struct {
	// Peers yields the namespace's pods.
	Peers func() []*corev1.Pod
	// Log yields the start of the log of a container's last run to end.
	Log func(container string) (string, error)
}

// Judge takes the workload's trial one step further, as far as this pod allows.
func (v Guard) Judge(e Evidence) Verdict {
	if !v.Asks() || Disrupted(v.Pod) {
		return Verdict{}
	}
	if harm := v.harm(); harm != nil {
		return v.convict(harm)
	}
	switch trial := v.Plan.Trial(v.Name()); trial.Phase {
	case v1alpha1.TrialOff:
		return v.judgeOff(trial, e)
	case v1alpha1.TrialRetrying:
		return v.judgeRetry(trial, e)
	case v1alpha1.TrialHalted:
		if v.Injected(trial.Container) && v.Agent != nil && v.Off().Reason == "" && !v.outdated() {
			return v.judgeAnother(trial, e)
		}
		return v.judgeWithout(trial)
	case v1alpha1.TrialLiveOnly:
		return v.judgeLiveOnly(trial, e)
	case v1alpha1.TrialCleared:
		return v.whenSound(trial, v1alpha1.TrialOver)
	default:
		return v.suspect(trial, e)
	}
}

func (v Guard) begin(phase v1alpha1.TrialPhase, f *failure) v1alpha1.Trial {
	trial := v1alpha1.Trial{Agent: v.Name(), Phase: phase, Since: metav1.NewTime(v.Now), Container: f.container, Resume: v.Request.Resume}
	proof := MinProof
	if f.end != nil {
		began := f.end.StartedAt.Time
		if attached := v.Status.Containers[f.container].AttachTime; v.EndOf(f.container) == f.end && !attached.IsZero() {
			began = attached
		}
		trial.Since, proof = f.end.FinishedAt, min(max(2*f.end.FinishedAt.Sub(began), MinProof), maxProof)
	}
	trial.ProofSeconds = int32(proof.Seconds())
	return trial
}

func (v Guard) next(trial v1alpha1.Trial, phase v1alpha1.TrialPhase) v1alpha1.Trial {
	trial.Phase, trial.Since, trial.Pod = phase, metav1.NewTime(v.Now), ""
	return trial
}

// convict halts the agent. Where a JVM has died, the next run still has its say.
func (v Guard) convict(f *failure) Verdict {
	phase := v1alpha1.TrialHalted
	if f.container == "" || reason.AgentHoldsJVM.Is(f.Problem) {
		phase = v1alpha1.TrialOver
	}
	return Verdict{Trial: v.begin(phase, f), Halt: f, News: f.Problem}
}

// suspect starts a trial, if the pod has failed since the last one.
func (v Guard) suspect(last v1alpha1.Trial, e Evidence) Verdict {
	f := v.suspicion(last.Since.Time, CrashLoop, e.Peers)
	if f == nil || v.Agent == nil || v.CannotRun() != nil {
		return Verdict{}
	}
	trial := v.begin(v1alpha1.TrialOff, f)
	switch {
	case !v.Restarts(f.container) && v.Workload.Bare:
		return Verdict{}
	case !v.Restarts(f.container):
	case v.Injected(f.container) && !patch.HasSwitch(v.Pod, v.Name()):
		return v.judgeLog(trial, f.end, e)
	default:
		trial.Pod = v.Pod.Name
	}
	return Verdict{Trial: trial, News: reason.AgentSuspected.With("%s. Its next run is without the agent", f.Detail)}
}

func (v Guard) judgeOff(trial v1alpha1.Trial, e Evidence) Verdict {
	if trial.Pod != "" && trial.Pod != v.Pod.Name {
		if slices.ContainsFunc(e.Peers(), func(pod *corev1.Pod) bool { return pod.Name == trial.Pod && !Disrupted(pod) }) {
			return Verdict{Again: MinProof}
		}
		trial.Phase = v1alpha1.TrialOver
		return Verdict{Trial: trial}
	}
	switch end := v.failedClean(trial); {
	case end != nil && v.Injected(trial.Container):
		return v.judgeLog(trial, end, e)
	case end != nil:
		return v.clear(trial, end)
	case v.isClean(trial.Container, v.runStart(trial.Container)):
		return v.whenSound(trial, v1alpha1.TrialRetrying)
	case trial.Pod != "":
		// The switch came too late for this run. If it goes well, no other will follow.
		return v.whenSound(trial, v1alpha1.TrialOver)
	}
	return Verdict{}
}

// judgeLog tells by a failed run's log whether a JVM got past Remora's option, which the off switch leaves in place.
func (v Guard) judgeLog(trial v1alpha1.Trial, end *corev1.ContainerStateTerminated, e Evidence) Verdict {
	log, err := e.Log(trial.Container)
	if err != nil {
		return Verdict{Again: MinProof}
	}
	if end.Reason == OomKilled || !optionStoppedStart(log) {
		return v.clear(trial, end)
	}
	problem := reason.StartIncompatible.With("container %s ends as it starts with Remora's option (%s)", trial.Container, describeEnd(end))
	return Verdict{Trial: v.next(trial, v1alpha1.TrialLiveOnly), liveOnly: problem, News: problem}
}

// optionStoppedStart reads the log of a run that failed with the agent switched off.
func optionStoppedStart(log string) bool {
	if strings.Contains(log, settings.OffLine) {
		return false
	}
	cause := jvmopts.CauseIn(log, settings.LauncherPath)
	// A start script ran a tool's JVM and gave up, as one does that cannot parse the line "Picked up _JAVA_OPTIONS".
	brokeScript := cause == jvmopts.NoJVMError && strings.Contains(log, settings.ToolLine)
	return cause == jvmopts.JavaAgentOption || brokeScript
}

func (v Guard) judgeRetry(trial v1alpha1.Trial, e Evidence) Verdict {
	if f := v.suspicion(trial.Since.Time, 1, e.Peers); f != nil {
		f.Problem = reason.CrashLoop.With("%s, and ran well without it", f.Detail)
		return v.convict(f)
	}
	if !v.Injected(trial.Container) || v.Off().Reason != "" {
		return Verdict{}
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

// judgeWithout waits for a run that has neither the agent nor, for a LiveOnly trial, Remora's option.
func (v Guard) judgeWithout(trial v1alpha1.Trial) Verdict {
	if end := v.failedClean(trial); end != nil {
		cleared := v.clear(trial, end)
		cleared.acquit = true
		return cleared
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

// judgeAnother is for a pod that starts with another revision than the halted one. It may be all that is left of the workload.
func (v Guard) judgeAnother(trial v1alpha1.Trial, e Evidence) Verdict {
	if suspected := v.suspect(trial, e); suspected.Trial.Phase != "" {
		return suspected
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

func (v Guard) judgeLiveOnly(trial v1alpha1.Trial, e Evidence) Verdict {
	switch {
	case !v.Injected(trial.Container):
		return v.judgeWithout(trial)
	case v.Known(trial.Container).Incompatible() == nil:
		// This pod has another spec than the one that failed.
		return v.suspect(trial, e)
	}
	sound := v.whenSound(trial, v1alpha1.TrialOver)
	sound.acquit = sound.Trial.Phase != ""
	return sound
}

func (v Guard) clear(trial v1alpha1.Trial, end *corev1.ContainerStateTerminated) Verdict {
	trial = v.next(trial, v1alpha1.TrialCleared)
	trial.Since, trial.ProofSeconds = end.FinishedAt, int32(MinProof.Seconds())
	return Verdict{Trial: trial, News: reason.AgentCleared.With("container %s fails without agent %s too (%s)", trial.Container, v.Name(), describeEnd(end))}
}

// isClean reports whether a run that began at a time started without the agent.
func (v Guard) isClean(name string, start time.Time) bool {
	return !v.Injected(name) || v.Off().covers(start)
}

// failedClean returns the end of a run that began in this phase, never had the agent, and did not last.
func (v Guard) failedClean(trial v1alpha1.Trial) *corev1.ContainerStateTerminated {
	name := trial.Container
	end := v.LastEnd(name)
	// Times are whole seconds, so the run whose end began the phase may seem to have started in it.
	if end == nil || end.StartedAt.Before(&trial.Since) || !end.FinishedAt.After(trial.Since.Time) {
		return nil
	}
	attached := v.EndOf(name) == end && !v.Status.Containers[name].AttachTime.IsZero()
	if attached || v.Completed(name, end) || !v.isClean(name, end.StartedAt.Time) {
		return nil
	}
	return end
}

// runStart is when the container's present run began, or its last one if that completed. Otherwise it is zero.
func (v Guard) runStart(name string) time.Time {
	switch state := deliver.StatusOf(v.Pod, name).State; {
	case state.Running != nil:
		return state.Running.StartedAt.Time
	case state.Terminated != nil && v.Completed(name, state.Terminated):
		return state.Terminated.StartedAt.Time
	}
	return time.Time{}
}

// whenSound moves a trial on once a run that began in its present phase has proved itself.
func (v Guard) whenSound(trial v1alpha1.Trial, then v1alpha1.TrialPhase) Verdict {
	start, status := v.runStart(trial.Container), deliver.StatusOf(v.Pod, trial.Container)
	left := time.Duration(trial.ProofSeconds)*time.Second - v.Now.Sub(start)
	switch {
	case start.IsZero() || start.Before(trial.Since.Time):
		return Verdict{}
	case status.State.Running != nil && (!status.Ready || left > 0):
		return Verdict{Again: left}
	}
	return Verdict{Trial: v.next(trial, then)}
}

// OnTrial says why a live attach would spoil the experiment, or meet an app that is failing by itself. Otherwise it returns nil.
func (v Guard) OnTrial(name string) *reason.Problem {
	switch trial := v.Plan.Trial(v.Name()); {
	case trial.Phase == v1alpha1.TrialOff && trial.Pod == v.Pod.Name:
		return v.Suspected()
	case trial.Phase == v1alpha1.TrialCleared && trial.Container == name && (!deliver.StatusOf(v.Pod, name).Ready || v.Age(name) < MinProof):
		return reason.AgentCleared.With("container %s has failed without agent %s too, and gets it once it has been ready", name, v.Name())
	}
	return nil
}

// Suspected is the status of the pod in a trial.
func (v Guard) Suspected() *reason.Problem {
	return reason.AgentSuspected.With("agent %s is switched off in this pod, to see whether the app runs without it", v.Name())
}

// haltFor keeps a failure's details, without the lines in which a JVM repeats its options.
func (v Guard) haltFor(f *failure) v1alpha1.Halt {
	halt := v1alpha1.Halt{Workload: v.Workload.String(), Message: f.Clipped().Detail, Time: metav1.NewTime(v.Now), Resume: v.Request.Resume}
	halt.SHA256, halt.Revision = v.blamed(f)
	if f.end != nil {
		lines := slices.DeleteFunc(strings.Split(f.end.Message, "\n"), func(line string) bool { return strings.Contains(line, "Picked up ") })
		halt.ExitCode, halt.TerminationMessage = new(f.end.ExitCode), fmt.Sprintf("%.2048s", strings.TrimSpace(strings.Join(lines, "\n")))
	}
	return halt
}
