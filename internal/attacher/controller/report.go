package controller

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/telemetry/tracing"
)

// reportTraced is report for a change that no session led to. A new warning still gets a span that shows its cause.
func (c *Controller) reportTraced(ctx context.Context, v *subject, status podstatus.Status) error {
	notices := v.NewNotices(status)
	if i := slices.IndexFunc(notices, func(n decide.Notice) bool { return n.Warning }); i >= 0 {
		traced, span := v.startSpan(ctx, string(wire.Attach))
		defer tracing.End(span, notices[i].Problem())
		ctx = traced
	}
	return c.report(ctx, v, status)
}

// report writes a pod's status if it changed, with an Event for each new notice.
// The Events go first: their names make them safe to repeat, while the status marks them as reported.
func (c *Controller) report(ctx context.Context, v *subject, status podstatus.Status) error {
	if status.String() == v.Status.String() {
		return nil
	}
	for _, n := range v.NewNotices(status) {
		c.recordEvents(ctx, v, n)
	}
	patch := cluster.PodPatch{Annotations: map[string]*string{podstatus.Key(v.Name()): nil}}
	if status.State != v.Status.State || status.Reason != v.Status.Reason {
		logr.FromContextOrDiscard(ctx).Info("Pod changed", "state", status.State, "way", status.Way, "message", status.Message)
		if traceID, spanID := tracing.IDs(ctx); traceID != "" {
			status.TraceID, status.SpanID = traceID, spanID
		}
	}
	if status.State != "" {
		patch.Annotations[podstatus.Key(v.Name())] = new(status.String())
	} else if !v.AtStart() {
		patch.Labels = map[string]*string{v1alpha1.TLSLabelPrefix + v.Name(): nil}
	}
	err := c.patchPod(ctx, v, patch)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// patchPod also brings the view's metadata and status up to date. The view keeps the container
// statuses that its decisions rest on.
func (c *Controller) patchPod(ctx context.Context, v *subject, patch cluster.PodPatch) error {
	written, err := c.cluster.PatchPod(ctx, v.Pod, patch)
	if err != nil {
		return err
	}
	pod := *v.Pod
	pod.Labels, pod.Annotations = written.Labels, written.Annotations
	v.Pod = &pod
	v.Status, _ = podstatus.Get(pod.Annotations, v.Name())
	return nil
}
