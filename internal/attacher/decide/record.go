package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// BeforeAttach is a container's record from just before the attach. With it, whoever finds
// the JVM dead knows why, even an attacher that has since been restarted.
func (v Decider) BeforeAttach(s Step) podstatus.Container {
	record := With(s.Record, podstatus.Waiting, reason.AgentLoading.With("agent %s is being loaded into container %s", v.Name(), s.Container))
	record.AttachTime, record.Survived, record.Got = v.timestamp(), false, v.Agent.Got
	record.Files = v.Files(v.Request.TLS).Version
	return record
}

// timestamp is the time as a record keeps it.
func (v Decider) timestamp() time.Time { return v.Now.UTC().Truncate(time.Millisecond) }

// After is a container's record after a session. With err, the helper gave no answer.
func (v Decider) After(s Step, result deliver.Result, err error) podstatus.Container {
	record := s.Record
	if s.Mode == wire.Attach {
		record.Inputs = v.Inputs(s.Container)
		if !record.AttachTime.IsZero() {
			record.AttachTime = v.timestamp()
		}
	}
	switch {
	case err != nil:
		record = v.unanswered(s, record, reason.Of(err))
	case result.HasAgent(), result.Outcome == wire.Failed:
		record = v.ran(s, record, result)
	default:
		record = v.notRun(s, record, result)
	}
	// A retry that only moves a figure is not worth a write.
	if record.Reason == s.Record.Reason && record.State == s.Record.State && record.Inputs == s.Record.Inputs {
		record.Message = s.Record.Message
	}
	return record
}

func (v Decider) unanswered(s Step, record podstatus.Container, problem *reason.Problem) podstatus.Container {
	switch {
	case record.State == podstatus.Injected && reason.ExecForbidden.Is(problem):
		return With(record, podstatus.Injected, problem)
	case record.Ran, record.State == podstatus.Injected:
		return record
	case !view.IsOneOf(problem.Code, reason.ExecFailed, reason.ContainerNotRunning, reason.Unexpected):
		return With(record, podstatus.Failed, problem)
	case s.Mode == wire.Attach && !record.AttachTime.IsZero():
		// The container's status, or the next inspection, will tell whether the JVM died.
		return record
	}
	return With(record, podstatus.Waiting, problem)
}

func (v Decider) ran(s Step, record podstatus.Container, result deliver.Result) podstatus.Container {
	if result.Way == wire.Startup && !record.Ran {
		record.Got = v.gotAtStart(s.Container)
	}
	record.Ran, record.SHA256, record.Verified = true, cmp.Or(result.SHA256, record.SHA256), result.Check == wire.CheckPassed
	if result.Way == wire.Startup {
		record.Way = wire.Startup
	} else if record.Way == "" {
		record.Way = result.Via
	}
	switch {
	case s.Mode != wire.Attach:
		record.Survived = !record.AttachTime.IsZero()
	case result.Outcome == wire.Loaded:
		record.AttachTime = v.timestamp()
	}

	certificates := result.LoadedCerts
	if v.Reloads {
		certificates = result.CurrentCerts
	}
	record.TLS = describeTLS(certificates)
	files := v.Files(v.hasTLS(record))
	refreshFailed := result.HasAgent() && result.Problem != nil && result.Check != wire.CheckFailed && result.Check != wire.CheckUnreached
	sent := s.Mode != wire.Inspect && record.Way != wire.Startup && !refreshFailed
	if sent || (record.Way == wire.Startup && files.Match(result.CurrentCerts)) {
		record.Files = files.Version
	}

	switch {
	case result.Outcome == wire.Failed:
		return With(record, podstatus.Failed, result.Problem)
	case result.Check == wire.CheckFailed && v.since(s.Container, record) < view.Grace:
		return With(record, podstatus.Waiting, reason.AgentLoading.With("agent %s is loaded, and has yet to pass its check", v.Name()))
	case result.Check == wire.CheckFailed:
		return With(record, podstatus.Failed, result.Problem)
	case result.Check == wire.CheckUnreached && v.since(s.Container, record) < view.Grace:
		return With(record, podstatus.Loaded, reason.AgentLoading.With("agent %s runs, and has yet to reach its server", v.Name()))
	}
	return With(record, podstatus.Loaded, result.Problem)
}

// gotAtStart is what admission gave the pod. A container that has restarted read the credentials anew.
func (v Decider) gotAtStart(container string) podstatus.Got {
	got := v.Status.Started().Got
	if got.Credentials != "" && deliver.StatusOf(v.Pod, container).RestartCount > 0 {
		got.Credentials = v.Carrier.Status.Credentials
	}
	return got
}

func (v Decider) notRun(s Step, record podstatus.Container, result deliver.Result) podstatus.Container {
	problem := result.Problem
	gone := result.Outcome == wire.NotLoaded || (problem != nil && IsNoJVM(problem.Code))
	switch {
	case result.Outcome == wire.Died:
		return With(record, podstatus.Failed, problem)
	case gone && s.Mode != wire.Attach && view.IsSoaking(record) && (record.Ran || result.Outcome != wire.NotLoaded):
		return With(record, podstatus.Failed, reason.JVMDied.With("the JVM in container %s ended within seconds of getting agent %s", s.Container, v.Name()))
	case gone && record.Ran:
		// A wrapper has started another JVM, or the app has restarted itself by exec.
		return With(podstatus.Container{ID: record.ID}, podstatus.Waiting, reason.JVMStarting.With("the JVM in container %s that had agent %s has ended", s.Container, v.Name()))
	case record.Ran:
		return record
	case reason.AgentLoading.Is(problem):
		return v.notYet(record, problem)
	}

	attachBegan := !record.AttachTime.IsZero()
	record.AttachTime, record.Files, record.Got = time.Time{}, "", podstatus.Got{}
	switch {
	case result.Outcome == wire.NotLoaded && attachBegan:
		return With(record, podstatus.Waiting, reason.AgentLoading.With("the attach to container %s broke off, and will be made again", s.Container))
	case result.Outcome == wire.NotLoaded:
		return v.startedWithoutAgent(s.Container, record, problem)
	case result.Outcome == wire.Retry:
		return v.notYet(record, problem)
	case reason.EphemeralNeeded.Is(problem):
		return With(record, podstatus.NeedsRestart, reason.EphemeralNotAllowed.With("%s, so it would need an ephemeral container, and %s", problem.Detail, v.noEphemeral()))
	case gone && v.Age(s.Container) < view.Grace:
		return v.notYet(record, reason.JVMStarting.With("container %s has just started, and its JVM is not there yet", s.Container))
	case gone && (v.Request.Blanket() || (v.Agent != nil && v.Target(s.Container) == nil)) && !reason.MainClassNotFound.Is(problem):
		return With(record, podstatus.Skipped, problem)
	}
	if other := v.displaced(s.Container); other != "" && view.IsOneOf(problem.Code, reason.AgentPortInUse, reason.AgentConflict) {
		return With(record, podstatus.NeedsRestart, reason.NeedsRestart.With("agent %s is in the way of %s in container %s, and a JVM cannot unload it", other, v.Name(), s.Container))
	}
	return With(record, podstatus.Failed, v.neitherWay(s, problem))
}

// displaced names another agent that is in a container's JVM, and that the pod no longer asks for.
func (v Decider) displaced(container string) string {
	statuses, id := podstatus.All(v.Pod.Annotations), podstatus.ShortID(deliver.RunningID(v.Pod, container))
	for _, agent := range slices.Sorted(maps.Keys(statuses)) {
		if record := statuses[agent].Containers[container]; v.Plan.Choice(agent) == nil && record.Ran && record.ID == id {
			return agent
		}
	}
	return ""
}

// neitherWay keeps a refused attach from advising a restart that cannot help, and names what would.
func (v Decider) neitherWay(s Step, live *reason.Problem) *reason.Problem {
	if s.Mode != wire.Attach || !view.IsOneOf(live.Code, reason.AttachDisabled, reason.DynamicLoadingDisabled, reason.TmpNotWritable, reason.EmbeddedJVM, reason.AttachRejected) {
		return live
	}
	switch {
	case s.Record.Reason == reason.StartedWithoutAgent.Code:
		return reason.StartedWithoutAgent.With("the JVM in container %s started without agent %s, and cannot get it live: %s", s.Container, v.Name(), live.Detail)
	case v.Agent.Unfit != nil:
		return &reason.Problem{Code: v.Agent.Unfit.Code, Detail: v.Agent.Unfit.Detail + ", and it cannot get the agent live: " + live.Detail}
	}
	return live
}

func (v Decider) notYet(record podstatus.Container, problem *reason.Problem) podstatus.Container {
	if record.State == podstatus.Injected {
		return record
	}
	return With(record, podstatus.Waiting, problem)
}

// startedWithoutAgent is the record of an injected container whose JVM runs without the agent.
func (v Decider) startedWithoutAgent(container string, record podstatus.Container, problem *reason.Problem) podstatus.Container {
	if problem == nil {
		if v.Age(container) < view.Grace {
			return record
		}
		problem = reason.StartedWithoutAgent.With("the JVM in container %s started without agent %s", container, v.Name())
	}
	record.StartedWithoutAgent = true
	if view.IsOneOf(problem.Code, reason.AgentSecretsMissing, reason.AgentOff) || (v.Agent != nil && v.Agent.NotLive == nil) {
		return With(record, podstatus.Waiting, problem)
	}
	return With(record, podstatus.Failed, problem)
}
