package attacher

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// grace is how long a JVM, or an agent's sign of life, may take to appear before that is a failure.
	grace = 30 * time.Second
	// retryWindow is how long Remora goes on checking for it.
	retryWindow = 10 * time.Minute
)

// step is what one container needs next.
type step struct {
	container string
	// record is the container's state until a session says more. Its State is empty if there is nothing to tell.
	record podstatus.Container
	// mode is the session to run, if any, and wait is how long until it is due.
	mode wire.Mode
	wait time.Duration
	// routine says that nothing is expected of the session, which gets no span.
	routine bool
}

// steps decides for each container of a pod.
func (v *view) steps() []step {
	var steps []step
	for _, name := range v.containers() {
		s := step{container: name}
		record, id := v.status.Containers[name], podstatus.ShortID(deliver.RunningID(v.pod, name))
		outlived := v.outlivedApp(name)
		switch {
		case outlived != nil:
			s.record = with(record, podstatus.Loaded, outlived)
		case v.ended(name) && record.State == "" && v.injected(name):
			s.record.State = podstatus.Injected
		case v.ended(name):
			if record.State != podstatus.Waiting {
				s.record = record
			}
		case v.injected(name) && v.hasNoJVM(name):
			s.record = with(podstatus.Container{}, podstatus.Skipped, reason.NoJVM.With("container %s has no JVM", name))
		case record.ID == id && id != "":
			s = v.running(name, record)
		case id != "":
			s = v.running(name, podstatus.Container{ID: id})
		case v.injected(name):
			s.record.State = podstatus.Injected
		default:
			if s.record = v.blocked(name, podstatus.Container{}); s.record.State == "" && v.target(name) != nil {
				s.record = with(s.record, podstatus.Waiting, reason.ContainerNotRunning.With("container %s is not running", name))
			}
		}
		steps = append(steps, s)
	}
	return steps
}

// outlivedApp returns what the launcher has said of the agent's threads when it ended a container's finished JVM, or nil.
func (v *view) outlivedApp(name string) *reason.Problem {
	end := deliver.StatusOf(v.pod, name).State.Terminated
	if end == nil || !v.ended(name) || !strings.HasPrefix(end.Message, settings.EndedLine+v.name()+" ") {
		return nil
	}
	return reason.AgentOutlivedApp.With("in container %s, %s", name, strings.TrimPrefix(end.Message, "remora: "))
}

// hasNoJVM reports whether a container is known to have none, where no one has claimed that it has.
func (v *view) hasNoJVM(name string) bool {
	return (v.request.Blanket() || (v.agent != nil && v.target(name) == nil)) && v.known(name).JVM == v1alpha1.JVMNone
}

// addRechecks has a JVM inspected now and then if it can lose its agent unseen, by exec or under a wrapper, or be held by it.
// The pause grows with the JVM's age.
func (v *view) addRechecks(steps []step) {
	const shortest, longest = 20 * time.Second, 15 * time.Minute
	for i := range steps {
		s := &steps[i]
		if s.mode == "" && s.record.Ran && s.record.State == podstatus.Loaded && !v.ended(s.container) && !v.stopped() &&
			(s.record.Way != wire.Startup || look.Finite(v.pod, s.container)) {
			pause := min(max(v.since(s.container, s.record)/2, shortest), longest)
			s.mode, s.wait, s.routine = wire.Inspect, v.memory.lastSession.Add(pause).Sub(v.now), true
		}
	}
}

func (v *view) running(name string, record podstatus.Container) step {
	s := step{container: name, record: record}
	switch {
	case record.Reason == reason.JVMDied.Code:
		// The guard decides whether to halt.
	case isSoaking(record):
		s.mode, s.wait = wire.Inspect, record.AttachTime.Add(canary.Soak).Sub(v.now)
	case record.Ran:
		s.mode = v.followUp(name, record)
	case v.injected(name) && !record.StartedWithoutAgent && v.guardOnly && v.startedOff(name):
		record.StartedWithoutAgent = true
		return v.attachStep(name, with(record, podstatus.Waiting, reason.AgentOff.With("agent %s was switched off when container %s started", v.name(), name)))
	case v.injected(name) && !record.StartedWithoutAgent:
		if record.State == "" {
			s.record.State = podstatus.Injected
		}
		if v.mayChange(name, s.record) {
			s.mode, s.wait = wire.Inspect, v.headStart(name)
		}
	default:
		return v.attachStep(name, record)
	}
	return s
}

// headStart is how much longer a starting container has its CPU to itself, before it is inspected. One that is meant to end may not
// last that long.
func (v *view) headStart(name string) time.Duration {
	const longest, firstRequests = 10 * time.Second, 3 * time.Second
	if look.Finite(v.pod, name) {
		return 0
	}
	left := longest - v.age(name)
	if podstatus.Ready(v.pod) {
		left = min(left, v.condition(corev1.PodReady).LastTransitionTime.Add(firstRequests).Sub(v.now))
	}
	return max(left, 0)
}

func (v *view) attachStep(name string, record podstatus.Container) step {
	s := step{container: name, record: v.blocked(name, record)}
	switch {
	case s.record.State != "":
	case v.target(name) == nil:
		if record.StartedWithoutAgent {
			s.record = record
		}
	case record.Inputs != v.inputs(name) || v.mayChange(name, record):
		s.record, s.mode = record, wire.Attach
	default:
		s.record = record
	}
	return s
}

// blocked returns the record of a container that may not be attached now, or one with no State.
func (v *view) blocked(name string, record podstatus.Container) podstatus.Container {
	if plan.Suspends(v.refusal) && record.State == podstatus.Failed && (record.Inputs != "" || record.StartedWithoutAgent) {
		// A pause does not mend what an attach or a start found.
		return record
	}
	record.Inputs = ""
	target, notLive := v.target(name), v.notLive()
	switch {
	case v.refusal != nil:
		return with(record, v.refusedState(), v.refusal)
	case target == nil:
	case v.onTrial(name) != nil:
		return with(record, podstatus.Waiting, v.onTrial(name))
	case notLive != nil && record.StartedWithoutAgent && record.State == podstatus.Failed:
		// A restart would go the same way.
		return record
	case notLive != nil && v.agent.Unfit != nil:
		return with(record, podstatus.Failed, v.agent.Unfit)
	case notLive != nil:
		return with(record, podstatus.NeedsRestart, notLive)
	case v.noFiles:
		return with(record, podstatus.Waiting, reason.ImageUnavailable.With("the attacher started without the files of agent %s", v.name()))
	default:
		if missing := v.files(v.request.TLS).missing(target.Settings.Secrets); missing != nil {
			return with(record, podstatus.Waiting, missing)
		}
	}
	return podstatus.Container{}
}

func (v *view) notLive() *reason.Problem {
	switch {
	case v.agent == nil:
		return nil
	case v.guardOnly:
		return reason.NeedsRestart.With("live attach is turned off, so only new pods get agent %s", v.name())
	}
	return v.agent.NotLive
}

func (v *view) refusedState() podstatus.State {
	switch {
	case plan.Suspends(v.refusal):
		return podstatus.Waiting
	case v.request.Blanket() && isOneOf(v.refusal.Code, reason.WindowsPod, reason.UnknownContainer, reason.NoJVM):
		return podstatus.Skipped
	}
	return podstatus.Failed
}

// followUp is the session that a JVM with the agent needs: another inspection, or renewed files.
func (v *view) followUp(name string, record podstatus.Container) wire.Mode {
	if isOneOf(record.Reason, reason.AgentThrew, reason.AgentExited, reason.AgentHoldsJVM) {
		return ""
	}
	files := v.files(v.hasTLS(record))
	stale := files.missing(nil) == nil && files.version != "" && files.version != record.Files
	switch {
	case stale && record.Way != wire.Startup:
		return wire.Refresh
	case stale && v.reloads, v.mayChange(name, record):
		return wire.Inspect
	}
	return ""
}

func (v *view) hasTLS(record podstatus.Container) bool {
	return record.TLS != nil || (record.Way == wire.Startup && v.labelled())
}

// mayChange reports whether the same session could end differently, with nothing changed on our side.
func (v *view) mayChange(name string, record podstatus.Container) bool {
	switch {
	case record.State == "", record.State == podstatus.Waiting, record.State == podstatus.Injected:
		return true
	case isOneOf(record.Reason, reason.ExecForbidden, reason.EphemeralForbidden, reason.EphemeralFailed):
		return true
	case record.State == podstatus.Loaded:
		return isOneOf(record.Reason, reason.AgentLoading, reason.ServerNotReached)
	case isNoJVM(record.Reason), isOneOf(record.Reason, reason.SeveralJVMs, reason.AgentNotWorking, reason.AgentHung):
		return v.since(name, record) < retryWindow
	}
	return false
}

// since is the time since the agent could first have run in a container.
func (v *view) since(name string, record podstatus.Container) time.Duration {
	if record.AttachTime.IsZero() {
		return v.age(name)
	}
	return v.now.Sub(record.AttachTime)
}

// inputs is a digest of all that a user can change to make a refused attach work.
func (v *view) inputs(name string) string {
	target := v.target(name)
	if target == nil {
		return ""
	}
	text, _ := json.Marshal(target.Settings) //nolint:errchkjson // Strings and numbers always encode.
	return names.Hash(string(text), v.request.Resume, v.request.From.Kind, v.agent.Got.Settings, v.noEphemeral())
}

// isSoaking reports whether a JVM was attached to, and has not been seen alive since.
func isSoaking(record podstatus.Container) bool {
	return !record.AttachTime.IsZero() && !record.Survived
}

func isNoJVM(code string) bool {
	return isOneOf(code, reason.NoJVM, reason.NotAJVM, reason.MainClassNotFound)
}

func isOneOf(code string, reasons ...reason.Reason) bool {
	return slices.ContainsFunc(reasons, func(r reason.Reason) bool { return r.Code == code })
}

// with sets a record's state and its problem, which may be nil.
func with(record podstatus.Container, state podstatus.State, problem *reason.Problem) podstatus.Container {
	record.State, record.Reason, record.Message = state, "", ""
	if problem != nil {
		record.Reason, record.Message = problem.Code, problem.Clipped().Error()
	}
	return record
}
