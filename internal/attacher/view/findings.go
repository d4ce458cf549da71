package view

import (
	"encoding/json"
	"slices"
	"strings"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Entry starts a report's entry for a container, whose image has run in the container named ranIn.
func (v *View) Entry(container, ranIn string) v1alpha1.ContainerReport {
	return v1alpha1.ContainerReport{
		Name: container, Agent: v.Name(), Image: look.Container(v.Pod, container).Image, ImageID: deliver.StatusOf(v.Pod, ranIn).ImageID,
		Inputs: v.Facts.Container(container).Inputs, PodCreated: v.Pod.CreationTimestamp,
	}
}

// Findings reads what the init container that looked at a container left behind.
func (v *View) Findings(container string) (findings settings.Findings, found bool) {
	end := v.LastEnd(patch.LookContainer(container))
	found = end != nil && json.Unmarshal([]byte(end.Message), &findings) == nil
	return findings, found
}

// HarmFound says what a look found against a container as it was injected, or returns nil.
func (v *View) HarmFound(container string) *reason.Problem {
	findings, _ := v.Findings(container)
	if len(findings.Hidden) > 0 {
		return reason.VariableHidden.With("container %s has its own %s", container, strings.Join(findings.Hidden, " and "))
	}
	if findings.NoOption && findings.NotAtStart == nil {
		return reason.OptionsUnsafe.With("container %s has its own %s, so it starts without an agent", container, strings.Join(findings.Sets, " and "))
	}
	return look.Known{ContainerReport: v1alpha1.ContainerReport{NotAtStart: look.ObstacleOf(findings.NotAtStart)}}.Incompatible()
}

// WithFiles lists the containers that the webhook gave any agent's files.
func (v *View) WithFiles() (names []string) {
	for _, container := range slices.Concat(v.Pod.Spec.Containers, v.Pod.Spec.InitContainers) {
		if patch.HasFiles(&container) && !patch.IsOurs(&container) {
			names = append(names, container.Name)
		}
	}
	return names
}

// Held says why a look keeps the pod's app from starting, or returns nil.
func (v *View) Held() *reason.Problem {
	for _, name := range v.WithFiles() {
		if end := v.LastEnd(patch.LookContainer(name)); end != nil && end.ExitCode != 0 && v.HarmFound(name) != nil {
			return v.HarmFound(name)
		}
	}
	return nil
}
