package patch

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/reason"
)

// Every JVM reads both variables, in this order.
const (
	toolOptions = "JAVA_TOOL_OPTIONS"
	javaOptions = "_JAVA_OPTIONS"
)

// JDK 8 drops the whole of either variable at this many bytes, and ignores options past this many.
const (
	jdk8Bytes   = 1024
	jdk8Options = 64
)

// optionsEdit gives a container one more JVM option.
type optionsEdit struct {
	// entry is the index of the variable that is extended, or -1 to append a variable.
	entry    int
	variable corev1.EnvVar
}

// editOptions picks the variable for option so that none of the app's own options is lost.
func editOptions(container *corev1.Container, named, option string) (optionsEdit, *reason.Problem) {
	if named != "" {
		return editNamed(container, named, option)
	}
	// Where the spec has no literal, a new entry would hide one from envFrom or the image.
	if edit, ok := extend(container, toolOptions, option); ok && fitsJDK8(edit.variable.Value) {
		return edit, nil
	}
	if lastEntry(container, javaOptions) < 0 {
		return optionsEdit{entry: -1, variable: corev1.EnvVar{Name: javaOptions, Value: option}}, nil
	}
	if edit, ok := extend(container, javaOptions, option); ok && fitsJDK8(edit.variable.Value) {
		return edit, nil
	}
	return optionsEdit{}, reason.OptionsUnsafe.With(
		"in container %s, neither %s nor %s is a literal that stays within JDK 8's limits of %d bytes and %d options",
		container.Name, toolOptions, javaOptions, jdk8Bytes-1, jdk8Options)
}

func editNamed(container *corev1.Container, name, option string) (optionsEdit, *reason.Problem) {
	if edit, ok := extend(container, name, option); ok {
		if (name == toolOptions || name == javaOptions) && !withinLimits(edit.variable.Value) {
			return optionsEdit{}, reason.OptionsUnsafe.With("in container %s, %s would pass JDK 8's limits of %d bytes and %d options",
				container.Name, name, jdk8Bytes-1, jdk8Options)
		}
		return edit, nil
	}
	entry := lastEntry(container, name)
	if entry < 0 {
		return optionsEdit{entry: -1, variable: corev1.EnvVar{Name: name, Value: option}}, nil
	}
	if mayBeAbsent(container.Env[entry].ValueFrom) {
		return optionsEdit{}, reason.OptionsUnsafe.With(
			"in container %s, %s has an optional source, so a reference to it may stay unresolved", container.Name, name)
	}
	// A later entry of the same name wins, and can refer to the earlier one.
	return optionsEdit{entry: -1, variable: corev1.EnvVar{Name: name, Value: "$(" + name + ") " + option}}, nil
}

// lastEntry finds the entry that counts when a name is repeated.
func lastEntry(container *corev1.Container, name string) int {
	for i, variable := range slices.Backward(container.Env) {
		if variable.Name == name {
			return i
		}
	}
	return -1
}

func extend(container *corev1.Container, name, option string) (optionsEdit, bool) {
	entry := lastEntry(container, name)
	if entry < 0 || container.Env[entry].ValueFrom != nil {
		return optionsEdit{}, false
	}
	value := container.Env[entry].Value
	if value != "" {
		value += " "
	}
	return optionsEdit{entry: entry, variable: corev1.EnvVar{Name: name, Value: value + option}}, true
}

// fitsJDK8 is false for a value with a reference, whose final length is unknown.
func fitsJDK8(value string) bool { return !strings.Contains(value, "$(") && withinLimits(value) }

// withinLimits counts a quoted option with spaces as several, which errs on the safe side.
func withinLimits(value string) bool {
	return len(value) < jdk8Bytes && len(strings.Fields(value)) <= jdk8Options
}

func mayBeAbsent(source *corev1.EnvVarSource) bool {
	var optional *bool
	switch {
	case source.ConfigMapKeyRef != nil:
		optional = source.ConfigMapKeyRef.Optional
	case source.SecretKeyRef != nil:
		optional = source.SecretKeyRef.Optional
	case source.FileKeyRef != nil:
		optional = source.FileKeyRef.Optional
	case source.FieldRef == nil && source.ResourceFieldRef == nil:
		// A source that is newer than this client.
		return true
	}
	return optional != nil && *optional
}
