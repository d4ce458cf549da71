package attacher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// requestLimit bounds one call to the API server.
const requestLimit = 30 * time.Second

// notice is one thing worth an Event.
type notice struct {
	code, message string
	warning       bool
	// run is the container's ID, for news that each restart repeats.
	run string
}

func warningOf(problem *reason.Problem) notice {
	return notice{code: problem.Code, message: problem.Clipped().Error(), warning: true}
}

// problem undoes Problem.Error, which adds the fix.
func (n notice) problem() *reason.Problem {
	fix := strings.TrimPrefix((&reason.Problem{Code: n.code}).Error(), ".")
	return &reason.Problem{Code: n.code, Detail: strings.TrimSuffix(n.message, fix)}
}

// unspoken holds what passes in a moment, and what the operator reports.
var unspoken = []reason.Reason{
	reason.JVMStarting, reason.AgentLoading, reason.OnePodFirst, reason.ContainerNotRunning, reason.BadAnnotation, reason.UnknownAgent,
}

// notices lists what a status has to tell.
func (v *view) notices(status podstatus.Status) []notice {
	var list []notice
	add := func(state podstatus.State, code, message string) {
		n := notice{code: code, message: message, warning: !isOneOf(code, reason.AgentRetained, reason.Paused, reason.NeedsRestart)}
		if code != "" && state != podstatus.Skipped && !isOneOf(code, unspoken...) && !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(status.Containers)) {
		record := status.Containers[name]
		add(record.State, record.Reason, record.Message)
		if record.State == podstatus.Loaded && record.Way != podstatus.Startup {
			message := fmt.Sprintf("agent %s was loaded into container %s, by way of %s.", v.name(), name, wayText[record.Way])
			list = append(list, notice{code: reason.AgentLoaded.Code, message: message, run: record.ID})
		}
	}
	add(status.State, status.Reason, status.Message)
	return list
}

var wayText = map[podstatus.Way]string{podstatus.Exec: "exec", podstatus.Ephemeral: "an ephemeral container"}

// news lists what a status tells and the pod's present one does not.
func (v *view) news(status podstatus.Status) []notice {
	told := v.notices(v.status)
	return slices.DeleteFunc(v.notices(status), func(n notice) bool {
		// A namespace's annotation also reaches pods with no JVM, which a restart would not help.
		return slices.Contains(told, n) || (!n.warning && n.code != reason.AgentLoaded.Code && v.request.NamespaceWide())
	})
}

// announce puts an Event on the pod and one on its workload. The same news of several pods makes one Event there.
func (a *attacher) announce(ctx context.Context, v *view, n notice) {
	a.createEvent(ctx, request.SourceOf(request.KindPod, v.pod), n, n.message, n.run)
	if v.workload.Kind != request.KindPod {
		a.createEvent(ctx, v.workload, n, "pod "+v.pod.Name+": "+n.message, v.request.Resume)
	}
}

func (a *attacher) createEvent(ctx context.Context, about request.Source, n notice, message, occasion string) {
	const component = "remora-attacher"
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Name: names.Label(about.Name) + "." + names.Hash(string(about.UID), a.Agent) + names.Hash(n.code, n.message, occasion),
		},
		InvolvedObject: corev1.ObjectReference{APIVersion: about.APIVersion, Kind: about.Kind, Namespace: a.Namespace, Name: about.Name, UID: about.UID},
		Type:           corev1.EventTypeNormal, Reason: n.code, Message: tracing.Cite(ctx, message),
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if n.warning {
		event.Type = corev1.EventTypeWarning
	}
	err := a.core.Post().Namespace(a.Namespace).Resource("events").Timeout(requestLimit).Body(event).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot create an Event", "reason", n.code)
	}
}
