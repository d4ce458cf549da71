package attacher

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
	minProof = 30 * time.Second
	maxProof = 24 * time.Hour
)

// verdict is what the guard concludes from one pod. The zero verdict changes nothing.
type verdict struct {
	// trial replaces the workload's, unless its Phase is empty.
	trial v1alpha1.Trial
	// halt is the failure for which the agent is halted.
	halt *failure
	// liveOnly is why the trial's container is to start unchanged from now on.
	liveOnly *reason.Problem
	// acquit takes back the halt, or the liveOnly, of the trial's last phase.
	acquit bool
	// news is for an Event.
	news *reason.Problem
	// again is when the pod may show more.
	again time.Duration
}

// evidence is what the guard may need beside the pod.
type evidence struct {
	// peers yields the namespace's pods.
	peers func() []*corev1.Pod
	// log yields the start of the log of a container's last run to end.
	log func(container string) (string, error)
}

// judge takes the workload's trial one step further, as far as this pod allows.
func (v *view) judge(e evidence) verdict {
	if !v.asks() || disrupted(v.pod) {
		return verdict{}
	}
	if harm := v.harm(); harm != nil {
		return v.convict(harm)
	}
	switch trial := v.plan.Trial(v.name()); trial.Phase {
	case v1alpha1.TrialOff:
		return v.judgeOff(trial, e)
	case v1alpha1.TrialRetrying:
		return v.judgeRetry(trial, e)
	case v1alpha1.TrialHalted:
		if v.injected(trial.Container) && v.agent != nil && v.off().reason == "" && !v.outdated() {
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

func (v *view) begin(phase v1alpha1.TrialPhase, f *failure) v1alpha1.Trial {
	trial := v1alpha1.Trial{Agent: v.name(), Phase: phase, Since: metav1.NewTime(v.now), Container: f.container, Resume: v.request.Resume}
	proof := minProof
	if f.end != nil {
		began := f.end.StartedAt.Time
		if attached := v.status.Containers[f.container].AttachTime; v.endOf(f.container) == f.end && !attached.IsZero() {
			began = attached
		}
		trial.Since, proof = f.end.FinishedAt, min(max(2*f.end.FinishedAt.Sub(began), minProof), maxProof)
	}
	trial.ProofSeconds = int32(proof.Seconds())
	return trial
}

func (v *view) next(trial v1alpha1.Trial, phase v1alpha1.TrialPhase) v1alpha1.Trial {
	trial.Phase, trial.Since, trial.Pod = phase, metav1.NewTime(v.now), ""
	return trial
}

// convict halts the agent. Where a JVM has died, the next run still has its say.
func (v *view) convict(f *failure) verdict {
	phase := v1alpha1.TrialHalted
	if f.container == "" || reason.AgentHoldsJVM.Is(f.Problem) {
		phase = v1alpha1.TrialOver
	}
	return verdict{trial: v.begin(phase, f), halt: f, news: f.Problem}
}

// suspect starts a trial, if the pod has failed since the last one.
func (v *view) suspect(last v1alpha1.Trial, e evidence) verdict {
	f := v.suspicion(last.Since.Time, crashLoop, e.peers)
	if f == nil || v.agent == nil || v.cannotRun() != nil {
		return verdict{}
	}
	trial := v.begin(v1alpha1.TrialOff, f)
	switch {
	case !v.restarts(f.container) && v.workload.Bare:
		return verdict{}
	case !v.restarts(f.container):
	case v.injected(f.container) && !patch.HasSwitch(v.pod, v.name()):
		return v.judgeLog(trial, f.end, e)
	default:
		trial.Pod = v.pod.Name
	}
	return verdict{trial: trial, news: reason.AgentSuspected.With("%s. Its next run is without the agent", f.Detail)}
}

func (v *view) judgeOff(trial v1alpha1.Trial, e evidence) verdict {
	if trial.Pod != "" && trial.Pod != v.pod.Name {
		if slices.ContainsFunc(e.peers(), func(pod *corev1.Pod) bool { return pod.Name == trial.Pod && !disrupted(pod) }) {
			return verdict{again: minProof}
		}
		trial.Phase = v1alpha1.TrialOver
		return verdict{trial: trial}
	}
	switch end := v.failedClean(trial); {
	case end != nil && v.injected(trial.Container):
		return v.judgeLog(trial, end, e)
	case end != nil:
		return v.clear(trial, end)
	case v.isClean(trial.Container, v.runStart(trial.Container)):
		return v.whenSound(trial, v1alpha1.TrialRetrying)
	case trial.Pod != "":
		// The switch came too late for this run. If it goes well, no other will follow.
		return v.whenSound(trial, v1alpha1.TrialOver)
	}
	return verdict{}
}

// judgeLog tells by a failed run's log whether a JVM got past Remora's option, which the off switch leaves in place.
func (v *view) judgeLog(trial v1alpha1.Trial, end *corev1.ContainerStateTerminated, e evidence) verdict {
	log, err := e.log(trial.Container)
	if err != nil {
		return verdict{again: minProof}
	}
	if end.Reason == oomKilled || !optionStoppedStart(log) {
		return v.clear(trial, end)
	}
	problem := reason.StartIncompatible.With("container %s ends as it starts with Remora's option (%s)", trial.Container, describeEnd(end))
	return verdict{trial: v.next(trial, v1alpha1.TrialLiveOnly), liveOnly: problem, news: problem}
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

func (v *view) judgeRetry(trial v1alpha1.Trial, e evidence) verdict {
	if f := v.suspicion(trial.Since.Time, 1, e.peers); f != nil {
		f.Problem = reason.CrashLoop.With("%s, and ran well without it", f.Detail)
		return v.convict(f)
	}
	if !v.injected(trial.Container) || v.off().reason != "" {
		return verdict{}
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

// judgeWithout waits for a run that has neither the agent nor, for a LiveOnly trial, Remora's option.
func (v *view) judgeWithout(trial v1alpha1.Trial) verdict {
	if end := v.failedClean(trial); end != nil {
		cleared := v.clear(trial, end)
		cleared.acquit = true
		return cleared
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

// judgeAnother is for a pod that starts with another revision than the halted one. It may be all that is left of the workload.
func (v *view) judgeAnother(trial v1alpha1.Trial, e evidence) verdict {
	if suspected := v.suspect(trial, e); suspected.trial.Phase != "" {
		return suspected
	}
	return v.whenSound(trial, v1alpha1.TrialOver)
}

func (v *view) judgeLiveOnly(trial v1alpha1.Trial, e evidence) verdict {
	switch {
	case !v.injected(trial.Container):
		return v.judgeWithout(trial)
	case v.known(trial.Container).Incompatible() == nil:
		// This pod has another spec than the one that failed.
		return v.suspect(trial, e)
	}
	sound := v.whenSound(trial, v1alpha1.TrialOver)
	sound.acquit = sound.trial.Phase != ""
	return sound
}

func (v *view) clear(trial v1alpha1.Trial, end *corev1.ContainerStateTerminated) verdict {
	trial = v.next(trial, v1alpha1.TrialCleared)
	trial.Since, trial.ProofSeconds = end.FinishedAt, int32(minProof.Seconds())
	return verdict{trial: trial, news: reason.AgentCleared.With("container %s fails without agent %s too (%s)", trial.Container, v.name(), describeEnd(end))}
}

// isClean reports whether a run that began at a time started without the agent.
func (v *view) isClean(name string, start time.Time) bool {
	return !v.injected(name) || v.off().covers(start)
}

// failedClean returns the end of a run that began in this phase, never had the agent, and did not last.
func (v *view) failedClean(trial v1alpha1.Trial) *corev1.ContainerStateTerminated {
	name := trial.Container
	end := v.lastEnd(name)
	if end == nil || end.StartedAt.Before(&trial.Since) || v.completed(name, end) || !v.isClean(name, end.StartedAt.Time) ||
		(v.endOf(name) == end && !v.status.Containers[name].AttachTime.IsZero()) {
		return nil
	}
	return end
}

// runStart is when the container's present run began, or its last one if that completed. Otherwise it is zero.
func (v *view) runStart(name string) time.Time {
	switch state := deliver.StatusOf(v.pod, name).State; {
	case state.Running != nil:
		return state.Running.StartedAt.Time
	case state.Terminated != nil && v.completed(name, state.Terminated):
		return state.Terminated.StartedAt.Time
	}
	return time.Time{}
}

// whenSound moves a trial on once a run that began in its present phase has proved itself.
func (v *view) whenSound(trial v1alpha1.Trial, then v1alpha1.TrialPhase) verdict {
	start, status := v.runStart(trial.Container), deliver.StatusOf(v.pod, trial.Container)
	left := time.Duration(trial.ProofSeconds)*time.Second - v.now.Sub(start)
	switch {
	case start.IsZero() || start.Before(trial.Since.Time):
		return verdict{}
	case status.State.Running != nil && (!status.Ready || left > 0):
		return verdict{again: left}
	}
	return verdict{trial: v.next(trial, then)}
}

// onTrial says why a live attach would spoil the experiment, or meet an app that is failing by itself. Otherwise it returns nil.
func (v *view) onTrial(name string) *reason.Problem {
	switch trial := v.plan.Trial(v.name()); {
	case trial.Phase == v1alpha1.TrialOff && trial.Pod == v.pod.Name:
		return v.suspected()
	case trial.Phase == v1alpha1.TrialCleared && trial.Container == name && (!deliver.StatusOf(v.pod, name).Ready || v.age(name) < minProof):
		return reason.AgentCleared.With("container %s has failed without agent %s too, and gets it once it has been ready", name, v.name())
	}
	return nil
}

func (v *view) suspected() *reason.Problem {
	return reason.AgentSuspected.With("agent %s is switched off in this pod, to see whether the app runs without it", v.name())
}

// haltFor keeps a failure's details, without the lines in which a JVM repeats its options.
func (v *view) haltFor(f *failure) v1alpha1.Halt {
	halt := v1alpha1.Halt{Workload: v.workload.String(), Message: f.Clipped().Detail, Time: metav1.NewTime(v.now), Resume: v.request.Resume}
	halt.SHA256, halt.Revision = v.blamed(f)
	if f.end != nil {
		lines := slices.DeleteFunc(strings.Split(f.end.Message, "\n"), func(line string) bool { return strings.Contains(line, "Picked up ") })
		halt.ExitCode, halt.TerminationMessage = new(f.end.ExitCode), fmt.Sprintf("%.2048s", strings.TrimSpace(strings.Join(lines, "\n")))
	}
	return halt
}
