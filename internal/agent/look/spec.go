// Package look keeps what was seen in a workload's pods, and reads it back for the next pod. It also reads a pod's spec for
// the same signs.
package look

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
)

// Container returns the container or init container of that name, or an empty one.
func Container(pod *corev1.Pod, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &containers[i]
		}
	}
	return &corev1.Container{Name: name}
}

// Finite reports whether a container is meant to end.
func Finite(pod *corev1.Pod, name string) bool {
	if i := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		policy := pod.Spec.InitContainers[i].RestartPolicy
		return policy == nil || *policy != corev1.ContainerRestartPolicyAlways
	}
	return pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}

// RunsJava reports whether a container's command or arguments name Java or a JAR.
func RunsJava(container *corev1.Container) bool {
	return slices.ContainsFunc(jvmopts.Words(slices.Concat(container.Command, container.Args)...), func(word string) bool {
		return word == "java" || strings.HasSuffix(word, "/java") || strings.HasSuffix(word, ".jar")
	})
}

// MentionsJava reports whether a container's spec has any sign of Java: in its command, or in a variable of the app's own.
func MentionsJava(container *corev1.Container) bool {
	return RunsJava(container) || slices.ContainsFunc(container.Env, func(variable corev1.EnvVar) bool {
		fromFile := variable.ValueFrom != nil && variable.ValueFrom.FileKeyRef != nil
		isOurs := fromFile || variable.Value == settings.JavaOption(container.Name)
		return !isOurs && jvmopts.IsForJava(variable.Name, variable.Value)
	})
}

// Options lists what may be JVM options in a container's spec.
func Options(container *corev1.Container) []string {
	var texts []string
	for _, variable := range optionVariables(container) {
		texts = append(texts, variable.Value)
	}
	command := jvmopts.Words(slices.Concat(container.Command, container.Args)...)
	// What follows the JAR is the app's.
	if jar := slices.Index(command, "-jar"); jar >= 0 && jar+1 < len(command) && !strings.HasPrefix(command[jar+1], "-") {
		command = command[:jar]
	}
	return append(jvmopts.Words(texts...), command...)
}

func optionVariables(container *corev1.Container) (variables []corev1.EnvVar) {
	for _, variable := range container.Env {
		if jvmopts.HoldsOptions(variable.Name) {
			variables = append(variables, variable)
		}
	}
	return variables
}

const inputsLength = 12

// AllInputs is the value of AnnotationInputs for a pod. One that has the annotation keeps it, since its spec has changed since.
func AllInputs(pod *corev1.Pod) string {
	if stored := pod.Annotations[v1alpha1.AnnotationInputs]; stored != "" {
		return stored
	}
	var entries []string
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		entries = append(entries, container.Name+"="+inputsOf(&container))
	}
	return strings.Join(entries, ",")
}

// Inputs is the ContainerReport.Inputs of one of a pod's containers.
func Inputs(pod *corev1.Pod, name string) string {
	if inputs := digestIn(pod.Annotations[v1alpha1.AnnotationInputs], name); inputs != "" {
		return inputs
	}
	return inputsOf(Container(pod, name))
}

// inputsOf leaves out the variables that hold no options, which other webhooks add to.
func inputsOf(c *corev1.Container) string {
	text, _ := json.Marshal([]any{c.Image, c.Command, c.Args, c.EnvFrom, optionVariables(c)}) //nolint:errchkjson // A pod's spec always encodes.
	return names.LongHash(string(text))[:inputsLength]
}

// StorageLimit is the ephemeral-storage limit for which the kubelet evicts a pod, or 0. Sidecars count with the containers, and
// another init container sets the limit only if its own is higher.
func StorageLimit(pod *corev1.Pod) int64 {
	var sum, highest int64
	for i := range pod.Spec.Containers {
		sum += pod.Spec.Containers[i].Resources.Limits.StorageEphemeral().Value()
	}
	for _, container := range pod.Spec.InitContainers {
		limit := container.Resources.Limits.StorageEphemeral().Value()
		if Finite(pod, container.Name) {
			highest = max(highest, limit)
		} else {
			sum += limit
		}
	}
	return max(sum, highest)
}
