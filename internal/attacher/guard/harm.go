// Package guard decides whether an agent harms a workload, and what is then switched off, halted or evicted. It does no I/O.
package guard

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
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Guard judges one pod.
type Guard struct{ *view.View }

const (
	// ShortRun is how soon after its start or its attach a JVM must end for the agent to be a suspect.
	ShortRun = 2 * time.Minute
	// CrashLoop is the number of short runs of an injected container that makes the agent a suspect.
	CrashLoop = 3
	// StuckAfter gives a registry's hiccup time to pass.
	StuckAfter = time.Minute

	// ExitSIGTERM is the exit code of a JVM that was told to stop.
	ExitSIGTERM = 143
	// OomKilled is the kubelet's reason for a container that ran out of memory.
	OomKilled = "OOMKilled"
)

// failure is a sign that our agent may have harmed a container.
type failure struct {
	*reason.Problem
	container string
	// end is nil if the container has not ended.
	end *corev1.ContainerStateTerminated
}

// harm finds what calls for a halt with no experiment first, or returns nil.
func (v Guard) harm() *failure {
	for _, name := range v.Containers() {
		if problem := v.diedOfAttach(name); problem != nil {
			return &failure{Problem: problem, container: name, end: v.EndOf(name)}
		}
		if record := v.Status.Containers[name]; record.Reason == reason.AgentHoldsJVM.Code && !v.Status.CausedHalt {
			return &failure{Problem: reason.Parse(record.Reason, record.Message), container: name}
		}
	}
	if stuck := v.stuck(); stuck != nil && !v.Status.CausedHalt && v.carriesCurrentJAR() {
		return &failure{Problem: stuck}
	}
	return nil
}

// suspicion finds a container that has failed with the agent after a time: by lack of memory, or in so many short runs.
// Peers yields the namespace's pods.
func (v Guard) suspicion(after time.Time, runs int, peers func() []*corev1.Pod) *failure {
	for _, name := range v.Containers() {
		end := v.LastEnd(name)
		if end == nil || !end.FinishedAt.After(after) || v.Now.Sub(end.FinishedAt.Time) > view.RetryWindow || !v.hadAgent(name, end, after) {
			continue
		}
		f := &failure{container: name, end: end}
		switch {
		case end.Reason == OomKilled:
			f.Problem = reason.CrashLoop.With("container %s of pod %s ran out of memory with agent %s", name, v.Pod.Name, v.Name())
		case v.crashed(name) != nil && v.crashes(name, peers) >= runs:
			f.Problem = reason.CrashLoop.With("container %s of pod %s ends soon after it starts with agent %s (%s)", name, v.Pod.Name, v.Name(), describeEnd(end))
		default:
			continue
		}
		return f
	}
	return nil
}

// hadAgent reports whether a run was seen with the agent, or else began with it after a time.
func (v Guard) hadAgent(name string, end *corev1.ContainerStateTerminated, after time.Time) bool {
	if record := v.Status.Containers[name]; v.EndOf(name) == end && (record.Ran || record.StartedWithoutAgent) {
		return record.Ran
	}
	return v.Injected(name) && v.Off().Reason == "" && v.Known(name).JVM != v1alpha1.JVMNone && !end.StartedAt.Time.Before(after)
}

// Disrupted reports whether a pod's containers are being ended from outside.
func Disrupted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Reason != "" || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
}

func (v Guard) carriesCurrentJAR() bool {
	return (v.AtStart() || v.Status.State == podstatus.Mounted) && v.Status.Started().SHA256 == v.Carrier.Status.Checked.SHA256
}

// blamed is the JAR and the revision that a failure points to: those that the container was given, or else the pod at its start.
func (v Guard) blamed(f *failure) (sha256, revision string) {
	checked := v.Carrier.Status.Checked
	if record := v.Status.Containers[f.container]; !record.AttachTime.IsZero() {
		return cmp.Or(record.SHA256, checked.SHA256), cmp.Or(record.Revision, checked.Revision.Name)
	}
	start := v.Status.Started()
	return cmp.Or(start.SHA256, checked.SHA256), cmp.Or(start.Revision, checked.Revision.Name)
}

// diedOfAttach attributes a JVM's exit to the agent if it came before the soak was over, or was for lack of memory,
// or is the second in a row to follow an attach closely.
func (v Guard) diedOfAttach(name string) *reason.Problem {
	record := v.Status.Containers[name]
	if record.Reason == reason.JVMDied.Code && !look.Finite(v.Pod, name) {
		return reason.JVMDied.With("the JVM in container %s of pod %s ended as it got the agent", name, v.Pod.Name)
	}
	end := v.earlyEnd(name)
	if end == nil {
		return nil
	}
	atOnce := !record.Survived && (!record.Ran || (end.ExitCode != ExitSIGTERM && end.FinishedAt.Sub(record.AttachTime) < view.Grace))
	if atOnce || end.Reason == OomKilled || v.Status.EarlyExits > 0 {
		return reason.JVMDied.With("container %s of pod %s ended soon after it got the agent (%s)", name, v.Pod.Name, describeEnd(end))
	}
	return nil
}

// earlyEnd is endOf for a run that failed soon after a live attach.
func (v Guard) earlyEnd(name string) *corev1.ContainerStateTerminated {
	end, attachTime := v.EndOf(name), v.Status.Containers[name].AttachTime
	if end == nil || attachTime.IsZero() || v.Completed(name, end) || end.FinishedAt.Sub(attachTime) > ShortRun {
		return nil
	}
	return end
}

// EarlyExits is the pod's count once the records of ended runs are dropped.
func (v Guard) EarlyExits() int {
	earlyExits := v.Status.EarlyExits
	for name, record := range v.Status.Containers {
		switch {
		case v.Ended(name):
		case v.earlyEnd(name) != nil:
			return v.Status.EarlyExits + 1
		case v.EndOf(name) != nil && !record.AttachTime.IsZero():
			earlyExits = 0
		}
	}
	return earlyExits
}

// crashed returns the end of an injected container that is down after a short, recent run.
func (v Guard) crashed(name string) *corev1.ContainerStateTerminated {
	end := v.LastEnd(name)
	if end == nil || deliver.RunningID(v.Pod, name) != "" || !v.Injected(name) || v.Completed(name, end) ||
		end.FinishedAt.Sub(end.StartedAt.Time) > ShortRun || v.Now.Sub(end.FinishedAt.Time) > view.RetryWindow {
		return nil
	}
	return end
}

// crashes counts a container's runs. Where a controller replaces the pod instead, it counts the pods that crashed.
func (v Guard) crashes(name string, peers func() []*corev1.Pod) (count int) {
	owner := metav1.GetControllerOfNoCopy(v.Pod)
	if v.Restarts(name) || owner == nil {
		return int(deliver.StatusOf(v.Pod, name).RestartCount) + 1
	}
	for _, pod := range peers() {
		if other := metav1.GetControllerOfNoCopy(pod); other != nil && other.UID == owner.UID && !Disrupted(pod) {
			peer := Guard{&view.View{Now: v.Now, Pod: pod, Carrier: v.Carrier}}
			peer.Status, _ = podstatus.Get(pod.Annotations, v.Name())
			if peer.carriesCurrentJAR() && peer.crashed(name) != nil {
				count++
			}
		}
	}
	return count
}

// failingInit returns the status of an init container that the webhook added for our agent and that does not get through.
func (v Guard) failingInit() (failing corev1.ContainerStatus, found bool) {
	for _, container := range v.Pod.Spec.InitContainers {
		if !patch.IsOurs(&container) || servesAnother(container, v.Name()) || v.waitsForApp(container.Name) {
			continue
		}
		status := deliver.StatusOf(v.Pod, container.Name)
		end := status.State.Terminated
		if deliver.CannotStart(status.State) || (end != nil && end.ExitCode != 0) || (status.State.Waiting != nil && status.RestartCount > 0) {
			return status, true
		}
	}
	return failing, false
}

// waitsForApp reports whether an init container is a look that holds its pod, or lacks the app's own image, ConfigMap or Secret.
func (v Guard) waitsForApp(initContainer string) bool {
	return slices.ContainsFunc(v.Containers(), func(name string) bool { return patch.LookContainer(name) == initContainer }) &&
		(v.LastEnd(initContainer) == nil || v.Held() != nil)
}

func servesAnother(container corev1.Container, agent string) bool {
	return slices.ContainsFunc(container.Command, func(word string) bool { return IsJARPath(word) && word != settings.JARPath(agent) })
}

// IsJARPath reports whether a word of a command is the path of an agent's file.
func IsJARPath(word string) bool { return strings.HasPrefix(word, settings.Dir+"/agents/") }

// InitDeadline is the time until a pod with a failing init container counts as stuck.
func (v Guard) InitDeadline() time.Duration {
	if _, failing := v.failingInit(); !failing || v.Pod.Status.StartTime == nil {
		return 0
	}
	return v.Pod.Status.StartTime.Add(StuckAfter).Sub(v.Now)
}

func (v Guard) stuck() *reason.Problem {
	status, failing := v.failingInit()
	if !failing || (v.InitDeadline() > 0 && v.Pod.Status.Phase != corev1.PodFailed) {
		return nil
	}
	cause := ""
	if waiting := status.State.Waiting; waiting != nil {
		cause = waiting.Reason
	} else {
		cause = describeEnd(status.State.Terminated)
	}
	return reason.CrashLoop.With("pod %s is stuck on init container %s (%s)", v.Pod.Name, status.Name, cause)
}

func describeEnd(end *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("%s, exit code %d", end.Reason, end.ExitCode)
}

// CannotRun says why a pod will not run as it was injected, whether or not the agent is on, or returns nil.
func (v Guard) CannotRun() *reason.Problem {
	for _, name := range v.Containers() {
		if problem := v.Known(name).Incompatible(); problem != nil && v.crashed(name) != nil {
			return problem
		}
	}
	return v.Held()
}

// FailsUnderHalt reports whether a halted pod is down after a run that the agent may have ended.
func (v Guard) FailsUnderHalt() bool {
	return reason.Halted.Is(v.Refusal) && slices.ContainsFunc(v.Containers(), func(name string) bool { return v.crashed(name) != nil })
}

// Evictable reports whether only a new pod gets the app running. Wherever the off switch helps, the pod stays.
func (v Guard) Evictable() bool {
	if !podstatus.Replaceable(v.Pod) || podstatus.Ready(v.Pod) {
		return false
	}
	if v.Held() != nil {
		return v.FindingsRecorded
	}
	_, sticks := v.failingInit()
	// A new pod is clean under a halt, and gets the mended revision after one.
	halted := reason.Halted.Is(v.Refusal) || (v.Status.CausedHalt && v.Asks() && v.outdated())
	beyondSwitch := sticks || (!patch.HasSwitch(v.Pod, v.Name()) && v.FailsUnderHalt() && v.neverReady())
	return !v.Stopped() && (v.CannotRun() != nil || (((halted && v.carriesCurrentJAR()) || v.startsHalted()) && beyondSwitch))
}

// outdated reports whether the pod starts with another revision than the checked one.
func (v Guard) outdated() bool {
	start := v.Status.Started()
	return !v.Carrier.Status.Checked.Is(start.SHA256, start.Revision)
}

// startsHalted reports whether the pod starts with a revision that is halted, although its workload gets another one now.
func (v Guard) startsHalted() bool {
	start := v.Status.Started()
	own := v.Carrier.Offering(&v1alpha1.CheckedCarrier{SHA256: start.SHA256, Revision: v1alpha1.Revision{Name: start.Revision}})
	return v.AtStart() && v.Asks() && start.Revision != "" && v.outdated() && v.Plan.Halt(own) != nil
}

func (v Guard) neverReady() bool {
	const slack = 2 * time.Second
	ready, started := v.Condition(corev1.PodReady), v.Pod.Status.StartTime
	switch {
	case ready.Status == corev1.ConditionTrue:
		return false
	case started == nil || ready.LastTransitionTime.Sub(started.Time) <= slack:
		return true
	}
	// With no probe, a container counts as ready for the moment that it runs.
	return slices.ContainsFunc(v.Pod.Spec.Containers, func(c corev1.Container) bool {
		return c.ReadinessProbe == nil && c.StartupProbe == nil && v.crashed(c.Name) != nil
	})
}
