package controller

import (
	"context"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/telemetry/events"
)

// recordEvents puts an Event on the pod and one on its workload. The same notice for several pods makes one Event there.
func (c *Controller) recordEvents(ctx context.Context, v *subject, n decide.Notice) {
	c.createEvent(ctx, v, request.SourceOf(request.KindPod, v.Pod), n, n.Message, n.Run)
	if v.Workload.Kind != request.KindPod {
		message := "pod " + v.Pod.Name + ": " + n.Message
		if n.General {
			n.Message = ""
		}
		c.createEvent(ctx, v, v.Workload, n, message, v.Request.Resume)
	}
}

func (c *Controller) createEvent(ctx context.Context, v *subject, about request.Source, n decide.Notice, message, occasion string) {
	c.events.Record(ctx, events.Event{
		About: about.Reference(v.Pod.Namespace), Reason: n.Code, Message: message, Warning: n.Warning, Key: names.LongHash(v.Name(), n.Message, occasion),
	})
}
