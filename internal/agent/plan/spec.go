package plan

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// maxPullSecrets bounds the access reviews that one resource costs.
const maxPullSecrets = 32

// CarrierImage picks an agent's carrier image, given its server's containers. Mirrors apply only to a preset's image.
func CarrierImage(agent *v1alpha1.JavaAgent, server []corev1.Container, mirrors images.Set) (image, serverVersion string, err error) {
	image, serverVersion, err = preset.ImageFor(&agent.Spec, server)
	switch {
	case err != nil || agent.Spec.Agent.Image != "":
	case serverVersion != "":
		image = mirrors.Following(agent.Spec.Preset, image)
	default:
		image = mirrors.Preset(agent.Spec.Preset, image)
	}
	return image, serverVersion, err
}

// CarrierSpec is the spec that each target namespace gets, but for its revision. An empty image leaves the choice to the preset.
func CarrierSpec(agent *v1alpha1.JavaAgent, image string) v1alpha1.AgentCarrierSpec {
	spec := v1alpha1.AgentCarrierSpec{
		Preset:         agent.Spec.Preset,
		Agent:          agent.Spec.Agent,
		Server:         v1alpha1.CarrierServer{URL: agent.Spec.Server.URL, Credentials: agent.Spec.Server.CredentialsSecretRef.Name != ""},
		Rules:          agent.Spec.Rules,
		CarrierOptions: agent.Spec.Carrier,
	}
	spec.Agent.Image = image
	return spec
}

// ValidateAgent returns a reason.Problem for a JavaAgent that cannot work.
func ValidateAgent(agent *v1alpha1.JavaAgent) error {
	if _, err := NamespaceSelector(agent); err != nil {
		return err
	}
	for _, namespace := range agent.Spec.TargetNamespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return reason.InvalidSpec.With("targetNamespaces has %q, which is not the name of a namespace", namespace)
		}
	}
	if err := validateRollout(agent.Spec.Rollout); err != nil {
		return err
	}
	anyVersion := strings.ReplaceAll(agent.Spec.Agent.Image, "${server.version}", "1.0")
	carrier := &v1alpha1.AgentCarrier{ObjectMeta: agent.ObjectMeta, Spec: CarrierSpec(agent, anyVersion)}
	carrier.Spec.Revision.Name = "any"
	return ValidateCarrier(carrier)
}

func validateRollout(rollout *v1alpha1.Rollout) error {
	if rollout == nil {
		return nil
	}
	for i, step := range rollout.Steps {
		if n, err := intstr.GetScaledValueFromIntOrPercent(&step, 100, true); err != nil || n < 1 || (step.Type == intstr.String && n > 100) {
			return reason.InvalidSpec.With("rollout.steps[%d] is %.20q, and not a count from 1, or a percentage from 1%% to 100%%", i, step.String())
		}
	}
	if restart := rollout.Restart; !slices.Contains([]string{"", "Never", v1alpha1.RestartEvict}, restart) {
		return reason.InvalidSpec.With("rollout.restart is %.20q, and not Never or Evict", restart)
	}
	return nil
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
	if port := spec.Agent.Port; port < 0 || port > 65535 {
		return reason.InvalidSpec.With("agent.port %d is not a port from 1 to 65535", port)
	}
	if factor := spec.Agent.StartFactor; factor < 0 || factor > maxStartFactor {
		return reason.InvalidSpec.With("agent.startFactor %d is not a whole number from 1 to %d", factor, maxStartFactor)
	}
	if address, err := url.Parse(spec.Server.URL); spec.Server.URL != "" &&
		(err != nil || address.Host == "" || address.User != nil || (address.Scheme != "http" && address.Scheme != "https")) {
		return reason.InvalidSpec.With("server.url is not http://HOST or https://HOST, with no user or password")
	}
	if len(spec.ImagePullSecrets) > maxPullSecrets {
		return reason.InvalidSpec.With("imagePullSecrets names %d Secrets, and the limit is %d", len(spec.ImagePullSecrets), maxPullSecrets)
	}
	attacher := field.NewPath("attacher")
	mistakes := metavalidation.ValidateLabels(spec.Attacher.PodLabels, attacher.Child("podLabels"))
	mistakes = append(mistakes, metavalidation.ValidateLabels(spec.Attacher.NodeSelector, attacher.Child("nodeSelector"))...)
	mistakes = append(mistakes, apivalidation.ValidateAnnotations(spec.Attacher.PodAnnotations, attacher.Child("podAnnotations"))...)
	if len(mistakes) > 0 {
		return reason.InvalidSpec.With("%v", mistakes.ToAggregate())
	}
	if err := validateTree(spec); err != nil {
		return err
	}
	if err := cmp.Or(request.ValidateRules(spec.Rules), validateSettings(carrier)); err != nil || spec.Previous == nil {
		return err
	}
	return ValidateCarrier(&v1alpha1.AgentCarrier{ObjectMeta: carrier.ObjectMeta, Spec: spec.With(*spec.Previous)})
}
