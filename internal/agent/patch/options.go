package patch

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/reason"
)

const (
	toolOptions = jvmopts.ToolOptions
	javaOptions = jvmopts.JavaOptions
)

// optionsEdit gives a container one more JVM option.
type optionsEdit struct {
	// entry is the index of the variable that is extended, or -1 to append a variable.
	entry    int
	variable corev1.EnvVar
}

// editOptions picks the variable for option so that none of the app's own options is lost.
func editOptions(container *corev1.Container, known look.Known, named, option string) (optionsEdit, *reason.Problem) {
	if named != "" {
		return editNamed(container, known, named, option)
	}
	// Where the spec has no literal, a new entry would hide one from envFrom or the image. Few of those set _JAVA_OPTIONS.
	if edit, ok := extend(container, toolOptions, option); ok && fitsJDK8(edit.variable.Value) {
		return edit, nil
	}
	if lastEntry(container, javaOptions) < 0 && !known.Has(javaOptions) {
		return newEntry(javaOptions, option), nil
	}
	if edit, ok := extend(container, javaOptions, option); ok && fitsJDK8(edit.variable.Value) {
		return edit, nil
	}
	if lastEntry(container, toolOptions) < 0 && known.Misses(toolOptions) {
		return newEntry(toolOptions, option), nil
	}
	if edit, ok := refer(container, javaOptions, option); ok {
		return edit, nil
	}
	// An earlier image had _JAVA_OPTIONS. This one is inspected before it counts as free of the other variable.
	if lastEntry(container, toolOptions) < 0 && known.Has(javaOptions) && !known.Has(toolOptions) {
		return newEntry(toolOptions, option), nil
	}
	return optionsEdit{}, reason.OptionsUnsafe.With(
		"in container %s, neither %s nor %s is known to be unset, or can be extended within JDK 8's limits of %d bytes and %d options",
		container.Name, toolOptions, javaOptions, jvmopts.JDK8Bytes-1, jvmopts.JDK8Options)
}

func editNamed(container *corev1.Container, known look.Known, name, option string) (optionsEdit, *reason.Problem) {
	if edit, ok := extend(container, name, option); ok {
		if (name == toolOptions || name == javaOptions) && !jvmopts.FitsJDK8(edit.variable.Value) {
			return optionsEdit{}, reason.OptionsUnsafe.With("in container %s, %s would pass JDK 8's limits of %d bytes and %d options",
				container.Name, name, jvmopts.JDK8Bytes-1, jvmopts.JDK8Options)
		}
		return edit, nil
	}
	switch edit, ok := refer(container, name, option); {
	case ok:
		return edit, nil
	case lastEntry(container, name) >= 0:
		return optionsEdit{}, reason.OptionsUnsafe.With(
			"in container %s, %s has an optional source, so a reference to it may stay unresolved", container.Name, name)
	case known.Has(name):
		return optionsEdit{}, reason.OptionsUnsafe.With("container %s has %s from its image or envFrom, which a new entry would replace", container.Name, name)
	}
	return newEntry(name, option), nil
}

func newEntry(name, value string) optionsEdit {
	return optionsEdit{entry: -1, variable: corev1.EnvVar{Name: name, Value: value}}
}

// refer extends a variable whose source is always there. A later entry of the same name wins, and can refer to the earlier one.
func refer(container *corev1.Container, name, option string) (optionsEdit, bool) {
	entry := lastEntry(container, name)
	if entry < 0 || container.Env[entry].ValueFrom == nil || mayBeAbsent(container.Env[entry].ValueFrom) {
		return optionsEdit{}, false
	}
	return newEntry(name, reference(name)+option), true
}

func reference(name string) string { return "$(" + name + ") " }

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
func fitsJDK8(value string) bool { return !strings.Contains(value, "$(") && jvmopts.FitsJDK8(value) }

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
