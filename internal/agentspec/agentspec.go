// Package agentspec derives an AgentCarrier's spec from a JavaAgent's, and validates both beyond their schemas.
package agentspec

import (
	"cmp"
	"strings"

	"github.com/distribution/reference"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/plan"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/targets"
)

// Carrier is the spec that each target namespace gets. An empty image leaves the choice to the preset.
func Carrier(agent *v1alpha1.JavaAgent, image string) v1alpha1.AgentCarrierSpec {
	spec := v1alpha1.AgentCarrierSpec{
		Preset:         agent.Spec.Preset,
		Agent:          agent.Spec.Agent,
		Server:         v1alpha1.CarrierServer{URL: agent.Spec.Server.URL, Credentials: agent.Spec.Server.CredentialsSecretRef.Name != ""},
		Paused:         agent.Spec.Paused,
		CarrierOptions: agent.Spec.Carrier,
	}
	spec.Agent.Image = cmp.Or(spec.Agent.Image, image)
	return spec
}

// ValidateAgent returns a reason.Problem for a JavaAgent that cannot work.
func ValidateAgent(agent *v1alpha1.JavaAgent) error {
	if _, err := targets.Selector(agent); err != nil {
		return err
	}
	return ValidateCarrier(&v1alpha1.AgentCarrier{ObjectMeta: agent.ObjectMeta, Spec: Carrier(agent, "")})
}

// ValidateCarrier returns a reason.Problem for an AgentCarrier that cannot work.
func ValidateCarrier(carrier *v1alpha1.AgentCarrier) error {
	spec := &carrier.Spec
	if mistakes := validation.IsQualifiedName(v1alpha1.StatusAnnotationPrefix + carrier.Name); len(mistakes) > 0 {
		return reason.InvalidSpec.With("the name %q cannot be part of an annotation's name: %s", carrier.Name, mistakes[0])
	}
	if image := spec.Agent.Image; image != "" {
		if _, err := reference.ParseNormalizedNamed(image); err != nil {
			return reason.InvalidSpec.With("agent.image %q: %v", image, err)
		}
	}
	if path := spec.Agent.Path; path != "" && !strings.HasPrefix(path, "/") {
		return reason.InvalidSpec.With("agent.path %q is not absolute", path)
	}
	attacher := field.NewPath("attacher")
	mistakes := metavalidation.ValidateLabels(spec.Attacher.PodLabels, attacher.Child("podLabels"))
	mistakes = append(mistakes, metavalidation.ValidateLabels(spec.Attacher.NodeSelector, attacher.Child("nodeSelector"))...)
	mistakes = append(mistakes, apivalidation.ValidateAnnotations(spec.Attacher.PodAnnotations, attacher.Child("podAnnotations"))...)
	if len(mistakes) > 0 {
		return reason.InvalidSpec.With("%v", mistakes.ToAggregate())
	}
	return plan.Validate(carrier)
}
