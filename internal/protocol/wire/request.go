// Package wire is the protocol between a caller and `remora-helper session`, over stdin and stdout.
//
// Each message is a line of JSON. The helper speaks first, so a caller that has just streamed the helper
// itself down the same pipe knows when it is listening:
//
//	helper: ready    caller: Request    helper: phase, ...    [helper: sendJAR    caller: the JAR's bytes]    helper: Result
//
// The helper links this package, so it imports only the standard library.
package wire

import (
	"crypto/aes"
	"crypto/cipher"

	"remora.dev/remora/internal/protocol/settings"
)

// The helper's commands that a caller starts.
const (
	// SessionCommand serves one Request.
	SessionCommand = "session"
	// IdleCommand keeps an ephemeral container open for sessions. Its optional argument is a Request.ContainerID.
	IdleCommand = "idle"
)

// The limits of a session.
const (
	// MaxJARBytes is the size of the largest agent.
	MaxJARBytes = 512 << 20
	// MaxMessageBytes bounds a Request, with its settings and secrets, and a Result.
	MaxMessageBytes = 8 << 20
)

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
)

// Request asks for one agent in one JVM.
type Request struct {
	Mode Mode `json:"mode"`
	// Agent is the agent. With no name, it is known by its digest: it counts as loaded under any name.
	Agent   settings.Agent   `json:"agent"`
	PodInfo settings.PodInfo `json:"late"`
	JAR     JAR              `json:"jar"`
	// Secrets maps each file name of the secrets directory to its content.
	Secrets map[string][]byte `json:"secrets,omitempty"`
	// PID names the JVM. With 0 the helper finds it.
	PID int `json:"pid,omitempty"`
	// ContainerID is the runtime's ID of the target container, with or without its "containerd://".
	// Set it only when the helper runs in another container. Otherwise the helper searches its own.
	ContainerID string `json:"containerID,omitempty"`
	// DryRun makes Attach stop after its checks, having written nothing and sent no signal.
	DryRun bool `json:"dryRun,omitempty"`
}

// JAR says where the agent comes from. With both fields set, the file at Path is used if the JVM can read it
// and it has the digest Agent.SHA256; otherwise the JAR is streamed.
type JAR struct {
	// Path is a file as the JVM sees it.
	Path string `json:"path,omitempty"`
	// Size is the length of the JAR that the caller can stream. Streaming needs Agent.SHA256.
	Size int64 `json:"size,omitempty"`
	// Offer, if set, is tried before the stream. A helper from before encryption knows it by another name, and so ignores it.
	Offer *Offer `json:"encryptedOffer,omitempty"`
}

// Offer is where the helper can get the JAR by one HTTP request, which spares the API server and the kubelet its bytes.
type Offer struct {
	// IP has 4 or 16 bytes.
	IP   []byte `json:"ip"`
	Port int    `json:"port"`
	Path string `json:"path"`
	// Key encrypts this one answer, and travels only over the exec stream.
	Key []byte `json:"key"`
}

// KeyBytes is the length of an Offer's Key.
const KeyBytes = 32

// Cipher is AES-256 in counter mode. A key is used once, so the counter starts at zero. The digest that came with the key
// authenticates the JAR before it is loaded, and a stream cipher lets exec take over at any byte.
func (o Offer) Cipher() (cipher.Stream, error) {
	block, err := aes.NewCipher(o.Key)
	if err != nil {
		return nil, err
	}
	return cipher.NewCTR(block, make([]byte, aes.BlockSize)), nil
}
