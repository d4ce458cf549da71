package attacher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
)

// requestLimit bounds one call to the API server.
const requestLimit = 30 * time.Second

// notice is one thing worth an Event.
type notice struct {
	code, message string
	warning       bool
	// run is the container's ID, for an Event that each restart repeats.
	run string
	// general says that the workload's Event is the same for all pods, though the message names one.
	general bool
}

func warningOf(problem *reason.Problem) notice {
	return notice{code: problem.Code, message: problem.Clipped().Error(), warning: true}
}

// problem undoes Problem.Error, which adds the fix.
func (n notice) problem() *reason.Problem {
	fix := strings.TrimPrefix((&reason.Problem{Code: n.code}).Error(), ".")
	return &reason.Problem{Code: n.code, Detail: strings.TrimSuffix(n.message, fix)}
}

// reasonsWithoutEvent are transient, or are reported by the operator or the guard.
var reasonsWithoutEvent = []reason.Reason{
	reason.JVMStarting, reason.AgentLoading, reason.OnePodFirst, reason.ContainerNotRunning, reason.BadAnnotation, reason.UnknownAgent,
	reason.AgentSuspected, reason.AgentCleared,
}

// notices lists the Events that a status calls for.
func (v *view) notices(status podstatus.Status) []notice {
	var list []notice
	add := func(state podstatus.State, code, message string) {
		n := notice{
			code: code, message: message, warning: !isOneOf(code, reason.AgentRetained, reason.Paused, reason.NeedsRestart, reason.AgentOff),
			general: isOneOf(code, reason.ExecForbidden, reason.EphemeralForbidden),
		}
		if code != "" && state != podstatus.Skipped && !isOneOf(code, reasonsWithoutEvent...) && !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(status.Containers)) {
		record := status.Containers[name]
		add(record.State, record.Reason, record.Message)
		if record.State == podstatus.Loaded && record.Way != wire.Startup {
			message := fmt.Sprintf("agent %s was loaded into container %s, by way of %s.", v.name(), name, wayText[record.Way])
			list = append(list, notice{code: reason.AgentLoaded.Code, message: message, run: record.ID})
		}
	}
	add(status.State, status.Reason, status.Message)
	return list
}

var wayText = map[wire.Way]string{wire.Exec: "exec", wire.Ephemeral: "an ephemeral container"}

// newNotices leaves out those that the pod's present status has had.
func (v *view) newNotices(status podstatus.Status) []notice {
	old := v.notices(v.status)
	return slices.DeleteFunc(v.notices(status), func(n notice) bool {
		// A namespace's annotation and a rule also reach pods with no JVM, which a restart would not help.
		return slices.Contains(old, n) || (!n.warning && n.code != reason.AgentLoaded.Code && v.request.Blanket())
	})
}

// recordEvents puts an Event on the pod and one on its workload. The same notice for several pods makes one Event there.
func (a *attacher) recordEvents(ctx context.Context, v *view, n notice) {
	a.createEvent(ctx, request.SourceOf(request.KindPod, v.pod), n, n.message, n.run)
	if v.workload.Kind != request.KindPod {
		message := "pod " + v.pod.Name + ": " + n.message
		if n.general {
			n.message = ""
		}
		a.createEvent(ctx, v.workload, n, message, v.request.Resume)
	}
}

func (a *attacher) createEvent(ctx context.Context, about request.Source, n notice, message, occasion string) {
	err := a.events.Record(ctx, events.Event{
		About: about.Reference(a.Namespace), Reason: n.code, Message: message, Warning: n.warning, Key: names.LongHash(a.Agent, n.message, occasion),
	})
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot create an Event", "reason", n.code)
	}
}
