package carrier

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/imagecheck"
)

// runtime is the chart's .Values.runtime.
type runtime struct {
	Agent      string               `json:"agent"`
	LiveAttach bool                 `json:"liveAttach"`
	Replicas   int                  `json:"replicas"`
	Image      string               `json:"image"`
	Carrier    *carrierValues       `json:"carrier,omitempty"`
	Env        []corev1.EnvVar      `json:"env,omitempty"`
	Pod        imagecheck.PodValues `json:"pod"`
}

type carrierValues struct {
	Pinned string                 `json:"pinned"`
	Path   string                 `json:"path"`
	SHA256 string                 `json:"sha256"`
	Dir    string                 `json:"dir,omitempty"`
	Files  []v1alpha1.CheckedFile `json:"files,omitempty"`
	// Text names the ConfigMap with the revision's text.
	Text string `json:"text,omitempty"`
	// Content tells the attacher which files it has.
	Content string `json:"content"`
}

func (h *attacherHooks) runtime(ctx context.Context, carrier *v1alpha1.AgentCarrier) (any, error) {
	if h.attachesLive(carrier) {
		if err := h.policy.require(ctx); err != nil {
			return nil, err
		}
	}
	pod, err := h.checker.PodValues(ctx, carrier)
	if err != nil {
		return nil, err
	}
	values := runtime{
		Agent:      carrier.Name,
		LiveAttach: h.attachesLive(carrier),
		Image:      h.Images.Remora(),
		Env:        slices.Concat(h.Env, h.Tracing.Env()),
		Pod:        pod,
	}
	if checked := carrier.Status.Checked; checked != nil {
		values.Carrier = &carrierValues{Pinned: checked.Pinned, Path: checked.Path, SHA256: checked.SHA256, Dir: checked.Dir, Files: checked.Files, Content: plan.Content(checked)}
		if checked.Revision.Text != "" {
			values.Carrier.Text = names.Files(carrier.Name, checked.Revision.Text)
		}
	}
	d, err := h.readDemand(ctx, carrier)
	if err == nil && h.needsAttacher(carrier, d) {
		values.Replicas = 1
	}
	return values, err
}

func (h *hooks) attachesLive(carrier *v1alpha1.AgentCarrier) bool {
	return h.LiveAttach && ptr.Deref(carrier.Spec.Attacher.Enabled, true)
}
