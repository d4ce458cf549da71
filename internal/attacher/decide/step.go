// Package decide works out what a pod needs next from the attacher, and what its status and Events say. It does no I/O.
package decide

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
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// AttemptKey is the same for sessions that repeat one another.
func (v Decider) AttemptKey(s Step) string {
	return names.Hash(s.Record.ID, string(s.Mode), v.Inputs(s.Container), v.Files(v.Request.TLS || v.hasTLS(s.Record)).Version)
}

// noEphemeral says why the pod is not to get an ephemeral container, or is empty. Such a pod cannot be created again from a backup,
// and Velero then restores none of its volumes.
func (v Decider) noEphemeral() string {
	hasClaim := slices.ContainsFunc(v.Pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
	})
	switch {
	case v.Request.Ephemeral == request.ConsentNever:
		return v1alpha1.AnnotationEphemeralContainer + " is never"
	case v.Request.Ephemeral != request.ConsentAllow && hasClaim:
		return "a pod with a PersistentVolumeClaim could not be restored from a backup if it had one"
	}
	return ""
}

// Decider decides for one pod, in the light of the guard's findings.
type Decider struct{ guard.Guard }

// For returns the Decider of a view.
func For(v *view.View) Decider { return Decider{guard.Guard{View: v}} }

// Step is what one container needs next.
type Step struct {
	Container string
	// Record is the container's state until a session says more. Its State is empty if there is nothing to tell.
	Record podstatus.Container
	// Mode is the session to run, if any, and wait is how long until it is due.
	Mode wire.Mode
	Wait time.Duration
	// Routine says that nothing is expected of the session, which gets no span.
	Routine bool
}

// Steps decides for each container of a pod.
func (v Decider) Steps() []Step {
	var steps []Step
	for _, name := range v.Containers() {
		s := Step{Container: name}
		record, id := v.Status.Containers[name], podstatus.ShortID(deliver.RunningID(v.Pod, name))
		outlived := v.outlivedApp(name)
		switch {
		case outlived != nil:
			s.Record = With(record, podstatus.Loaded, outlived)
		case v.Ended(name) && record.State == "" && v.Injected(name):
			s.Record.State = podstatus.Injected
		case v.Ended(name):
			if record.State != podstatus.Waiting {
				s.Record = record
			}
		case v.Injected(name) && v.hasNoJVM(name):
			s.Record = With(podstatus.Container{}, podstatus.Skipped, reason.NoJVM.With("container %s has no JVM", name))
		case record.ID == id && id != "":
			s = v.running(name, record)
		case id != "":
			s = v.running(name, podstatus.Container{ID: id})
		case v.Injected(name):
			s.Record.State = podstatus.Injected
		default:
			if s.Record = v.blocked(name, podstatus.Container{}); s.Record.State == "" && v.Target(name) != nil {
				s.Record = With(s.Record, podstatus.Waiting, reason.ContainerNotRunning.With("container %s is not running", name))
			}
		}
		steps = append(steps, s)
	}
	return steps
}

// outlivedApp returns what the launcher has said of the agent's threads when it ended a container's finished JVM, or nil.
func (v Decider) outlivedApp(name string) *reason.Problem {
	end := deliver.StatusOf(v.Pod, name).State.Terminated
	if end == nil || !v.Ended(name) || !strings.HasPrefix(end.Message, settings.EndedLine+v.Name()+" ") {
		return nil
	}
	return reason.AgentOutlivedApp.With("in container %s, %s", name, strings.TrimPrefix(end.Message, "remora: "))
}

// hasNoJVM reports whether a container is known to have none, where no one has claimed that it has.
func (v Decider) hasNoJVM(name string) bool {
	return (v.Request.Blanket() || (v.Agent != nil && v.Target(name) == nil)) && v.Known(name).JVM == v1alpha1.JVMNone
}

// AddRechecks has a JVM inspected now and then if it can lose its agent unseen, by exec or under a wrapper, or be held by it.
// The pause grows with the JVM's age.
func (v Decider) AddRechecks(steps []Step, lastSession time.Time) {
	const shortest, longest = 20 * time.Second, 15 * time.Minute
	for i := range steps {
		s := &steps[i]
		if s.Mode == "" && s.Record.Ran && s.Record.State == podstatus.Loaded && !v.Ended(s.Container) && !v.Stopped() &&
			(s.Record.Way != wire.Startup || look.Finite(v.Pod, s.Container)) {
			pause := min(max(v.since(s.Container, s.Record)/2, shortest), longest)
			s.Mode, s.Wait, s.Routine = wire.Inspect, lastSession.Add(pause).Sub(v.Now), true
		}
	}
}

func (v Decider) running(name string, record podstatus.Container) Step {
	s := Step{Container: name, Record: record}
	switch {
	case record.Reason == reason.JVMDied.Code:
		// The guard decides whether to halt.
	case view.IsSoaking(record):
		s.Mode, s.Wait = wire.Inspect, record.AttachTime.Add(canary.Soak).Sub(v.Now)
	case record.Ran:
		s.Mode = v.followUp(name, record)
	case v.Injected(name) && !record.StartedWithoutAgent && v.GuardOnly() && v.StartedOff(name):
		record.StartedWithoutAgent = true
		return v.attachStep(name, With(record, podstatus.Waiting, reason.AgentOff.With("agent %s was switched off when container %s started", v.Name(), name)))
	case v.Injected(name) && !record.StartedWithoutAgent:
		if record.State == "" {
			s.Record.State = podstatus.Injected
		}
		if v.mayChange(name, s.Record) {
			s.Mode, s.Wait = wire.Inspect, v.headStart(name)
		}
	default:
		return v.attachStep(name, record)
	}
	return s
}

// headStart is how much longer a starting container has its CPU to itself, before it is inspected. One that is meant to end may not
// last that long.
func (v Decider) headStart(name string) time.Duration {
	const longest, firstRequests = 10 * time.Second, 3 * time.Second
	if look.Finite(v.Pod, name) {
		return 0
	}
	left := longest - v.Age(name)
	if podstatus.Ready(v.Pod) {
		left = min(left, v.Condition(corev1.PodReady).LastTransitionTime.Add(firstRequests).Sub(v.Now))
	}
	return max(left, 0)
}

func (v Decider) attachStep(name string, record podstatus.Container) Step {
	s := Step{Container: name, Record: v.blocked(name, record)}
	switch {
	case s.Record.State != "":
	case v.Target(name) == nil:
		if record.StartedWithoutAgent {
			s.Record = record
		}
	case record.Inputs != v.Inputs(name) || v.mayChange(name, record):
		s.Record, s.Mode = record, wire.Attach
	default:
		s.Record = record
	}
	return s
}

// blocked returns the record of a container that may not be attached now, or one with no State.
func (v Decider) blocked(name string, record podstatus.Container) podstatus.Container {
	if plan.Suspends(v.Refusal) && record.State == podstatus.Failed && (record.Inputs != "" || record.StartedWithoutAgent) {
		// A pause does not mend what an attach or a start found.
		return record
	}
	record.Inputs = ""
	target, notLive := v.Target(name), v.notLive()
	switch {
	case v.Refusal != nil:
		return With(record, v.refusedState(), v.Refusal)
	case target == nil:
	case v.OnTrial(name) != nil:
		return With(record, podstatus.Waiting, v.OnTrial(name))
	case notLive != nil && record.StartedWithoutAgent && record.State == podstatus.Failed:
		// A restart would go the same way.
		return record
	case notLive != nil && v.Agent.Unfit != nil:
		return With(record, podstatus.Failed, v.Agent.Unfit)
	case notLive != nil:
		return With(record, podstatus.NeedsRestart, notLive)
	case v.NoFiles != nil:
		return With(record, podstatus.Waiting, v.NoFiles)
	default:
		if missing := v.Files(v.Request.TLS).Missing(target.Settings.Secrets); missing != nil {
			return With(record, podstatus.Waiting, missing)
		}
	}
	return podstatus.Container{}
}

func (v Decider) notLive() *reason.Problem {
	switch {
	case v.Agent == nil:
		return nil
	case v.GuardOnly():
		return reason.NeedsRestart.With("live attach is turned off, so only new pods get agent %s", v.Name())
	}
	return v.Agent.NotLive
}

func (v Decider) refusedState() podstatus.State {
	switch {
	case plan.Suspends(v.Refusal):
		return podstatus.Waiting
	case v.Request.Blanket() && view.IsOneOf(v.Refusal.Code, reason.WindowsPod, reason.UnknownContainer, reason.NoJVM):
		return podstatus.Skipped
	}
	return podstatus.Failed
}

// followUp is the session that a JVM with the agent needs: another inspection, or renewed files.
func (v Decider) followUp(name string, record podstatus.Container) wire.Mode {
	if view.IsOneOf(record.Reason, reason.AgentThrew, reason.AgentExited, reason.AgentHoldsJVM) {
		return ""
	}
	files := v.Files(v.hasTLS(record))
	stale := files.Missing(nil) == nil && files.Version != "" && files.Version != record.Files
	switch {
	case stale && record.Way != wire.Startup:
		return wire.Refresh
	case stale && v.Reloads, v.mayChange(name, record):
		return wire.Inspect
	}
	return ""
}

func (v Decider) hasTLS(record podstatus.Container) bool {
	return record.TLS != nil || (record.Way == wire.Startup && v.Labelled())
}

// mayChange reports whether the same session could end differently, with nothing changed on our side.
func (v Decider) mayChange(name string, record podstatus.Container) bool {
	switch {
	case record.State == "", record.State == podstatus.Waiting, record.State == podstatus.Injected:
		return true
	case view.IsOneOf(record.Reason, reason.ExecForbidden, reason.EphemeralForbidden, reason.EphemeralFailed):
		return true
	case record.State == podstatus.Loaded:
		return view.IsOneOf(record.Reason, reason.AgentLoading, reason.ServerNotReached)
	case IsNoJVM(record.Reason), view.IsOneOf(record.Reason, reason.SeveralJVMs, reason.AgentNotWorking, reason.AgentHung):
		return v.since(name, record) < view.RetryWindow
	}
	return false
}

// since is the time since the agent could first have run in a container.
func (v Decider) since(name string, record podstatus.Container) time.Duration {
	if record.AttachTime.IsZero() {
		return v.Age(name)
	}
	return v.Now.Sub(record.AttachTime)
}

// Inputs is a digest of all that a user can change to make a refused attach work.
func (v Decider) Inputs(name string) string {
	target := v.Target(name)
	if target == nil {
		return ""
	}
	text, _ := json.Marshal(target.Settings) //nolint:errchkjson // Strings and numbers always encode.
	return names.Hash(string(text), v.Request.Resume, v.Request.From.Kind, v.Agent.Got.Settings, v.noEphemeral())
}

// IsNoJVM reports whether a reason says that the container has no JVM to attach to.
func IsNoJVM(code string) bool {
	return view.IsOneOf(code, reason.NoJVM, reason.NotAJVM, reason.MainClassNotFound)
}

// With sets a record's state and its problem, which may be nil.
func With(record podstatus.Container, state podstatus.State, problem *reason.Problem) podstatus.Container {
	record.State, record.Reason, record.Message = state, "", ""
	if problem != nil {
		record.Reason, record.Message = problem.Code, problem.Clipped().Error()
	}
	return record
}
