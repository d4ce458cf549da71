package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// Notice is one thing worth an Event.
type Notice struct {
	Code, Message string
	Warning       bool
	// Run is the container's ID, for an Event that each restart repeats.
	Run string
	// General says that the workload's Event is the same for all pods, though the message names one.
	General bool
}

// WarningOf makes a notice of a problem.
func WarningOf(problem *reason.Problem) Notice {
	return Notice{Code: problem.Code, Message: problem.Clipped().Error(), Warning: true}
}

// Problem undoes Problem.Error, which adds the fix.
func (n Notice) Problem() *reason.Problem {
	fix := strings.TrimPrefix((&reason.Problem{Code: n.Code}).Error(), ".")
	return &reason.Problem{Code: n.Code, Detail: strings.TrimSuffix(n.Message, fix)}
}

// reasonsWithoutEvent are transient, or are reported by the operator or the guard.
var reasonsWithoutEvent = []reason.Reason{
	reason.JVMStarting, reason.AgentLoading, reason.OnePodFirst, reason.ContainerNotRunning, reason.BadAnnotation, reason.UnknownAgent,
	reason.AgentSuspected, reason.AgentCleared, reason.AgentFilesPending,
}

// notices lists the Events that a status calls for.
func (v Decider) notices(status podstatus.Status) []Notice {
	var list []Notice
	add := func(state podstatus.State, code, message string) {
		n := Notice{
			Code: code, Message: message, Warning: !view.IsOneOf(code, reason.AgentRetained, reason.Paused, reason.NeedsRestart, reason.AgentOff),
			General: view.IsOneOf(code, reason.ExecForbidden, reason.EphemeralForbidden),
		}
		if code != "" && state != podstatus.Skipped && !view.IsOneOf(code, reasonsWithoutEvent...) && !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(status.Containers)) {
		record := status.Containers[name]
		add(record.State, record.Reason, record.Message)
		if record.State == podstatus.Loaded && record.Way != wire.Startup {
			message := fmt.Sprintf("agent %s was loaded into container %s, by way of %s.", v.Name(), name, wayText[record.Way])
			list = append(list, Notice{Code: reason.AgentLoaded.Code, Message: message, Run: record.ID})
		}
	}
	add(status.State, status.Reason, status.Message)
	return list
}

var wayText = map[wire.Way]string{wire.Exec: "exec", wire.Ephemeral: "an ephemeral container"}

// NewNotices leaves out those that the pod's present status has had.
func (v Decider) NewNotices(status podstatus.Status) []Notice {
	old := v.notices(v.Status)
	return slices.DeleteFunc(v.notices(status), func(n Notice) bool {
		// A namespace's annotation and a rule also reach pods with no JVM, which a restart would not help.
		return slices.Contains(old, n) || (!n.Warning && n.Code != reason.AgentLoaded.Code && v.Request.Blanket())
	})
}
