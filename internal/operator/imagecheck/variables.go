package imagecheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
)

// The check's pod also tries to take a variable from a file. Neither the API server's feature gate nor the kubelet's can be read.

var fileCheckVariable = patch.FromFile(settings.EnvFileCheck, patch.VolumeName, settings.FileCheckName)

// dropFileCheck is for a pod that was refused, as it is by an API server that has no fileKeyRef. It reports whether it changed the pod.
func dropFileCheck(pod *corev1.Pod) bool {
	container := &pod.Spec.Containers[0]
	before := len(container.Env)
	container.Env = slices.DeleteFunc(container.Env, func(variable corev1.EnvVar) bool { return variable.Name == settings.EnvFileCheck })
	return len(container.Env) < before
}

// fileCheckResult reads the value that the check's container got. A kubelet whose gate is off gives an empty one.
func fileCheckResult(value, node string) *v1alpha1.VariableFileCheck {
	switch value {
	case settings.FileCheckValue:
		return &v1alpha1.VariableFileCheck{Node: node}
	case "'" + settings.FileCheckValue + "'":
		return &v1alpha1.VariableFileCheck{Node: node, Unquoted: true}
	}
	return nil
}
