package wire

import "remora.dev/remora/internal/reason"

// Outcome is how a session ended.
type Outcome string

// The outcomes. From Retry on, a Result has a Problem.
const (
	// Loaded means that this session loaded the agent.
	Loaded Outcome = "Loaded"
	// AlreadyLoaded means that the JVM had the agent. Result.Way says how it got it.
	AlreadyLoaded Outcome = "AlreadyLoaded"
	// WouldLoad is a dry run that found no obstacle.
	WouldLoad Outcome = "WouldLoad"
	// NotLoaded is Inspect or Refresh finding a JVM without the agent; Attach may still load it.
	// If the launcher passed the agent over at start, Problem says why.
	NotLoaded Outcome = "NotLoaded"
	// Looked is the end of a Look, and comes with Result.Seen.
	Looked Outcome = "Looked"
	// Streamed is the end of a mode that Streams, with all of its output sent.
	Streamed Outcome = "Streamed"
	// Retry means not yet: the JVM is starting or stopped, the agent is still loading, or room is short.
	Retry Outcome = "Retry"
	// Refused means that the agent did not run, and will not until something is changed.
	Refused Outcome = "Refused"
	// Failed means that the agent ran, and threw, asked to exit or hangs. It is never loaded into this JVM again.
	Failed Outcome = "Failed"
	// Died means that the JVM ended while the agent was loading. When the JVM is its container's main
	// process the helper dies with it, and the caller sees a broken session after PhaseLoad instead.
	Died Outcome = "Died"
)

// Way is how a JVM got an agent.
type Way string

// The ways. The helper knows only Startup and Live. A pod's status has Exec or Ephemeral in place of Live.
const (
	Startup   Way = "startup"
	Live      Way = "live"
	Exec      Way = "exec"
	Ephemeral Way = "ephemeral"
)

// Check is the result of an agent's check. It is empty if there is none.
type Check string

// The states of a Check.
const (
	CheckPassed Check = "Passed"
	// CheckFailed comes with a Problem. A slow agent may pass a later Inspect.
	CheckFailed Check = "Failed"
	// CheckUnreached comes with a Problem. The agent runs, and has not reached its server.
	CheckUnreached Check = "Unreached"
)

// Result is the helper's answer.
type Result struct {
	Outcome Outcome         `json:"outcome"`
	Problem *reason.Problem `json:"problem,omitempty"`
	// JVM is set once a JVM was picked, also when its user differs from the helper's.
	JVM  *JVM  `json:"jvm,omitempty"`
	Way  Way   `json:"way,omitempty"`
	Seen *Seen `json:"seen,omitempty"`
	// SHA256 is the digest of the JAR that the JVM loaded, which may be older than the one asked for.
	SHA256 string `json:"sha256,omitempty"`
	Check  Check  `json:"check,omitempty"`
	// Earlier says that the result is that of an earlier load, which Request.Again would repeat.
	Earlier bool `json:"earlier,omitempty"`
	// Warnings say what the output of a mode that Streams leaves out.
	Warnings []string `json:"warnings,omitempty"`
	// VirtualThreads says that the JVM has run virtual threads. It is set for an output that would not show them.
	VirtualThreads bool `json:"virtualThreads,omitempty"`
	// CPU comes with a Profile that Flight Recorder made.
	CPU *CPUUse `json:"cpu,omitempty"`
	// IsDirectory is the answer of a Copy, and Files that of a List.
	IsDirectory bool   `json:"isDirectory,omitempty"`
	Files       []File `json:"files,omitempty"`
	// Direct is set if the JAR came from the Offer alone.
	Direct bool `json:"direct,omitempty"`
	// LoadedCerts and CurrentCerts map each *.crt of the secrets directory to its PEM text,
	// as it was when the agent loaded and as it is now.
	LoadedCerts  map[string]string `json:"loadedCerts,omitempty"`
	CurrentCerts map[string]string `json:"currentCerts,omitempty"`
}

// HasAgent reports whether the agent is in the JVM.
func (r Result) HasAgent() bool { return r.Outcome == Loaded || r.Outcome == AlreadyLoaded }

// JVM describes the process that a session picked.
type JVM struct {
	// PID is the process's ID as the helper sees it.
	PID int `json:"pid"`
	// Version is like "17.0.15" or "1.8.0_412", and empty if unknown.
	Version string `json:"version,omitempty"`
	// UID and GID are the effective ones.
	UID int `json:"uid"`
	GID int `json:"gid"`
	// Main is the main class or JAR.
	Main string `json:"main,omitempty"`
}

// Phase is a step of a session, for progress bars and spans.
type Phase string

// The phases, in order. A session reports only those that it reaches.
const (
	PhaseFind Phase = "find"
	PhaseCopy Phase = "copy"
	// PhaseLoad is reported before the JVM gets any signal or request.
	PhaseLoad Phase = "load"
	// PhaseRecord is reported before a recording is started, and PhaseDump before a heap dump is.
	PhaseRecord Phase = "record"
	PhaseDump   Phase = "dump"
	// PhaseFetch is reported before the first output of a recording, a dump or a file.
	PhaseFetch Phase = "fetch"
)
