package attacher

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/telemetry/tracing"
)

// reportTraced is report for a change that no session led to. A new warning still gets a span that shows its cause.
func (a *attacher) reportTraced(ctx context.Context, v *view, status podstatus.Status) error {
	notices := v.newNotices(status)
	if i := slices.IndexFunc(notices, func(n notice) bool { return n.warning }); i >= 0 {
		traced, span := v.startSpan(ctx, string(wire.Attach))
		defer tracing.End(span, notices[i].problem())
		ctx = traced
	}
	return a.report(ctx, v, status)
}

// report writes a pod's status if it changed, with an Event for each new notice.
// The Events go first: their names make them safe to repeat, while the status marks them as reported.
func (a *attacher) report(ctx context.Context, v *view, status podstatus.Status) error {
	if status.String() == v.status.String() {
		return nil
	}
	for _, n := range v.newNotices(status) {
		a.recordEvents(ctx, v, n)
	}
	patch := podPatch{Annotations: map[string]*string{podstatus.Key(a.Agent): nil}}
	if status.State != v.status.State || status.Reason != v.status.Reason {
		logr.FromContextOrDiscard(ctx).Info("Pod changed", "state", status.State, "way", status.Way, "message", status.Message)
		if traceID, spanID := tracing.IDs(ctx); traceID != "" {
			status.TraceID, status.SpanID = traceID, spanID
		}
	}
	if status.State != "" {
		patch.Annotations[podstatus.Key(a.Agent)] = new(status.String())
	} else if !v.atStart() {
		patch.Labels = map[string]*string{v1alpha1.TLSLabelPrefix + a.Agent: nil}
	}
	err := a.patchPod(ctx, v, patch)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// podPatch is the metadata of a merge patch. A nil value removes its key.
type podPatch struct {
	// UID keeps the patch off a new pod of the same name.
	UID         types.UID          `json:"uid"`
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// patchPod also brings the view's metadata and status up to date. The view keeps the container
// statuses that its decisions rest on.
func (a *attacher) patchPod(ctx context.Context, v *view, patch podPatch) error {
	patch.UID = v.pod.UID
	body, err := json.Marshal(map[string]podPatch{"metadata": patch})
	if err != nil {
		return err
	}
	var written corev1.Pod
	if err := a.core.Patch(types.MergePatchType).Namespace(a.Namespace).Resource("pods").Name(v.pod.Name).
		Timeout(requestLimit).Body(body).Do(ctx).Into(&written); err != nil {
		return fmt.Errorf("patch pod %s: %w", v.pod.Name, err)
	}
	slim := stripPod(&written)
	a.pods.wrote(slim)
	pod := *v.pod
	pod.Labels, pod.Annotations = slim.Labels, slim.Annotations
	v.pod = &pod
	v.status, _ = podstatus.Get(pod.Annotations, a.Agent)
	return nil
}
