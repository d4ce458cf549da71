package carrier

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
)

// runtime is the chart's .Values.runtime.
type runtime struct {
	Agent      string          `json:"agent"`
	LiveAttach bool            `json:"liveAttach"`
	Replicas   int             `json:"replicas"`
	Image      string          `json:"image"`
	Carrier    *carrierValues  `json:"carrier,omitempty"`
	Env        []corev1.EnvVar `json:"env,omitempty"`
	Pod        podValues       `json:"pod"`
}

type carrierValues struct {
	Pinned string `json:"pinned"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// podValues are what the attacher's pod and the check's have in common.
type podValues struct {
	Labels           map[string]string             `json:"labels"`
	Annotations      map[string]string             `json:"annotations"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	Resources        corev1.ResourceRequirements   `json:"resources"`
	SecurityContext  *corev1.SecurityContext       `json:"securityContext"`
}

func (h *attacherHooks) runtime(ctx context.Context, carrier *v1alpha1.AgentCarrier) (any, error) {
	if h.attachesLive(carrier) {
		if err := h.policy.require(ctx); err != nil {
			return nil, err
		}
	}
	pod, err := h.podValues(ctx, carrier)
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
		values.Carrier = &carrierValues{Pinned: checked.Pinned, Path: checked.Path, SHA256: checked.SHA256}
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

// defaultResources name both limits, since a ResourceQuota may demand them.
var defaultResources = corev1.ResourceRequirements{
	Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
	Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("128Mi")},
}

func (h *hooks) podValues(ctx context.Context, carrier *v1alpha1.AgentCarrier) (podValues, error) {
	namespace := kube.Metadata(request.KindNamespace)
	if err := h.client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return podValues{}, err
	}
	uid := ptr.To[int64](patch.FallbackUID)
	if _, assigned := namespace.Annotations[request.AnnotationAssignedUIDs]; assigned {
		uid = nil
	}
	attacher := &carrier.Spec.Attacher
	pod := podValues{
		// A mesh's proxy would keep the check from ending, and is of no use to the attacher.
		Labels:           map[string]string{"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none", "kuma.io/sidecar-injection": "disabled"},
		Annotations:      map[string]string{"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
		ImagePullSecrets: patch.PullSecrets(carrier, h.Images.PullSecrets()),
		Resources:        ptr.Deref(attacher.Resources, defaultResources),
		SecurityContext:  patch.Restricted(uid),
	}
	maps.Copy(pod.Labels, attacher.PodLabels)
	maps.Copy(pod.Annotations, attacher.PodAnnotations)
	return pod, nil
}
