package settings

import (
	"slices"
	"strings"

	"remora.dev/remora/internal/reason"
)

// Findings is the JSON that `remora-helper look` leaves as its termination message, of the image that it ran in.
type Findings struct {
	Variables
	// NotAtStart says why a JVM would not start with -javaagent.
	NotAtStart *reason.Problem `json:"notAtStart,omitempty"`
	// Hidden names the variables that the app has, and that the pod's spec now replaces.
	Hidden []string `json:"hidden,omitempty"`
	// NoOption says that -javaagent was left out of the VariableFile, so the app starts without an agent.
	NoOption bool `json:"noOption,omitempty"`
}

// Harmful reports whether the app should not start as it was injected.
func (f Findings) Harmful() bool { return len(f.Hidden) > 0 || (f.NotAtStart != nil && !f.NoOption) }

// Variables sorts the names that were asked about by whether a container has them.
type Variables struct {
	Sets  []string `json:"sets,omitempty"`
	Lacks []string `json:"lacks,omitempty"`
}

// VariablesIn looks for names among NAME=VALUE entries.
func VariablesIn(environ, names []string) (v Variables) {
	for _, name := range names {
		if slices.ContainsFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			v.Sets = append(v.Sets, name)
		} else {
			v.Lacks = append(v.Lacks, name)
		}
	}
	return v
}

// EnvVariableFile holds a VariableFile, for `remora-helper look`.
const EnvVariableFile = "REMORA_VARIABLE_FILE"

// VariableFile describes the file from which the kubelet reads Remora's variables for one container, by fileKeyRef.
// It gets only those that the app lacks. A variable that is not in the file keeps the value of the image or of envFrom.
type VariableFile struct {
	// Container names the app's container.
	Container string `json:"container"`
	// Unquoted is for a kubelet that would take quotes as part of the value, as in Kubernetes 1.34.
	Unquoted bool `json:"unquoted,omitempty"`
	// OptionIn lists variables. The first that the app lacks gets the container's JavaOption.
	OptionIn []string `json:"optionIn,omitempty"`
	// Values holds the agents' variables. Each passes FitsFile.
	Values map[string]string `json:"values,omitempty"`
}

// VariableFileName is the name of a container's VariableFile in HomesDir. No container's own name has a dot.
func VariableFileName(container string) string { return container + ".env" }

// FitsFile reports whether every kubelet reads a variable back from a file as it was written. None of them knows an escape,
// and none expands a $(REFERENCE) there.
func FitsFile(name, value string) bool {
	const maxName, maxValue = 128, 16 << 10
	if len(name) > maxName || len(value) > maxValue {
		return false
	}
	return value != "" && value == strings.TrimSpace(value) && !strings.ContainsAny(value, "'\\#$\r\n")
}

// Line is one variable as the kubelet reads it.
func (f VariableFile) Line(name, value string) string {
	if f.Unquoted {
		return name + "=" + value + "\n"
	}
	return name + "='" + value + "'\n"
}

// The image check finds out whether variables can come from a file. `remora-helper install` writes EnvFileCheck to FileCheckName,
// with FileCheckValue in quotes, and `remora-helper check` reports what the kubelet has made of it.
const (
	EnvFileCheck   = "REMORA_FILE_CHECK"
	FileCheckName  = "check.env"
	FileCheckValue = "yes"
)
