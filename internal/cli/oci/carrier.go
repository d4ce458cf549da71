package oci

import (
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
)

// CarrierPath is where a carrier holds its JAR, and where a JavaAgent looks by default.
const CarrierPath = "/agent.jar"

// Carrier returns an image that holds only the JAR, readable by any user, and what the JAR's
// manifest says. Every platform shares the one layer. It refuses a file that is no Java agent.
func Carrier(jar string, platforms []v1.Platform) (v1.ImageIndex, settings.JAR, error) {
	agent := agentjar.Describe(jar)
	if agent.Problem != nil {
		return nil, agent, agent.Problem
	}
	layer, err := Layer(File{Path: CarrierPath, Source: jar})
	if err != nil {
		return nil, agent, err
	}
	index, err := Index(platforms, func(p v1.Platform) (v1.Image, error) {
		return New(p, v1.Config{User: NonRoot}, layer)
	})
	return index, agent, err
}
