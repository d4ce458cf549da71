package carrier

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/imagecheck"
)

// runtime is the chart's .Values.runtime.
type runtime struct {
	Agent      string               `json:"agent"`
	LiveAttach bool                 `json:"liveAttach"`
	GuardOnly  bool                 `json:"guardOnly"`
	Replicas   int                  `json:"replicas"`
	Image      string               `json:"image"`
	Carrier    *carrierValues       `json:"carrier,omitempty"`
	Previous   *carrierValues       `json:"previous,omitempty"`
	Env        []corev1.EnvVar      `json:"env,omitempty"`
	Pod        imagecheck.PodValues `json:"pod"`
}

type carrierValues struct {
	Pinned string                 `json:"pinned"`
	Path   string                 `json:"path"`
	SHA256 string                 `json:"sha256"`
	Dir    string                 `json:"dir,omitempty"`
	Files  []v1alpha1.CheckedFile `json:"files,omitempty"`
	// Trusted says that the image has a digest, so that its files need no hash.
	Trusted bool `json:"trusted,omitempty"`
	// Text names the ConfigMap with the revision's text.
	Text string `json:"text,omitempty"`
	// Content tells the attacher which files it has.
	Content string `json:"content"`
}

func (h *attacherHooks) runtime(ctx context.Context, carrier *v1alpha1.AgentCarrier) (any, error) {
	if hasAttacher(carrier) {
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
		GuardOnly:  hasAttacher(carrier) && !h.LiveAttach,
		Image:      h.Images.Remora(),
		Env:        slices.Concat(h.Env, h.Tracing.Env()),
		Pod:        pod,
	}
	withFiles, err := h.attacherHasFiles(ctx, carrier)
	if err != nil {
		return nil, err
	}
	if checked := carrier.Status.Checked; checked != nil && !withFiles {
		values.Carrier = &carrierValues{}
	} else if checked != nil {
		values.Carrier = valuesOf(carrier, checked)
		if previous := carrier.Status.Previous; previous != nil && previous.Unavailable == "" && plan.Content(previous) != plan.Content(checked) {
			values.Previous = valuesOf(carrier, previous)
		}
	}
	d, err := h.readDemand(ctx, carrier)
	if err != nil {
		return nil, err
	}
	values.Replicas, err = h.replicas(ctx, carrier, h.needsAttacher(carrier, d))
	return values, err
}

func valuesOf(carrier *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier) *carrierValues {
	values := &carrierValues{Pinned: checked.Pinned, Path: checked.Path, SHA256: checked.SHA256, Dir: checked.Dir, Files: checked.Files, Content: plan.Content(checked)}
	values.Trusted = images.HasDigest(checked.Pinned)
	if checked.Revision.Text != "" {
		values.Text = names.Files(carrier.Name, checked.Revision.Text)
	}
	return values
}

// attacherHasFiles is false if the attacher has no use for the carrier image, or would wait for it in vain. One that runs keeps its files.
func (h *hooks) attacherHasFiles(ctx context.Context, carrier *v1alpha1.AgentCarrier) (bool, error) {
	if !h.LiveAttach || plan.Unavailable(carrier) == nil {
		return h.LiveAttach, nil
	}
	attacher, err := h.attacherOf(ctx, carrier)
	return attacher.Status.AvailableReplicas > 0 && len(attacher.Spec.Template.Spec.InitContainers) > 0, err
}

func hasAttacher(carrier *v1alpha1.AgentCarrier) bool {
	return ptr.Deref(carrier.Spec.Attacher.Enabled, true)
}

func (h *hooks) attachesLive(carrier *v1alpha1.AgentCarrier) bool {
	return h.LiveAttach && hasAttacher(carrier)
}
