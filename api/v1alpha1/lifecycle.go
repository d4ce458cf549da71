package v1alpha1

import "k8s.io/apimachinery/pkg/types"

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

// IsHome reports whether the carrier is in the namespace of its JavaAgent.
func (c *AgentCarrier) IsHome() bool {
	key, owned := c.JavaAgent()
	return owned && key.Namespace == c.Namespace
}

// AgentState is what a carrier's JavaAgent allows. The zero value puts nothing in the way.
type AgentState int

// The states that stop a carrier.
const (
	AgentPaused AgentState = iota + 1
	AgentGone
)

// Follow sets the AgentState of a carrier that a JavaAgent made, given the one of that name, or nil if there is none.
func (c *AgentCarrier) Follow(agent *JavaAgent) {
	switch {
	case agent == nil || !c.MadeBy(agent):
		c.AgentState = AgentGone
	case agent.IsPaused():
		c.AgentState = AgentPaused
	default:
		c.AgentState = 0
	}
}

// IsPaused reports whether the carrier is paused: in its spec, by request, or by the JavaAgent that it was told to Follow.
func (c *AgentCarrier) IsPaused() bool {
	return c.Spec.Paused || c.Status.PauseRequested || c.AgentState == AgentPaused
}

// IsPaused reports whether the agent is paused, in its spec or by request.
func (a *JavaAgent) IsPaused() bool { return a.Spec.Paused || a.Status.PauseRequested }
