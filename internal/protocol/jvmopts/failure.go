package jvmopts

import (
	"slices"
	"strings"
)

// Cause is what the log of a JVM that failed to start says of -javaagent.
type Cause int

// The causes.
const (
	// NoJVMError means that the log has no error of a JVM's start.
	NoJVMError Cause = iota
	// JavaAgentOption means that the JVM would not start with any -javaagent.
	JavaAgentOption
	// OwnOption means that the JVM refused something else, such as a mistyped flag of the app's.
	OwnOption
)

// javaAgentErrors are parts of what HotSpot prints when it cannot take an agent at all.
var javaAgentErrors = []string{
	"Could not find agent library instrument",
	"AllowArchivingWithJavaAgent",
	"system class loader does not define the appendToClassPathForInstrumentation",
	"jdk.module.addmods: java.instrument specified during runtime",
}

// startErrors are parts of what the java command prints when it gives up before the app's main method.
var startErrors = []string{
	"Error occurred during initialization of", "Could not create the Java Virtual Machine", "Unrecognized VM option", "Unrecognized option",
	"Could not find or load main class", "Unable to access jarfile", "Invalid or corrupt jarfile", "processing of -javaagent failed",
}

// CauseIn reads the log of a container that failed. launcher is the path of the JAR in Remora's own option.
func CauseIn(log, launcher string) Cause {
	cause := NoJVMError
	for line := range strings.Lines(log) {
		has := func(part string) bool { return strings.Contains(line, part) }
		// The JVM and start scripts also repeat the option in lines that are no errors.
		namesLauncher := has(launcher) && (strings.HasPrefix(line, "Error") || strings.HasPrefix(line, "Unable to"))
		switch {
		case namesLauncher, slices.ContainsFunc(javaAgentErrors, has):
			return JavaAgentOption
		case slices.ContainsFunc(startErrors, has):
			cause = OwnOption
		}
	}
	return cause
}
