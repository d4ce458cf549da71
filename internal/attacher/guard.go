package attacher

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const (
	// shortRun is how soon after its start or its attach a JVM must end for the agent to be a suspect.
	shortRun = 2 * time.Minute
	// crashLoop is the number of short runs of an injected container that halts its workload.
	crashLoop = 3
	// stuckAfter gives a registry's hiccup time to pass.
	stuckAfter = time.Minute

	initPrefix  = "remora-"
	exitSIGTERM = 143
)

// harm says what our agent appears to have done to a pod, or returns nil. Peers yields the namespace's pods.
func (v *view) harm(peers func() []*corev1.Pod) *reason.Problem {
	if !v.asks() || disrupted(v.pod) {
		return nil
	}
	for _, name := range v.containers() {
		if problem := v.diedOfAttach(name); problem != nil {
			return problem
		}
	}
	if v.status.CausedHalt || !v.carriesCurrentJAR() {
		return nil
	}
	for _, name := range v.containers() {
		if end := v.crashed(name); end != nil && v.crashes(name, peers) >= crashLoop {
			return reason.CrashLoop.With("container %s of pod %s keeps ending soon after it starts with the agent (%s)", name, v.pod.Name, describeEnd(end))
		}
	}
	return v.stuck()
}

// disrupted reports whether a pod's containers are being ended from outside.
func disrupted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Reason != "" || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
}

func (v *view) carriesCurrentJAR() bool {
	return (v.atStart() || v.status.State == podstatus.Mounted) && v.status.SHA256 == v.carrier.Status.Checked.SHA256
}

// suspect is the revision that a harm points to: the one that was attached, or else that of the pod's start.
func (v *view) suspect() string {
	for name, record := range v.status.Containers {
		if v.diedOfAttach(name) != nil {
			return cmp.Or(record.Revision, v.carrier.Status.Checked.Revision.Name)
		}
	}
	return cmp.Or(v.status.Revision, v.carrier.Status.Checked.Revision.Name)
}

// diedOfAttach attributes a JVM's exit to the agent if it came before the soak was over, or was for lack of memory,
// or is the second in a row to follow an attach closely.
func (v *view) diedOfAttach(name string) *reason.Problem {
	record := v.status.Containers[name]
	if record.Reason == reason.JVMDied.Code && v.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return reason.JVMDied.With("the JVM in container %s of pod %s ended as it got the agent", name, v.pod.Name)
	}
	end := v.earlyEnd(name)
	if end == nil {
		return nil
	}
	atOnce := !record.Survived && (!record.Ran || (end.ExitCode != exitSIGTERM && end.FinishedAt.Sub(record.AttachTime) < grace))
	if atOnce || end.Reason == "OOMKilled" || v.status.EarlyExits > 0 {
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
	if end == nil || attachTime.IsZero() || v.completed(end) || end.FinishedAt.Sub(attachTime) > shortRun {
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
	status := deliver.StatusOf(v.pod, name)
	end := status.State.Terminated
	if status.State.Waiting != nil {
		end = status.LastTerminationState.Terminated
	}
	if end == nil || !v.injected(name) || v.status.Containers[name].State == podstatus.Skipped || v.completed(end) ||
		end.FinishedAt.Sub(end.StartedAt.Time) > shortRun || v.now.Sub(end.FinishedAt.Time) > retryWindow {
		return nil
	}
	return end
}

// crashes counts a container's runs. Where a controller replaces the pod instead, it counts the pods that crashed.
func (v *view) crashes(name string, peers func() []*corev1.Pod) (count int) {
	owner := metav1.GetControllerOfNoCopy(v.pod)
	if v.pod.Spec.RestartPolicy != corev1.RestartPolicyNever || owner == nil {
		return int(deliver.StatusOf(v.pod, name).RestartCount) + 1
	}
	for _, pod := range peers() {
		if other := metav1.GetControllerOfNoCopy(pod); other != nil && other.UID == owner.UID && !disrupted(pod) {
			peer := view{now: v.now, pod: pod, carrier: v.carrier}
			peer.status, _ = podstatus.Get(pod.Annotations, v.name())
			if peer.carriesCurrentJAR() && !peer.status.CausedHalt && peer.crashed(name) != nil {
				count++
			}
		}
	}
	return count
}

// failingInit returns the status of an init container that the webhook added for our agent and that does not get through.
func (v *view) failingInit() (failing corev1.ContainerStatus, found bool) {
	for _, container := range v.pod.Spec.InitContainers {
		if !strings.HasPrefix(container.Name, initPrefix) || !deliver.Injected(&container) || servesAnother(container, v.name()) {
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

// replacing lists the controllers that make a new pod for an evicted one, and count no failure.
var replacing = []string{request.KindReplicaSet, request.KindStatefulSet, request.KindDaemonSet, "ReplicationController"}

// evictable reports whether a pod that the agent keeps from running is better replaced.
func (v *view) evictable() bool {
	owner := metav1.GetControllerOfNoCopy(v.pod)
	// A new pod is clean under a halt, and gets the mended revision after one.
	better := reason.Halted.Is(v.refusal) || (v.status.CausedHalt && v.asks() && !v.carrier.Status.Checked.Is(v.status.SHA256, v.status.Revision))
	return better && !v.stopped() && v.carriesCurrentJAR() && owner != nil && slices.Contains(replacing, owner.Kind) && v.neverReady()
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
