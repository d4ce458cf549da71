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
	// Room has the container's use, and the limits that the JVM's options state.
	Room settings.Room `json:"room,omitzero"`
	// Agents are those of its own options.
	Agents []SeenAgent `json:"agents,omitempty"`
	// HasOurs says that Remora has started an agent in it.
	HasOurs bool `json:"hasOurs,omitempty"`
	// NotAtStart and NotLive say what stands in the way of any agent.
	NotAtStart *reason.Problem `json:"notAtStart,omitempty"`
	NotLive    *reason.Problem `json:"notLive,omitempty"`
}

// SeenAgent is the file name and the Premain-Class of a -javaagent.
type SeenAgent struct {
	JAR   string `json:"jar"`
	Class string `json:"class,omitempty"`
}
