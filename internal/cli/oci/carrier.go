package oci

import (
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
)

// CarrierPath is where a carrier holds its JAR, and where a JavaAgent looks by default.
const CarrierPath = "/agent.jar"

// Carrier returns an image that holds only an agent, readable by any user, and what its JAR's manifest says. With a dir, or files
// that the manifest names, CarrierPath is a link into agentjar.BuiltDir. Every platform shares the one layer.
func Carrier(jar, dir string, platforms []v1.Platform) (v1.ImageIndex, settings.JAR, error) {
	tree, agent := agentjar.Scan(jar, dir)
	if agent.Problem != nil {
		return nil, agent, agent.Problem
	}
	files := []File{{Path: CarrierPath, Source: jar}}
	if dir != "" || len(tree) > 1 {
		files[0] = File{Path: CarrierPath, Link: path.Join(agentjar.BuiltDir, agent.Name)}
		for _, file := range tree {
			entry := File{Path: path.Join(agentjar.BuiltDir, file.Path), Source: file.Source}
			if file.Executable {
				entry.Mode = 0o755
			}
			files = append(files, entry)
		}
	}
	layer, err := Layer(files...)
	if err != nil {
		return nil, agent, err
	}
	index, err := Index(platforms, func(p v1.Platform) (v1.Image, error) {
		return New(p, v1.Config{User: NonRoot}, layer)
	})
	return index, agent, err
}
