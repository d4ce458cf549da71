package plan

import (
	"cmp"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/preset"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/request"
)

// Validate finds the mistakes in a carrier's spec that would refuse every pod.
func Validate(carrier *v1alpha1.AgentCarrier) error {
	resolved, err := preset.Resolve(&carrier.Spec, preset.Features{})
	if err != nil {
		return err
	}
	if problem := checkEnv(resolved); problem != nil {
		return problem
	}
	// A pod can bring the port, so any will do here.
	trial := *carrier
	trial.Status.Checked = &v1alpha1.CheckedCarrier{}
	f := facts{namespace: "any", workload: request.Source{Kind: "Any", Name: "any"}, container: "any", carrier: &trial, port: 1}
	if _, problem := f.settings(resolved, request.Request{Properties: carrier.Spec.Agent.TLSProperties}); problem != nil {
		return problem
	}
	return nil
}

// optionVariables would hide the app's own JVM options if an agent set them.
var optionVariables = []string{"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"}

// checkEnv refuses variables that would cost the app an option, or have the API server refuse the pod.
func checkEnv(resolved preset.Resolved) *reason.Problem {
	for _, variable := range resolved.Env {
		switch {
		case slices.Contains(optionVariables, variable.Name):
			return reason.InvalidSpec.With("agent.env sets %s, which would hide the app's own options; use agent.properties", variable.Name)
		case len(validation.IsEnvVarName(variable.Name)) > 0:
			return reason.InvalidSpec.With("agent.env has %q, which is not the name of a variable", variable.Name)
		case variable.ValueFrom != nil && (variable.Value != "" || !usableSource(variable.ValueFrom)):
			return reason.InvalidSpec.With("agent.env entry %s needs exactly one of value, secretKeyRef, configMapKeyRef "+
				"(each with a name and a key) and fieldRef (a field that the downward API gives to variables)", variable.Name)
		}
	}
	return nil
}

var downwardFields = regexp.MustCompile(`^(metadata\.(name|namespace|uid|(labels|annotations)\['[A-Za-z0-9]([\w./-]*[A-Za-z0-9])?'\])|` +
	`spec\.(nodeName|serviceAccountName)|status\.(hostIP|podIP)s?)$`)

func usableSource(source *corev1.EnvVarSource) bool {
	isKey := func(name, key string) bool {
		return len(validation.IsDNS1123Subdomain(name)) == 0 && len(validation.IsConfigMapKey(key)) == 0
	}
	switch *source {
	case corev1.EnvVarSource{}:
		return false
	case corev1.EnvVarSource{SecretKeyRef: source.SecretKeyRef}:
		return isKey(source.SecretKeyRef.Name, source.SecretKeyRef.Key)
	case corev1.EnvVarSource{ConfigMapKeyRef: source.ConfigMapKeyRef}:
		return isKey(source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Key)
	case corev1.EnvVarSource{FieldRef: source.FieldRef}:
		return downwardFields.MatchString(source.FieldRef.FieldPath) && cmp.Or(source.FieldRef.APIVersion, "v1") == "v1"
	}
	return false
}
