package carrier

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
)

// runtime is the chart's .Values.runtime, which values.yaml describes. In a target that shares its check, nothing in it
// depends on the revision.
type runtime struct {
	Agent      string       `json:"agent"`
	Target     bool         `json:"target"`
	Attacher   kube.Account `json:"attacher"`
	Guard      bool         `json:"guard"`
	LiveAttach bool         `json:"liveAttach"`
	Files      *filesValues `json:"files,omitempty"`
}

// filesValues describe the pod from which the attacher gets the agent's files.
type filesValues struct {
	Image     string               `json:"image"`
	Pod       imagecheck.PodValues `json:"pod"`
	Revisions []revisionValues     `json:"revisions"`
	PodNames  []string             `json:"podNames,omitempty"`
}

type revisionValues struct {
	Content string                 `json:"content"`
	Pinned  string                 `json:"pinned"`
	Path    string                 `json:"path"`
	SHA256  string                 `json:"sha256"`
	Dir     string                 `json:"dir,omitempty"`
	Files   []v1alpha1.CheckedFile `json:"files,omitempty"`
	// Text names the ConfigMap with the revision's text.
	Text string `json:"text,omitempty"`
}

func (h *hooks) runtime(ctx context.Context, carrier *v1alpha1.AgentCarrier) (any, error) {
	values := runtime{
		Agent:      carrier.Name,
		Target:     h.isTarget(carrier),
		Attacher:   h.Attacher,
		Guard:      h.isGuarded(carrier),
		LiveAttach: h.isGuarded(carrier) && h.LiveAttach,
	}
	revisions, err := h.revisionsToHold(ctx, carrier)
	if err != nil || len(revisions) == 0 {
		return values, err
	}
	values.Files = &filesValues{Image: h.Images.Remora(), Revisions: revisions}
	if values.Files.Pod, err = h.checker.PodValues(ctx, carrier, 1); err != nil {
		return nil, err
	}
	if !values.LiveAttach {
		values.Files.PodNames, err = h.filesPodNames(ctx, carrier)
	}
	return values, err
}

// isGuarded reports whether the attacher works in a carrier's namespace.
func (h *hooks) isGuarded(carrier *v1alpha1.AgentCarrier) bool {
	return h.isTarget(carrier) && ptr.Deref(carrier.Spec.Attacher.Enabled, true)
}

// revisionsToHold lists the files that a pod has to hold in the carrier's namespace.
func (h *hooks) revisionsToHold(ctx context.Context, carrier *v1alpha1.AgentCarrier) (revisions []revisionValues, err error) {
	if needed, err := h.needsFilesPod(ctx, carrier); !needed || err != nil {
		return nil, err
	}
	for _, checked := range carrier.AllChecked() {
		content := plan.Content(checked)
		switch {
		case checked.Shared, !plan.LoadsLive(carrier, checked):
		case slices.ContainsFunc(revisions, func(other revisionValues) bool { return other.Content == content }):
		case checked != carrier.Status.Checked && checked.Unavailable != "":
			// The previous revision's image would keep the pod from starting.
		default:
			revision := revisionValues{Content: content, Pinned: checked.Pinned, Path: checked.Path, SHA256: checked.SHA256, Dir: checked.Dir, Files: checked.Files}
			if checked.Revision.Text != "" {
				revision.Text = names.Files(carrier.Name, checked.Revision.Text)
			}
			revisions = append(revisions, revision)
		}
	}
	return revisions, nil
}

// needsFilesPod is true beside the resource that the user wrote. Any other target has such a pod only while a JVM waits for it.
func (h *hooks) needsFilesPod(ctx context.Context, carrier *v1alpha1.AgentCarrier) (bool, error) {
	key, owned := carrier.JavaAgent()
	switch {
	case !h.LiveAttach:
		return false, nil
	case !owned:
		return h.isGuarded(carrier), nil
	case carrier.IsHome():
		// The carrier's own spec may keep the attacher out of this one namespace.
		var agent v1alpha1.JavaAgent
		err := h.client.Get(ctx, key, &agent, client.UnsafeDisableDeepCopy)
		return err == nil && ptr.Deref(agent.Spec.Carrier.Attacher.Enabled, true), client.IgnoreNotFound(err)
	case !h.isGuarded(carrier) || !slices.ContainsFunc(carrier.AllChecked(), isOwnCheck):
		return false, nil
	}
	pods, err := h.statuses(ctx, carrier)
	return slices.ContainsFunc(pods, podWithStatus.AwaitsFiles), err
}

func isOwnCheck(checked *v1alpha1.CheckedCarrier) bool { return !checked.Shared }

// filesPodNames names the only pods that the attacher may exec into, in a namespace where it attaches to none.
func (h *hooks) filesPodNames(ctx context.Context, carrier *v1alpha1.AgentCarrier) (podNames []string, err error) {
	var pods corev1.PodList
	labels := client.MatchingLabels{v1alpha1.LabelComponent: v1alpha1.ComponentFiles, v1alpha1.LabelCarrier: carrier.Name}
	if err := h.client.List(ctx, &pods, client.InNamespace(carrier.Namespace), labels, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the pods that hold the agent's files: %w", err)
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; strings.HasPrefix(pod.Name, names.Carrier(carrier.Name)+"-") && !podstatus.Finished(pod) {
			podNames = append(podNames, pod.Name)
		}
	}
	slices.Sort(podNames)
	return podNames, nil
}
