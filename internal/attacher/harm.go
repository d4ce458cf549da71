package attacher

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const (
	// shortRun is how soon after its start or its attach a JVM must end for the agent to be a suspect.
	shortRun = 2 * time.Minute
	// crashLoop is the number of short runs of an injected container that makes the agent a suspect.
	crashLoop = 3
	// stuckAfter gives a registry's hiccup time to pass.
	stuckAfter = time.Minute

	exitSIGTERM = 143
	oomKilled   = "OOMKilled"
)

// failure is a sign that our agent may have harmed a container.
type failure struct {
	*reason.Problem
	container string
	// end is nil if the container has not ended.
	end *corev1.ContainerStateTerminated
}

// harm finds what calls for a halt with no experiment first, or returns nil.
func (v *view) harm() *failure {
	for _, name := range v.containers() {
		if problem := v.diedOfAttach(name); problem != nil {
			return &failure{Problem: problem, container: name, end: v.endOf(name)}
		}
		if record := v.status.Containers[name]; record.Reason == reason.AgentHoldsJVM.Code && !v.status.CausedHalt {
			return &failure{Problem: reason.Parse(record.Reason, record.Message), container: name}
		}
	}
	if stuck := v.stuck(); stuck != nil && !v.status.CausedHalt && v.carriesCurrentJAR() {
		return &failure{Problem: stuck}
	}
	return nil
}

// suspicion finds a container that has failed with the agent after a time: by lack of memory, or in so many short runs.
// Peers yields the namespace's pods.
func (v *view) suspicion(after time.Time, runs int, peers func() []*corev1.Pod) *failure {
	for _, name := range v.containers() {
		end := v.lastEnd(name)
		if end == nil || !end.FinishedAt.After(after) || v.now.Sub(end.FinishedAt.Time) > retryWindow || !v.hadAgent(name, end, after) {
			continue
		}
		f := &failure{container: name, end: end}
		switch {
		case end.Reason == oomKilled:
			f.Problem = reason.CrashLoop.With("container %s of pod %s ran out of memory with agent %s", name, v.pod.Name, v.name())
		case v.crashed(name) != nil && v.crashes(name, peers) >= runs:
			f.Problem = reason.CrashLoop.With("container %s of pod %s ends soon after it starts with agent %s (%s)", name, v.pod.Name, v.name(), describeEnd(end))
		default:
			continue
		}
		return f
	}
	return nil
}

// hadAgent reports whether a run was seen with the agent, or else began with it after a time.
func (v *view) hadAgent(name string, end *corev1.ContainerStateTerminated, after time.Time) bool {
	if record := v.status.Containers[name]; v.endOf(name) == end && (record.Ran || record.StartedWithoutAgent) {
		return record.Ran
	}
	return v.injected(name) && v.off().reason == "" && v.known(name).JVM != v1alpha1.JVMNone && !end.StartedAt.Time.Before(after)
}

// lastEnd returns how a container's latest run to end did so, or nil.
func (v *view) lastEnd(name string) *corev1.ContainerStateTerminated {
	status := deliver.StatusOf(v.pod, name)
	return cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
}

// disrupted reports whether a pod's containers are being ended from outside.
func disrupted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Reason != "" || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
}

func (v *view) carriesCurrentJAR() bool {
	return (v.atStart() || v.status.State == podstatus.Mounted) && v.status.Started().SHA256 == v.carrier.Status.Checked.SHA256
}

// blamed is the JAR and the revision that a failure points to: those that the container was given, or else the pod at its start.
func (v *view) blamed(f *failure) (sha256, revision string) {
	checked := v.carrier.Status.Checked
	if record := v.status.Containers[f.container]; !record.AttachTime.IsZero() {
		return cmp.Or(record.SHA256, checked.SHA256), cmp.Or(record.Revision, checked.Revision.Name)
	}
	start := v.status.Started()
	return cmp.Or(start.SHA256, checked.SHA256), cmp.Or(start.Revision, checked.Revision.Name)
}

// diedOfAttach attributes a JVM's exit to the agent if it came before the soak was over, or was for lack of memory,
// or is the second in a row to follow an attach closely.
func (v *view) diedOfAttach(name string) *reason.Problem {
	record := v.status.Containers[name]
	if record.Reason == reason.JVMDied.Code && !look.Finite(v.pod, name) {
		return reason.JVMDied.With("the JVM in container %s of pod %s ended as it got the agent", name, v.pod.Name)
	}
	end := v.earlyEnd(name)
	if end == nil {
		return nil
	}
	atOnce := !record.Survived && (!record.Ran || (end.ExitCode != exitSIGTERM && end.FinishedAt.Sub(record.AttachTime) < grace))
	if atOnce || end.Reason == oomKilled || v.status.EarlyExits > 0 {
		return reason.JVMDied.With("container %s of pod %s ended soon after it got the agent (%s)", name, v.pod.Name, describeEnd(end))
	}
	return nil
}

// endOf returns how the run that a container's record is about ended, if it has.
func (v *view) endOf(name string) *corev1.ContainerStateTerminated {
	id, status := v.status.Containers[name].ID, deliver.StatusOf(v.pod, name)
	for _, end := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
		if end != nil && id != "" && podstatus.ShortID(end.ContainerID) == id {
			return end
		}
	}
	return nil
}

// earlyEnd is endOf for a run that failed soon after a live attach.
func (v *view) earlyEnd(name string) *corev1.ContainerStateTerminated {
	end, attachTime := v.endOf(name), v.status.Containers[name].AttachTime
	if end == nil || attachTime.IsZero() || v.completed(name, end) || end.FinishedAt.Sub(attachTime) > shortRun {
		return nil
	}
	return end
}

// earlyExits is the pod's count once the records of ended runs are dropped.
func (v *view) earlyExits() int {
	earlyExits := v.status.EarlyExits
	for name, record := range v.status.Containers {
		switch {
		case v.ended(name):
		case v.earlyEnd(name) != nil:
			return v.status.EarlyExits + 1
		case v.endOf(name) != nil && !record.AttachTime.IsZero():
			earlyExits = 0
		}
	}
	return earlyExits
}

// crashed returns the end of an injected container that is down after a short, recent run.
func (v *view) crashed(name string) *corev1.ContainerStateTerminated {
	end := v.lastEnd(name)
	if end == nil || deliver.RunningID(v.pod, name) != "" || !v.injected(name) || v.completed(name, end) ||
		end.FinishedAt.Sub(end.StartedAt.Time) > shortRun || v.now.Sub(end.FinishedAt.Time) > retryWindow {
		return nil
	}
	return end
}

// crashes counts a container's runs. Where a controller replaces the pod instead, it counts the pods that crashed.
func (v *view) crashes(name string, peers func() []*corev1.Pod) (count int) {
	owner := metav1.GetControllerOfNoCopy(v.pod)
	if v.restarts(name) || owner == nil {
		return int(deliver.StatusOf(v.pod, name).RestartCount) + 1
	}
	for _, pod := range peers() {
		if other := metav1.GetControllerOfNoCopy(pod); other != nil && other.UID == owner.UID && !disrupted(pod) {
			peer := view{now: v.now, pod: pod, carrier: v.carrier}
			peer.status, _ = podstatus.Get(pod.Annotations, v.name())
			if peer.carriesCurrentJAR() && peer.crashed(name) != nil {
				count++
			}
		}
	}
	return count
}

// failingInit returns the status of an init container that the webhook added for our agent and that does not get through.
func (v *view) failingInit() (failing corev1.ContainerStatus, found bool) {
	for _, container := range v.pod.Spec.InitContainers {
		if !patch.IsOurs(&container) || servesAnother(container, v.name()) || v.waitsForApp(container.Name) {
			continue
		}
		status := deliver.StatusOf(v.pod, container.Name)
		end := status.State.Terminated
		if deliver.CannotStart(status.State) || (end != nil && end.ExitCode != 0) || (status.State.Waiting != nil && status.RestartCount > 0) {
			return status, true
		}
	}
	return failing, false
}

// waitsForApp reports whether an init container is a look that holds its pod, or lacks the app's own image, ConfigMap or Secret.
func (v *view) waitsForApp(initContainer string) bool {
	return slices.ContainsFunc(v.containers(), func(name string) bool { return patch.LookContainer(name) == initContainer }) &&
		(v.lastEnd(initContainer) == nil || v.held() != nil)
}

func servesAnother(container corev1.Container, agent string) bool {
	return slices.ContainsFunc(container.Args, func(word string) bool { return isJARPath(word) && word != settings.JARPath(agent) })
}

func isJARPath(word string) bool { return strings.HasPrefix(word, settings.Dir+"/agents/") }

// initDeadline is the time until a pod with a failing init container counts as stuck.
func (v *view) initDeadline() time.Duration {
	if _, failing := v.failingInit(); !failing || v.pod.Status.StartTime == nil {
		return 0
	}
	return v.pod.Status.StartTime.Add(stuckAfter).Sub(v.now)
}

func (v *view) stuck() *reason.Problem {
	status, failing := v.failingInit()
	if !failing || (v.initDeadline() > 0 && v.pod.Status.Phase != corev1.PodFailed) {
		return nil
	}
	cause := ""
	if waiting := status.State.Waiting; waiting != nil {
		cause = waiting.Reason
	} else {
		cause = describeEnd(status.State.Terminated)
	}
	return reason.CrashLoop.With("pod %s is stuck on init container %s (%s)", v.pod.Name, status.Name, cause)
}

func describeEnd(end *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("%s, exit code %d", end.Reason, end.ExitCode)
}

// cannotRun says why a pod will not run as it was injected, whether or not the agent is on, or returns nil.
func (v *view) cannotRun() *reason.Problem {
	for _, name := range v.containers() {
		if problem := v.known(name).Incompatible(); problem != nil && v.crashed(name) != nil {
			return problem
		}
	}
	return v.held()
}

// failsUnderHalt reports whether a halted pod is down after a run that the agent may have ended.
func (v *view) failsUnderHalt() bool {
	return reason.Halted.Is(v.refusal) && slices.ContainsFunc(v.containers(), func(name string) bool { return v.crashed(name) != nil })
}

// evictable reports whether only a new pod gets the app running. Wherever the off switch helps, the pod stays.
func (v *view) evictable() bool {
	if !podstatus.Replaceable(v.pod) || podstatus.Ready(v.pod) {
		return false
	}
	if v.held() != nil {
		return v.memory.noted
	}
	_, sticks := v.failingInit()
	// A new pod is clean under a halt, and gets the mended revision after one.
	halted := reason.Halted.Is(v.refusal) || (v.status.CausedHalt && v.asks() && v.outdated())
	beyondSwitch := sticks || (!patch.HasSwitch(v.pod, v.name()) && v.failsUnderHalt() && v.neverReady())
	return !v.stopped() && (v.cannotRun() != nil || (((halted && v.carriesCurrentJAR()) || v.startsHalted()) && beyondSwitch))
}

// outdated reports whether the pod starts with another revision than the checked one.
func (v *view) outdated() bool {
	start := v.status.Started()
	return !v.carrier.Status.Checked.Is(start.SHA256, start.Revision)
}

// startsHalted reports whether the pod starts with a revision that is halted, although its workload gets another one now.
func (v *view) startsHalted() bool {
	start := v.status.Started()
	own := v.carrier.Offering(&v1alpha1.CheckedCarrier{SHA256: start.SHA256, Revision: v1alpha1.Revision{Name: start.Revision}})
	return v.atStart() && v.asks() && start.Revision != "" && v.outdated() && v.plan.Halt(own) != nil
}

func (v *view) neverReady() bool {
	const slack = 2 * time.Second
	ready, started := v.condition(corev1.PodReady), v.pod.Status.StartTime
	switch {
	case ready.Status == corev1.ConditionTrue:
		return false
	case started == nil || ready.LastTransitionTime.Sub(started.Time) <= slack:
		return true
	}
	// With no probe, a container counts as ready for the moment that it runs.
	return slices.ContainsFunc(v.pod.Spec.Containers, func(c corev1.Container) bool {
		return c.ReadinessProbe == nil && v.crashed(c.Name) != nil
	})
}
