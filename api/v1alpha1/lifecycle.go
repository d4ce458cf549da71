package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// HeartbeatTimeout is how long a carrier's heartbeat lets its attacher attach.
const HeartbeatTimeout = 10 * time.Minute

// JavaAgent names the JavaAgent that made the carrier, if one did. A user's copy under another name has the labels too.
func (c *AgentCarrier) JavaAgent() (key types.NamespacedName, owned bool) {
	key = types.NamespacedName{Namespace: c.Labels[LabelAgentNamespace], Name: c.Labels[LabelAgentName]}
	return key, key.Namespace != "" && key.Name == c.Name
}

// MadeBy reports whether a carrier that names this JavaAgent is not an earlier one's of the same name.
// A carrier with no UID label goes to the JavaAgent that first finds it.
func (c *AgentCarrier) MadeBy(agent *JavaAgent) bool {
	uid, labelled := c.Labels[LabelAgentUID]
	return !labelled || uid == string(agent.UID)
}

// IsPaused reports whether the carrier is paused, in its spec or by request.
func (c *AgentCarrier) IsPaused() bool { return c.Spec.Paused || c.Status.PauseRequested }

// LastConfirmed is the time of the last heartbeat. A new carrier needs none yet.
func (c *AgentCarrier) LastConfirmed() time.Time {
	if c.Status.Heartbeat.IsZero() {
		return c.CreationTimestamp.Time
	}
	return c.Status.Heartbeat.Time
}
