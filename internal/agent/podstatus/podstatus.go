// Package podstatus reads and writes a pod's status.remora.dev/AGENT annotations.
package podstatus

import (
	"encoding/json"
	"strings"
	"time"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/wire"
)

// State is where a pod stands with one agent.
type State string

// The states of a pod.
const (
	// Injected means that the webhook added the agent, and no one has looked at the JVM yet.
	Injected State = "Injected"
	// Mounted means that the pod has the agent's files, as asked.
	Mounted State = "Mounted"
	// Waiting means that an attach will be tried, or tried again.
	Waiting State = "Waiting"
	// Loaded means that the agent is in the JVM.
	Loaded State = "Loaded"
	// Retained means that the pod no longer asks for the agent, which its JVM cannot unload.
	Retained State = "Retained"
	// NeedsRestart means that only a new pod can get the agent.
	NeedsRestart State = "NeedsRestart"
	// Failed means that the agent cannot be loaded, or failed.
	Failed State = "Failed"
	// Skipped means that a namespace asked for the agent, and this pod has no JVM.
	Skipped State = "Skipped"
)

// Status is a pod's state for one agent. With several containers it is that of the worst.
type Status struct {
	State State    `json:"state"`
	Way   wire.Way `json:"way,omitempty"`
	// Image and SHA256 name the carrier and the JAR that the pod got.
	Image  string `json:"image,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	Got
	// Verified says that the agent has passed its check in every JVM.
	Verified bool `json:"verified,omitempty"`
	// Reason is a code of package reason. Message has the cause and the fix.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// TraceID and SpanID name the span that last acted on the pod.
	TraceID string `json:"traceID,omitempty"`
	SpanID  string `json:"spanID,omitempty"`
	// TLS is set in a pod that was given a certificate.
	TLS *TLS `json:"tls,omitempty"`

	// AtStart remembers that the webhook added the agent, whatever State and Way have become since.
	AtStart bool `json:"atStart,omitempty"`
	// Only names the containers that it added the agent to, if it gave other agents to others.
	Only []string `json:"only,omitempty"`
	// Start is what the webhook added, once a JVM has been given something else live.
	Start *Start `json:"start,omitempty"`
	// Finished says that the pod has ended for good, which the operator cannot tell from its metadata.
	Finished bool `json:"finished,omitempty"`
	// Evict asks the operator to replace a pod that cannot run as it was injected.
	Evict bool `json:"evict,omitempty"`
	// CausedHalt says that this pod has stuck and so caused a halt. It causes no second one after a resume.
	CausedHalt bool `json:"blamed,omitempty"`
	// EarlyExits counts the consecutive runs that exited soon after a live attach.
	EarlyExits int `json:"strikes,omitempty"`
	// Containers holds the attacher's record of each target container, by name.
	Containers map[string]Container `json:"containers,omitempty"`
}

// Start is what a pod's containers start with.
type Start struct {
	Image  string `json:"image,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	Got
}

// Started returns what the webhook added to a pod.
func (s Status) Started() Start {
	if s.Start != nil {
		return *s.Start
	}
	return Start{Image: s.Image, SHA256: s.SHA256, Got: s.Got}
}

// Got says what a JVM was given beside its JAR.
type Got struct {
	Revision string `json:"revision,omitempty"`
	// Settings is a digest of its files and settings, and Credentials the version of its credentials.
	Settings    string `json:"settings,omitempty"`
	Credentials string `json:"credentials,omitempty"`
}

// Container is the attacher's record of one run of a container. A restarted container has a new ID and so no record.
type Container struct {
	// ID is the start of the runtime's container ID.
	ID      string   `json:"id,omitempty"`
	State   State    `json:"state"`
	Way     wire.Way `json:"way,omitempty"`
	SHA256  string   `json:"sha256,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Message string   `json:"message,omitempty"`
	Got
	Verified bool `json:"verified,omitempty"`
	// Ran says that the agent was started in this JVM, so it is never loaded again.
	Ran bool `json:"ran,omitempty"`
	// StartedWithoutAgent says that the JVM started without the agent that the webhook added.
	StartedWithoutAgent bool `json:"passed,omitempty"`
	// AttachTime is when a live load began, or ended once it has. Survived says that the JVM was seen alive a while later.
	AttachTime time.Time `json:"touched,omitzero"`
	Survived   bool      `json:"survived,omitempty"`
	// Inputs is a digest of what was last tried. A refusal stands until it changes.
	Inputs string `json:"inputs,omitempty"`
	// Files is a digest of the versions of the Secrets whose files the container has.
	Files string `json:"files,omitempty"`
	TLS   *TLS   `json:"tls,omitempty"`
}

// Key is the name of the annotation for an agent.
func Key(agent string) string { return v1alpha1.StatusAnnotationPrefix + agent }

// String is the annotation's value.
func (s Status) String() string {
	text, _ := json.Marshal(s) //nolint:errchkjson // Strings and a certificate's time always encode.
	return string(text)
}

// Get reads one agent's status. An annotation that does not parse counts as absent.
func Get(annotations map[string]string, agent string) (Status, bool) {
	var status Status
	if err := json.Unmarshal([]byte(annotations[Key(agent)]), &status); err != nil {
		return Status{}, false
	}
	// A tenant may write this annotation, and the time goes on into the status of a JavaAgent that others share.
	if tls := status.TLS; tls != nil && !v1alpha1.Storable(tls.NotAfter) {
		tls.NotAfter = time.Time{}
	}
	return status, status.State != ""
}

// All reads the status of every agent.
func All(annotations map[string]string) map[string]Status {
	all := map[string]Status{}
	for key := range annotations {
		if agent, ours := strings.CutPrefix(key, v1alpha1.StatusAnnotationPrefix); ours {
			if status, ok := Get(annotations, agent); ok {
				all[agent] = status
			}
		}
	}
	return all
}
