package helper

import (
	"context"
	"slices"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// startingTime is how long a session waits for a JVM that is starting, before it leaves that to its caller.
const startingTime = 5 * time.Second

// session is one request, and the JVM that it is about.
type session struct {
	wire.Request
	caller wire.Caller
	jvm    jvm.JVM
	// processes are those of its container, unless the request names a PID.
	processes []proc.Process
	// byDigest is set if the request gave the agent no name.
	byDigest bool
	// again is set once the session has decided to call an agent again. Its name is then new, and no earlier record counts.
	again bool
}

// Run serves one request in this process. As root it reaches any user's JVM: it works on a thread of its own that
// has become that user, and the caller's JAR and OnPhase are used from there.
func Run(ctx context.Context, req wire.Request, caller wire.Caller) wire.Result {
	s := &session{Request: req, caller: caller, byDigest: req.Agent.Name == ""}
	switch {
	case s.Mode == wire.Look:
		return s.look()
	case s.Mode.Streams():
		return s.stream(ctx)
	}
	s.Agent.SHA256 = strings.ToLower(strings.TrimPrefix(s.Agent.SHA256, "sha256:"))
	if problem := s.validate(); problem != nil {
		return obstacle(problem)
	}
	return s.withJVM(ctx, s.serve, s.asOtherUser)
}

// withJVM finds the JVM, and calls serve as its user, or else otherwise.
func (s *session) withJVM(ctx context.Context, serve func(context.Context) wire.Result, otherwise func(*reason.Problem) wire.Result) wire.Result {
	s.enter(wire.PhaseFind)
	if problem := whileStarting(ctx, s.find); problem != nil {
		return obstacle(problem)
	}
	var result wire.Result
	mismatch := asUserOf(s.jvm, func(switched bool) {
		if problem := s.describeAsUser(ctx, switched); problem != nil {
			result = obstacle(problem)
		} else {
			result = serve(ctx)
		}
	})
	if mismatch != nil {
		result = otherwise(mismatch)
	}
	result.JVM = new(describe(s.jvm))
	return result
}

func (s *session) validate() *reason.Problem {
	invalid := reason.AgentSettingsInvalid.With
	agent := s.Agent
	if s.byDigest {
		agent.Name = digestName(agent.SHA256)
	}
	for name := range s.Secrets {
		if !launch.IsFileName(name) {
			return invalid("the secret %q is not a plain file name", name)
		}
	}
	switch {
	case !slices.Contains([]wire.Mode{wire.Attach, wire.Inspect, wire.Refresh}, s.Mode):
		return invalid("the mode %q is unknown", s.Mode)
	case s.PID < 0:
		return invalid("%d is not a process ID", s.PID)
	case agent.SHA256 != "" && (len(agent.SHA256) != 64 || strings.Trim(agent.SHA256, "0123456789abcdef") != ""):
		return invalid("%.80q is not a SHA-256 digest", agent.SHA256)
	case s.Mode == wire.Attach && s.JAR.Path == "" && s.JAR.Size <= 0:
		return invalid("the request names no JAR")
	case s.JAR.Size > 0 && agent.SHA256 == "":
		return invalid("a JAR that is streamed needs a digest")
	case s.byDigest && agent.SHA256 == "" && s.JAR.Path == "":
		return invalid("the agent has neither a name nor a digest")
	case len(s.JAR.Tree) > 0 && (s.JAR.Tree.Size() != s.JAR.Size || s.JAR.Tree[0].SHA256 != agent.SHA256 || slices.ContainsFunc(s.JAR.Tree, isInvalid)):
		return invalid("the list of the agent's files does not fit its stream, or leaves its directory")
	default:
		return launch.Validate(agent)
	}
}

func isInvalid(file settings.TreeFile) bool {
	return !settings.IsTreePath(file.Path) || file.Size < 0 || file.SHA256 == ""
}

func digestName(sha256 string) string { return "jar-" + sha256[:min(len(sha256), 12)] }

func (s *session) enter(phase wire.Phase) {
	if s.caller.OnPhase != nil {
		s.caller.OnPhase(phase)
	}
}

func (s *session) find() (problem *reason.Problem) {
	if s.PID != 0 {
		s.jvm, problem = jvm.ByPID(s.PID)
		return problem
	}
	if problem = s.findProcesses(); problem == nil {
		s.jvm, problem = jvm.Choose(s.processes, s.Agent.MainClass, s.Agent.Port, s.hasAgent)
	}
	return problem
}

func (s *session) findProcesses() *reason.Problem {
	var err error
	if s.processes, err = proc.InOwnContainer(); s.ContainerID != "" {
		s.processes, err = proc.InOtherContainer(s.ContainerID)
	}
	return reason.Of(err)
}

func (s *session) hasAgent(j jvm.JVM) bool {
	record, found := s.recordOf(j)
	return found && record.State != launch.Refused
}

// inOtherJVM names a JVM of the container that has the agent, and with it the agent's port.
func (s *session) inOtherJVM() *reason.Problem {
	if s.Agent.Port == 0 {
		return nil
	}
	for _, other := range jvm.Among(s.processes) {
		if other.PID != s.jvm.PID && s.hasAgent(other) {
			return reason.AgentInOtherJVM.With("%s has the agent, on port %d, and so %s runs without it", other.Main, s.Agent.Port, s.jvm.Main)
		}
	}
	return nil
}

// whileStarting repeats a step for a short while, as long as its problem is a JVM that is starting.
func whileStarting(ctx context.Context, step func() *reason.Problem) (problem *reason.Problem) {
	ctx, cancel := context.WithTimeout(ctx, startingTime)
	defer cancel()
	attach.Poll(ctx, func() bool {
		problem = step()
		return problem == nil || problem.Code != reason.JVMStarting.Code
	})
	return problem
}

// serve runs as the JVM's user.
func (s *session) serve(ctx context.Context) wire.Result {
	jar, problem := s.identify()
	if problem != nil {
		return obstacle(problem)
	}
	record, found := s.settledRecord(ctx)
	if found && record.State != launch.Refused {
		if !s.Again || !s.byDigest || s.Mode != wire.Attach || s.isLoading(record) {
			return s.refresh(ctx, record)
		}
		s.prepareAgain(record)
	}
	switch elsewhere := s.inOtherJVM(); {
	case elsewhere != nil:
		return obstacle(elsewhere)
	case !found && s.dueAtStart():
		return obstacle(reason.JVMStarting.With("%v has not yet come to loading the agent at start", s.jvm))
	case s.Mode != wire.Attach:
		return wire.Result{Outcome: wire.NotLoaded, Problem: record.Problem}
	default:
		return s.attach(ctx, jar)
	}
}

// prepareAgain gives the agent a new name, since the launcher starts each name once. An agent that works shows no new sign of
// life, and may be told to stop, so it is not checked.
func (s *session) prepareAgain(earlier launch.Record) {
	s.again, s.Agent.Name = true, s.Agent.Name+"-"+newID()
	if check, _ := s.signs(earlier); earlier.State == launch.Loaded && check != wire.CheckFailed {
		s.Agent.CheckProperty, s.Agent.CheckThreads, s.Agent.Contact, s.Known = "", nil, settings.Agent{}.Contact, nil
	}
}

// describeAsUser describes the JVM with its user's rights, where root's did not do: in a container, root may not trace.
func (s *session) describeAsUser(ctx context.Context, switched bool) (problem *reason.Problem) {
	if switched && (s.jvm.Root == "" || s.jvm.Version == "") {
		problem = whileStarting(ctx, func() *reason.Problem {
			j, problem := jvm.ByPID(s.jvm.PID)
			if problem == nil {
				s.jvm = j
			}
			return problem
		})
	}
	if problem == nil && s.jvm.Root == "" {
		return reason.JVMUserMismatch.With("the files of %v are closed even to its own user, as when java has file capabilities or changed its user", s.jvm)
	}
	return problem
}

// asOtherUser answers for a JVM of another user. What it loaded at start is on record for all to read.
func (s *session) asOtherUser(mismatch *reason.Problem) wire.Result {
	if record, found := s.recordOf(s.jvm); found && record.State != launch.Refused {
		return s.report(record, wire.AlreadyLoaded)
	}
	return obstacle(mismatch)
}

// transient are the reasons that may go away with nothing changed.
var transient = []reason.Reason{
	reason.JVMStarting, reason.JVMStopped, reason.JVMNotAnswering, reason.AgentLoading, reason.AgentSecretsMissing,
	reason.LowMemory, reason.DiskFull, reason.JARDigestMismatch, reason.Unexpected,
}

// obstacle is the result of a session in which the agent did not run.
func obstacle(problem *reason.Problem) wire.Result {
	if slices.ContainsFunc(transient, func(r reason.Reason) bool { return r.Code == problem.Code }) {
		return wire.Result{Outcome: wire.Retry, Problem: problem}
	}
	return wire.Result{Outcome: wire.Refused, Problem: problem}
}
