// Package preset holds what Remora knows about particular agents, as data.
package preset

import (
	"cmp"
	"maps"

	"remora.dev/remora/api/v1alpha1"
)

// Features are the choices that change an agent's settings.
type Features struct {
	// TLS is set for a pod that asks for a certificate.
	TLS bool
}

// Resolved is a preset with a carrier's overrides applied. Its settings still hold placeholders.
type Resolved struct {
	// Agent has Image and Path set, and TLSProperties folded into Properties. The caller may change its maps.
	v1alpha1.Agent

	// Merge names the properties that are lists which the app may extend.
	Merge []string
	// Secrets names the files without which the agent must not load.
	Secrets []string
}

// Resolve applies a carrier's overrides to its preset. Its errors are reason.Problems.
func Resolve(spec *v1alpha1.AgentCarrierSpec, features Features) (Resolved, error) {
	agent := spec.Agent
	agent.Path = cmp.Or(agent.Path, "/agent.jar")
	agent.Properties = map[string]string{}
	maps.Copy(agent.Properties, spec.Agent.Properties)
	if features.TLS {
		maps.Copy(agent.Properties, agent.TLSProperties)
	}
	return Resolved{Agent: agent}, nil
}
