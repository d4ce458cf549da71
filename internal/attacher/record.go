package attacher

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// beforeAttach is a container's record from just before the attach. With it, whoever finds
// the JVM dead knows why, even an attacher that has since been restarted.
func (v *view) beforeAttach(s step) podstatus.Container {
	record := with(s.record, podstatus.Waiting, reason.AgentLoading.With("agent %s is being loaded into container %s", v.name(), s.container))
	record.AttachTime, record.Survived, record.Got = v.timestamp(), false, v.agent.Got
	record.Files = v.files(v.request.TLS).version
	return record
}

// timestamp is the time as a record keeps it.
func (v *view) timestamp() time.Time { return v.now.UTC().Truncate(time.Millisecond) }

// after is a container's record after a session. With err, the helper gave no answer.
func (v *view) after(s step, result deliver.Result, err error) podstatus.Container {
	record := s.record
	if s.mode == wire.Attach {
		record.Inputs = v.inputs(s.container)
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
	if record.Reason == s.record.Reason && record.State == s.record.State && record.Inputs == s.record.Inputs {
		record.Message = s.record.Message
	}
	return record
}

func (v *view) unanswered(s step, record podstatus.Container, problem *reason.Problem) podstatus.Container {
	switch {
	case record.State == podstatus.Injected && reason.ExecForbidden.Is(problem):
		return with(record, podstatus.Injected, problem)
	case record.Ran, record.State == podstatus.Injected:
		return record
	case !isOneOf(problem.Code, reason.ExecFailed, reason.ContainerNotRunning, reason.Unexpected):
		return with(record, podstatus.Failed, problem)
	case s.mode == wire.Attach && !record.AttachTime.IsZero():
		// The container's status, or the next inspection, will tell whether the JVM died.
		return record
	}
	return with(record, podstatus.Waiting, problem)
}

func (v *view) ran(s step, record podstatus.Container, result deliver.Result) podstatus.Container {
	if result.Way == wire.Startup && !record.Ran {
		record.Got = v.gotAtStart(s.container)
	}
	record.Ran, record.SHA256, record.Verified = true, cmp.Or(result.SHA256, record.SHA256), result.Check == wire.CheckPassed
	if result.Way == wire.Startup {
		record.Way = wire.Startup
	} else if record.Way == "" {
		record.Way = result.Via
	}
	switch {
	case s.mode != wire.Attach:
		record.Survived = !record.AttachTime.IsZero()
	case result.Outcome == wire.Loaded:
		record.AttachTime = v.timestamp()
	}

	certificates := result.LoadedCerts
	if v.reloads {
		certificates = result.CurrentCerts
	}
	record.TLS = describeTLS(certificates)
	files := v.files(v.hasTLS(record))
	refreshFailed := result.HasAgent() && result.Problem != nil && result.Check != wire.CheckFailed && result.Check != wire.CheckUnreached
	sent := s.mode != wire.Inspect && record.Way != wire.Startup && !refreshFailed
	if sent || (record.Way == wire.Startup && files.match(result.CurrentCerts)) {
		record.Files = files.version
	}

	switch {
	case result.Outcome == wire.Failed:
		return with(record, podstatus.Failed, result.Problem)
	case result.Check == wire.CheckFailed && v.since(s.container, record) < grace:
		return with(record, podstatus.Waiting, reason.AgentLoading.With("agent %s is loaded, and has yet to pass its check", v.name()))
	case result.Check == wire.CheckFailed:
		return with(record, podstatus.Failed, result.Problem)
	case result.Check == wire.CheckUnreached && v.since(s.container, record) < grace:
		return with(record, podstatus.Loaded, reason.AgentLoading.With("agent %s runs, and has yet to reach its server", v.name()))
	}
	return with(record, podstatus.Loaded, result.Problem)
}

// gotAtStart is what admission gave the pod. A container that has restarted read the credentials anew.
func (v *view) gotAtStart(container string) podstatus.Got {
	got := v.status.Started().Got
	if got.Credentials != "" && deliver.StatusOf(v.pod, container).RestartCount > 0 {
		got.Credentials = v.carrier.Status.Credentials
	}
	return got
}

func (v *view) notRun(s step, record podstatus.Container, result deliver.Result) podstatus.Container {
	problem := result.Problem
	gone := result.Outcome == wire.NotLoaded || (problem != nil && isNoJVM(problem.Code))
	switch {
	case result.Outcome == wire.Died:
		return with(record, podstatus.Failed, problem)
	case gone && s.mode != wire.Attach && isSoaking(record) && (record.Ran || result.Outcome != wire.NotLoaded):
		return with(record, podstatus.Failed, reason.JVMDied.With("the JVM in container %s ended within seconds of getting agent %s", s.container, v.name()))
	case gone && record.Ran:
		// A wrapper has started another JVM, or the app has restarted itself by exec.
		return with(podstatus.Container{ID: record.ID}, podstatus.Waiting, reason.JVMStarting.With("the JVM in container %s that had agent %s has ended", s.container, v.name()))
	case record.Ran:
		return record
	case reason.AgentLoading.Is(problem):
		return v.notYet(record, problem)
	}

	attachBegan := !record.AttachTime.IsZero()
	record.AttachTime, record.Files, record.Got = time.Time{}, "", podstatus.Got{}
	switch {
	case result.Outcome == wire.NotLoaded && attachBegan:
		return with(record, podstatus.Waiting, reason.AgentLoading.With("the attach to container %s broke off, and will be made again", s.container))
	case result.Outcome == wire.NotLoaded:
		return v.startedWithoutAgent(s.container, record, problem)
	case result.Outcome == wire.Retry:
		return v.notYet(record, problem)
	case reason.EphemeralNeeded.Is(problem):
		return with(record, podstatus.NeedsRestart, reason.EphemeralNotAllowed.With("%s, so it would need an ephemeral container, and %s", problem.Detail, v.noEphemeral()))
	case gone && v.age(s.container) < grace:
		return v.notYet(record, reason.JVMStarting.With("container %s has just started, and its JVM is not there yet", s.container))
	case gone && (v.request.Blanket() || (v.agent != nil && v.target(s.container) == nil)) && !reason.MainClassNotFound.Is(problem):
		return with(record, podstatus.Skipped, problem)
	}
	if other := v.displaced(s.container); other != "" && isOneOf(problem.Code, reason.AgentPortInUse, reason.AgentConflict) {
		return with(record, podstatus.NeedsRestart, reason.NeedsRestart.With("agent %s is in the way of %s in container %s, and a JVM cannot unload it", other, v.name(), s.container))
	}
	return with(record, podstatus.Failed, v.neitherWay(s, problem))
}

// displaced names another agent that is in a container's JVM, and that the pod no longer asks for.
func (v *view) displaced(container string) string {
	statuses, id := podstatus.All(v.pod.Annotations), podstatus.ShortID(deliver.RunningID(v.pod, container))
	for _, agent := range slices.Sorted(maps.Keys(statuses)) {
		if record := statuses[agent].Containers[container]; v.plan.Choice(agent) == nil && record.Ran && record.ID == id {
			return agent
		}
	}
	return ""
}

// neitherWay keeps a refused attach from advising a restart that cannot help, and names what would.
func (v *view) neitherWay(s step, live *reason.Problem) *reason.Problem {
	if s.mode != wire.Attach || !isOneOf(live.Code, reason.AttachDisabled, reason.DynamicLoadingDisabled, reason.TmpNotWritable, reason.EmbeddedJVM, reason.AttachRejected) {
		return live
	}
	switch {
	case s.record.Reason == reason.StartedWithoutAgent.Code:
		return reason.StartedWithoutAgent.With("the JVM in container %s started without agent %s, and cannot get it live: %s", s.container, v.name(), live.Detail)
	case v.agent.Unfit != nil:
		return &reason.Problem{Code: v.agent.Unfit.Code, Detail: v.agent.Unfit.Detail + ", and it cannot get the agent live: " + live.Detail}
	}
	return live
}

func (v *view) notYet(record podstatus.Container, problem *reason.Problem) podstatus.Container {
	if record.State == podstatus.Injected {
		return record
	}
	return with(record, podstatus.Waiting, problem)
}

// startedWithoutAgent is the record of an injected container whose JVM runs without the agent.
func (v *view) startedWithoutAgent(container string, record podstatus.Container, problem *reason.Problem) podstatus.Container {
	if problem == nil {
		if v.age(container) < grace {
			return record
		}
		problem = reason.StartedWithoutAgent.With("the JVM in container %s started without agent %s", container, v.name())
	}
	record.StartedWithoutAgent = true
	if isOneOf(problem.Code, reason.AgentSecretsMissing, reason.AgentOff) || (v.agent != nil && v.agent.NotLive == nil) {
		return with(record, podstatus.Waiting, problem)
	}
	return with(record, podstatus.Failed, problem)
}
