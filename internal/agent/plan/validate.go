package plan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// validateSettings finds the mistakes in a carrier's spec that would refuse every pod.
func validateSettings(carrier *v1alpha1.AgentCarrier) error {
	resolved, err := preset.Resolve(&carrier.Spec, preset.Features{})
	if err != nil {
		return err
	}
	if problem := checkEnv(resolved); problem != nil {
		return problem
	}
	f := anyPod(carrier)
	maps.Copy(resolved.Properties, carrier.Spec.Agent.TLSProperties)
	if _, problem := f.settings(resolved, request.Request{}); problem != nil {
		return problem
	}
	for _, rule := range carrier.Spec.Rules {
		if _, problem := f.settings(resolved, request.Request{Properties: rule.Properties}); problem != nil {
			return reason.InvalidSpec.With("under rule %s, %s", rule.Name, problem.Detail)
		}
	}
	return nil
}

// anyPod stands for the pods to come. One can bring the port, so any will do.
func anyPod(carrier *v1alpha1.AgentCarrier) facts {
	scratch := *carrier
	scratch.Status.Checked = &v1alpha1.CheckedCarrier{}
	return facts{namespace: "any", workload: request.Source{Kind: "Any", Name: "any"}, container: "any", carrier: &scratch, port: 1}
}

// optionVariables would hide the app's own JVM options if an agent set them.
var optionVariables = []string{"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS"}

// Linux starts no program with a variable of 128 KiB, and all of them count toward its limit on arguments.
const (
	maxEnv      = 256
	maxEnvBytes = 64 << 10
)

// checkEnv refuses variables that would cost the app an option, have the API server refuse the pod, or keep its
// container from starting.
func checkEnv(resolved preset.Resolved) *reason.Problem {
	size := 0
	for _, variable := range resolved.Env {
		switch size += len(variable.Name) + len(variable.Value); {
		case len(resolved.Env) > maxEnv || size > maxEnvBytes:
			return reason.InvalidSpec.With("agent.env is over the limit of %d variables or %d KiB", maxEnv, maxEnvBytes>>10)
		case strings.Contains(variable.Value, "\x00"):
			return reason.InvalidSpec.With("agent.env entry %s holds a NUL", variable.Name)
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

var downwardFields = regexp.MustCompile(`^(?:metadata\.(?:name|namespace|uid|(labels|annotations)\['(.*)'\])|` +
	`spec\.(?:nodeName|serviceAccountName)|status\.(?:hostIP|podIP)s?)$`)

func isDownwardField(path string) bool {
	switch match := downwardFields.FindStringSubmatch(path); {
	case match == nil:
		return false
	case match[1] == "labels":
		return len(validation.IsQualifiedName(match[2])) == 0
	case match[1] == "annotations":
		return len(validation.IsQualifiedName(strings.ToLower(match[2]))) == 0
	}
	return true
}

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
		return isDownwardField(source.FieldRef.FieldPath) && cmp.Or(source.FieldRef.APIVersion, "v1") == "v1"
	}
	return false
}
