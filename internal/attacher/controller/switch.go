package controller

import (
	"context"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/cluster"
)

func (c *Controller) setSwitch(ctx context.Context, v *subject) error {
	return c.switchTo(ctx, v, v.OffReason())
}

func (c *Controller) switchTo(ctx context.Context, v *subject, reason string) error {
	was := v.Off()
	if was.Reason == reason || podstatus.Finished(v.Pod) {
		return nil
	}
	if was.Reason == "" {
		was.Since = v.Now
	}
	var value *string
	if reason != "" {
		value = new(reason + " " + was.Since.UTC().Format(time.RFC3339))
	}
	return c.patchPod(ctx, v, cluster.PodPatch{Annotations: map[string]*string{v1alpha1.OffAnnotationPrefix + v.Name(): value}})
}
