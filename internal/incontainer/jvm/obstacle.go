package jvm

import (
	"strings"

	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// NotAtStart says what in the JVM's runtime or options rules out -javaagent, or returns nil.
func (j JVM) NotAtStart() *reason.Problem {
	if j.NoInstrument {
		return reason.NoInstrumentModule.With("the Java runtime has no java.instrument module")
	}
	return jvmopts.NotAtStart(j.Options)
}

// Room has the container's memory, and the limits of the heap and the metaspace that follow from the JVM's options.
func (j JVM) Room() (room settings.Room) {
	if memory, limited := j.Memory(j.Root); limited && j.Root != "" {
		room.Container = settings.Usage(memory)
		if heap := j.ResidentHeap(); heap > 0 && !j.OpenJ9 {
			room.OutsideHeap = max(memory.Used-heap, 0)
		}
	}
	room.Heap.Limit, _ = jvmopts.MaxHeap(j.Options, room.Container.Limit)
	room.Metaspace.Limit = jvmopts.SizeOf(j.Options, "-XX:MaxMetaspaceSize=")
	return room
}

// Obstacle says what in the JVM's runtime or options rules out loading an agent live, or returns nil.
func (j JVM) Obstacle(minJava int) *reason.Problem {
	const noDynamic = "-XX:-EnableDynamicAgentLoading"
	closed := j.Closed()
	switch {
	case j.Major() != 0 && j.Major() < max(minJava, 8):
		return reason.JavaTooOld.With("the agent needs Java %d, and %v is %s", max(minJava, 8), j, j.Version)
	case j.NoInstrument:
		return reason.NoInstrumentModule.With("the runtime of %v has no java.instrument module", j)
	case !reason.AttachDisabled.Is(closed) && j.Major() != 8 && j.Last(noDynamic, "-XX:+EnableDynamicAgentLoading") == noDynamic:
		return reason.DynamicLoadingDisabled.With("%v runs with %s", j, noDynamic)
	default:
		return closed
	}
}

// Closed says why the JVM would answer no request at all, or returns nil.
func (j JVM) Closed() *reason.Problem {
	const (
		noAttach = "-XX:+DisableAttachMechanism"
		j9Attach = "com.ibm.tools.attach.enable"
	)
	switch {
	case !j.OpenJ9 && j.Last(noAttach, "-XX:-DisableAttachMechanism") == noAttach:
		return reason.AttachDisabled.With("%v runs with %s", j, noAttach)
	case j.OpenJ9 && strings.EqualFold(j.Property(j9Attach), "no"):
		return reason.AttachDisabled.With("%v runs with -D%s=no", j, j9Attach)
	case j.Stopped():
		return reason.JVMStopped.With("%v is stopped", j)
	default:
		return nil
	}
}
