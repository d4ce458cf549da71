package attacher

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// entry starts a report's entry for a container, whose image has run in the container named ranIn.
func (v *view) entry(container, ranIn string) v1alpha1.ContainerReport {
	return v1alpha1.ContainerReport{
		Name: container, Agent: v.name(), Image: look.Container(v.pod, container).Image, ImageID: deliver.StatusOf(v.pod, ranIn).ImageID,
		Inputs: look.Inputs(v.pod, container), PodCreated: v.pod.CreationTimestamp,
	}
}

// findings reads what the init container that looked at a container left behind.
func (v *view) findings(container string) (findings settings.Findings, found bool) {
	end := v.lastEnd(patch.LookContainer(container))
	found = end != nil && json.Unmarshal([]byte(end.Message), &findings) == nil
	return findings, found
}

// harmFound says what a look found against a container as it was injected, or returns nil.
func (v *view) harmFound(container string) *reason.Problem {
	findings, _ := v.findings(container)
	if len(findings.Hidden) > 0 {
		return reason.VariableHidden.With("container %s has its own %s", container, strings.Join(findings.Hidden, " and "))
	}
	if findings.NoOption && findings.NotAtStart == nil {
		return reason.OptionsUnsafe.With("container %s has its own %s, so it starts without an agent", container, strings.Join(findings.Sets, " and "))
	}
	return look.Known{ContainerReport: v1alpha1.ContainerReport{NotAtStart: look.ObstacleOf(findings.NotAtStart)}}.Incompatible()
}

// withFiles lists the containers that the webhook gave any agent's files.
func (v *view) withFiles() (names []string) {
	for _, container := range slices.Concat(v.pod.Spec.Containers, v.pod.Spec.InitContainers) {
		if patch.HasFiles(&container) && !patch.IsOurs(&container) {
			names = append(names, container.Name)
		}
	}
	return names
}

// held says why a look keeps the pod's app from starting, or returns nil.
func (v *view) held() *reason.Problem {
	for _, name := range v.withFiles() {
		if end := v.lastEnd(patch.LookContainer(name)); end != nil && end.ExitCode != 0 && v.harmFound(name) != nil {
			return v.harmFound(name)
		}
	}
	return nil
}

// noteFindings puts the findings of a pod's looks on record, once: two pods may have found different ConfigMaps. If it wrote, the
// view is out of date.
func (a *attacher) noteFindings(ctx context.Context, v *view) (wrote bool) {
	if v.memory.noted {
		return false
	}
	var entries, images []v1alpha1.ContainerReport
	for _, name := range v.withFiles() {
		findings, found := v.findings(name)
		if !found {
			if v.held() == nil && patch.IsOurs(look.Container(v.pod, patch.LookContainer(name))) && v.lastEnd(patch.LookContainer(name)) == nil {
				return false
			}
			continue
		}
		entry := v.entry(name, patch.LookContainer(name))
		entry.Sets, entry.Lacks = slices.Sorted(slices.Values(findings.Sets)), slices.Sorted(slices.Values(findings.Lacks))
		entry.NotAtStart = look.ObstacleOf(findings.NotAtStart)
		if key := look.ImageKeyIn(v.pod, name); key != "" {
			image := entry
			image.Name, image.Inputs = key, key
			images = append(images, image)
		}
		if entry.NotAtStart != nil {
			entry.Resume = v.request.Resume
		}
		entries = append(entries, entry)
		if harm := v.harmFound(name); harm != nil && v.held() == nil {
			a.recordEvents(ctx, v, warningOf(harm))
		}
	}
	wrote = v.changes(putAll(entries))
	err := a.noteImages(ctx, v, images)
	if wrote && err == nil {
		err = a.changeReport(ctx, v, putAll(entries))
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot record a look")
		a.queue.AddAfter(v.pod.Name, shortBackoff)
		return false
	}
	v.memory.noted = true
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
func (a *attacher) noteImages(ctx context.Context, v *view, images []v1alpha1.ContainerReport) error {
	owner := look.ImagesOwner(v.carrier)
	known := look.Read(v.pod, owner, a.reports.get(names.Report(owner.Kind, owner.Name)))
	if !alters(known, putAll(images)) {
		return nil
	}
	return a.changeReportOf(ctx, owner, putAll(images))
}
