package controller

import (
	"context"
	"slices"

	"github.com/go-logr/logr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/names"
)

// noteFindings puts the findings of a pod's looks on record, once: two pods may have found different ConfigMaps. If it wrote, the
// view is out of date.
func (c *Controller) noteFindings(ctx context.Context, v *subject) (wrote bool) {
	if v.memory.noted {
		return false
	}
	var entries, images []v1alpha1.ContainerReport
	for _, name := range v.WithFiles() {
		findings, found := v.Findings(name)
		if !found {
			if v.Held() == nil && patch.IsOurs(look.Container(v.Pod, patch.LookContainer(name))) && v.LastEnd(patch.LookContainer(name)) == nil {
				return false
			}
			continue
		}
		entry := v.Entry(name, patch.LookContainer(name))
		entry.Sets, entry.Lacks = slices.Sorted(slices.Values(findings.Sets)), slices.Sorted(slices.Values(findings.Lacks))
		entry.NotAtStart = look.ObstacleOf(findings.NotAtStart)
		if key := look.ImageKeyIn(v.Pod, name); key != "" {
			image := entry
			image.Name, image.Inputs = key, key
			images = append(images, image)
		}
		if entry.NotAtStart != nil {
			entry.Resume = v.Request.Resume
		}
		entries = append(entries, entry)
		if harm := v.HarmFound(name); harm != nil && v.Held() == nil {
			c.recordEvents(ctx, v, decide.WarningOf(harm))
		}
	}
	wrote = v.changes(putAll(entries))
	err := c.noteImages(ctx, v, images)
	if wrote && err == nil {
		err = c.changeReport(ctx, v, putAll(entries))
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot record a look")
		c.queue.AddAfter(v.target.key(v.Pod.Name), shortBackoff)
		return false
	}
	v.memory.noted, v.FindingsRecorded = true, true
	return wrote
}

func putAll(entries []v1alpha1.ContainerReport) func(*v1alpha1.JVMReportStatus) {
	return func(report *v1alpha1.JVMReportStatus) {
		for _, entry := range entries {
			look.Put(report, entry)
		}
	}
}

// noteImages puts findings into the namespace's report of images, for the pods of other workloads.
func (c *Controller) noteImages(ctx context.Context, v *subject, images []v1alpha1.ContainerReport) error {
	owner := look.ImagesOwner(v.Carrier)
	known := look.Read(v.Pod, owner, c.cluster.Report(v.Pod.Namespace, names.Report(owner.Kind, owner.Name)))
	if !alters(known, putAll(images)) {
		return nil
	}
	return c.changeReportOf(ctx, v.Pod.Namespace, owner, putAll(images))
}
