package jvm

import (
	"strings"

	"remora.dev/remora/internal/reason"
)

// Obstacle says what in the JVM's runtime or options rules out loading an agent live, or returns nil.
func (j JVM) Obstacle(minJava int) *reason.Problem {
	const (
		noAttach  = "-XX:+DisableAttachMechanism"
		noDynamic = "-XX:-EnableDynamicAgentLoading"
		j9Attach  = "com.ibm.tools.attach.enable"
	)
	switch {
	case j.Major() != 0 && j.Major() < max(minJava, 8):
		return reason.JavaTooOld.With("the agent needs Java %d, and %v is %s", max(minJava, 8), j, j.Version)
	case j.NoInstrument:
		return reason.NoInstrumentModule.With("the runtime of %v has no java.instrument module", j)
	case !j.OpenJ9 && j.Last(noAttach, "-XX:-DisableAttachMechanism") == noAttach:
		return reason.AttachDisabled.With("%v runs with %s", j, noAttach)
	case j.OpenJ9 && strings.EqualFold(j.Property(j9Attach), "no"):
		return reason.AttachDisabled.With("%v runs with -D%s=no", j, j9Attach)
	case j.Major() != 8 && j.Last(noDynamic, "-XX:+EnableDynamicAgentLoading") == noDynamic:
		return reason.DynamicLoadingDisabled.With("%v runs with %s", j, noDynamic)
	case j.Stopped():
		return reason.JVMStopped.With("%v is stopped", j)
	default:
		return nil
	}
}
