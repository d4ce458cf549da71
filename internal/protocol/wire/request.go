// Package wire is the protocol between a caller and `remora-helper session`, over stdin and stdout.
//
// Each message is a line of JSON. The helper speaks first, so a caller that has just streamed the helper
// itself down the same pipe knows when it is listening:
//
//	helper: ready    caller: Request    helper: phase, ...    [helper: sendJAR    caller: the JAR's bytes]    helper: Result
//
// In a mode that Streams, the helper sends pieces of output before its Result, and the caller sends a byte each second to show
// that it is still there.
//
// The helper links this package, so it imports only the standard library and two small ones, for encryption and compression.
package wire

import (
	"slices"
	"time"

	"remora.dev/remora/internal/protocol/settings"
)

// The helper's commands that a caller starts.
const (
	// SessionCommand serves one Request.
	SessionCommand = "session"
	// IdleCommand keeps an ephemeral container open for sessions. Its optional argument is a Request.ContainerID.
	IdleCommand = "idle"
	// WaitCommand keeps one open that has no target, until its pod ends.
	WaitCommand = "wait"
)

// MaxMessageBytes bounds a Request, with its settings and secrets, and a Result.
const MaxMessageBytes = 8 << 20

// Mode is what a session does.
type Mode string

// The modes.
const (
	// Attach loads the agent unless the JVM has it. If the JVM got it live before, Attach acts as Refresh.
	Attach Mode = "attach"
	// Inspect reads the launcher's record. It writes nothing, and needs only Agent's name, main class and checks.
	Inspect Mode = "inspect"
	// Refresh replaces the secret files of an agent that was loaded live, as one set, and then inspects.
	// It leaves alone the files of an agent that was loaded at start, which are on a mounted volume.
	Refresh Mode = "refresh"
	// Look describes every JVM of the container. It writes nothing, sends no signal, and needs no Agent.
	Look Mode = "look"
	// Command runs a diagnostic command, and streams the JVM's answer. Of Agent it needs only the main class.
	Command Mode = "command"
	// Profile streams a flight recording. Of Agent it needs only the main class.
	Profile Mode = "profile"
	// HeapDump streams a dump of the heap's live objects. Of Agent it needs only the main class.
	HeapDump Mode = "heapdump"
	// Copy streams a regular file of the container's. For a directory it only sets Result.IsDirectory.
	Copy Mode = "copy"
	// Archive streams a directory as a tar archive.
	Archive Mode = "archive"
	// List describes the regular files below a directory, in Result.Files.
	List Mode = "list"
	// Delete removes a crash file, unless it has changed since a List.
	Delete Mode = "delete"
)

// Streams reports whether the mode has an output, and lasts only while its caller does.
func (m Mode) Streams() bool { return m.NeedsCleanUp() || m == Command || m.IsAboutFiles() }

// NeedsCleanUp reports whether the mode starts something in the JVM that has to be stopped if the caller goes away.
func (m Mode) NeedsCleanUp() bool { return m == Profile || m == HeapDump }

// IsAboutFiles reports whether the mode acts on Request.File, and so needs no JVM.
func (m Mode) IsAboutFiles() bool { return slices.Contains([]Mode{Copy, Archive, List, Delete}, m) }

// Request asks for one agent in one JVM.
type Request struct {
	Mode Mode `json:"mode"`
	// Agent is the agent. With no name, it is known by its digest: it counts as loaded under any name.
	Agent   settings.Agent   `json:"agent"`
	PodInfo settings.PodInfo `json:"late"`
	JAR     JAR              `json:"jar"`
	// Known is for Recognize, in a request for a JAR that the caller has not seen.
	Known map[string]settings.Agent `json:"known,omitempty"`
	// Secrets maps each file name of the secrets directory to its content.
	Secrets map[string][]byte `json:"secrets,omitempty"`
	// PID names the JVM. With 0 the helper finds it.
	PID int `json:"pid,omitempty"`
	// ContainerID is the runtime's ID of the target container, with or without its "containerd://".
	// Set it only when the helper runs in another container. Otherwise the helper searches its own.
	ContainerID string `json:"containerID,omitempty"`
	// Variables names those that a Look asks about.
	Variables []string `json:"variables,omitempty"`
	// Storage holds the limits that the file system does not show.
	Storage Storage `json:"mounts,omitempty"`
	// DryRun makes Attach stop after its checks, having written nothing and sent no signal.
	DryRun bool `json:"dryRun,omitempty"`
	// Again makes an Attach by digest call an agent that the JVM has had before.
	Again bool `json:"again,omitempty"`
	// Command is the line that Command runs, and File the path of a mode that IsAboutFiles.
	Command   string    `json:"command,omitempty"`
	File      string    `json:"file,omitempty"`
	Recording Recording `json:"recording,omitzero"`
	// Listed is what a List said of the file that a Delete removes.
	Listed File `json:"listed,omitzero"`
	// Force skips the checks of memory and storage before a Command or a HeapDump, and lets that pass SurvivablePause.
	Force bool `json:"force,omitempty"`
	// SurvivablePause is how long the JVM can be paused before a probe may kill it. With 0 there is no limit.
	SurvivablePause time.Duration `json:"survivablePause,omitempty"`
}

// Recognize gives the request the check of the agent that Known has under the JAR's Agent-Class, or else under "". It also gives
// that one's need of memory.
func (r *Request) Recognize(jar settings.JAR) {
	known, ok := r.Known[jar.AgentClass]
	if !ok {
		known, ok = r.Known[""]
	}
	if ok {
		r.Agent.CheckProperty, r.Agent.CheckThreads, r.Agent.Contact, r.Agent.UsesJMX = known.CheckProperty, known.CheckThreads, known.Contact, known.UsesJMX
		r.Agent.MemoryBytes, r.Agent.HeapBytes = known.MemoryBytes, known.HeapBytes
		r.Known = nil
	}
}

// JAR says where the agent comes from. If the agent is one file, that at Path is used if the JVM can read it
// and it has the digest Agent.SHA256. Otherwise the agent is streamed.
type JAR struct {
	// Path is a file as the JVM sees it.
	Path string `json:"path,omitempty"`
	// Size is the length of what the caller can stream. Streaming needs Agent.SHA256.
	Size int64 `json:"size,omitempty"`
	// Tree lists the files that the stream holds, one after another. Without it, the stream is the JAR alone.
	Tree settings.Tree `json:"tree,omitempty"`
	// Offer, if set, is tried before the stream. Its name changes with its encryption, so that an older helper ignores it.
	// A caller that offers has files that cannot change, and both ways authenticate their bytes, so the helper does not hash them.
	Offer *Offer `json:"sealedOffer,omitempty"`
}
