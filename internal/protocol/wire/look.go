package wire

import (
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Seen is what a Look found in a container. It names options, and holds no value of one or of a variable.
type Seen struct {
	// JVMs leaves out the JDK's tools.
	JVMs []SeenJVM `json:"jvms,omitempty"`
	// Variables answers Request.Variables.
	Variables settings.Variables `json:"variables,omitzero"`
}

// SeenJVM is one JVM of a Seen.
type SeenJVM struct {
	JVM
	// Server is false for a probe, and for a launcher that waits for its child.
	Server bool `json:"server,omitempty"`
	// Embedded says that another program than java started it.
	Embedded bool `json:"embedded,omitempty"`
	// Room has the container's use, and the limits that follow from the JVM's options.
	Room settings.Room `json:"room,omitzero"`
	// Agents are those of its own options.
	Agents []SeenAgent `json:"agents,omitempty"`
	// Ours are the agents that Remora has started in it.
	Ours []OurAgent `json:"ours,omitempty"`
	// NotAtStart and NotLive say what stands in the way of any agent.
	NotAtStart *reason.Problem `json:"notAtStart,omitempty"`
	NotLive    *reason.Problem `json:"notLive,omitempty"`
}

// SeenAgent is the file name and the Premain-Class of a -javaagent.
type SeenAgent struct {
	JAR   string `json:"jar"`
	Class string `json:"class,omitempty"`
}

// OurAgent is an agent that the launcher has started, with the memory outside the heap that was allowed for it.
// Both are empty if the launcher did not record them.
type OurAgent struct {
	Name        string `json:"name,omitempty"`
	MemoryBytes int64  `json:"memoryBytes,omitempty"`
}
