// Package preset holds what Remora knows about particular agents, as data: one file each under presets/.
package preset

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Custom is the preset of a spec that names none.
const Custom = "custom"

// preset is the content of one file.
type preset struct {
	Agent v1alpha1.Agent `json:"agent"`
	// Merge names the properties that are lists which the app may extend.
	Merge []string `json:"merge"`
	// The With maps hold properties that apply with a server URL, an http one, a port, and credentials.
	WithServer      map[string]string `json:"withServer"`
	WithPlainServer map[string]string `json:"withPlainServer"`
	WithPort        map[string]string `json:"withPort"`
	WithCredentials map[string]string `json:"withCredentials"`
	// ConfigFile is set for an agent that can read its credentials from a file.
	ConfigFile *settings.ConfigFile `json:"configFile"`
	Server     server               `json:"server"`
}

type server struct {
	// Called says that the agent sends its data to the server's URL, so TLS means nothing with an http one.
	Called bool `json:"called"`
	// Addresses names the properties that say where the agent sends its credentials, the main one first.
	Addresses []string `json:"addresses"`
	// TrustDir is the directory from whose files the server imports one CA each.
	TrustDir string `json:"trustDir"`
	// Images holds the last path elements by which the server's image is told from its sidecars'.
	Images []string `json:"images"`
	// AgentVersions maps a version of the server to the tag of its agent's image.
	AgentVersions map[string]string `json:"agentVersions"`
}

//go:embed presets/*.yaml
var files embed.FS

var presets = sync.OnceValue(func() map[string]*preset {
	all, err := load(files)
	if err != nil {
		panic(err) // The files are part of the binary.
	}
	return all
})

func load(files fs.FS) (map[string]*preset, error) {
	paths, err := fs.Glob(files, "presets/*.yaml")
	if err != nil {
		return nil, err
	}
	all := map[string]*preset{}
	for _, file := range paths {
		text, err := fs.ReadFile(files, file)
		if err != nil {
			return nil, err
		}
		p := &preset{}
		if err := yaml.UnmarshalStrict(text, p); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all[strings.TrimSuffix(path.Base(file), ".yaml")] = p
	}
	return all, nil
}

func find(name string) (*preset, error) {
	if p, ok := presets()[cmp.Or(name, Custom)]; ok {
		return p, nil
	}
	return nil, reason.UnknownPreset.With("preset %q is none of %s", name, strings.Join(Names(), ", "))
}

// Names lists the presets, sorted.
func Names() []string { return slices.Sorted(maps.Keys(presets())) }

// Images maps each preset that has a default image to that image.
func Images() map[string]string {
	defaults := map[string]string{}
	for name, p := range presets() {
		if p.Agent.Image != "" {
			defaults[name] = p.Agent.Image
		}
	}
	return defaults
}

// TrustDir is the directory from whose files a preset's server imports one CA each, or "".
func TrustDir(name string) string {
	p, err := find(name)
	if err != nil {
		return ""
	}
	return p.Server.TrustDir
}

// ReloadsCertificates reports whether a JavaAgent's agent reads renewed certificates.
func ReloadsCertificates(spec *v1alpha1.JavaAgentSpec) bool {
	reloads := spec.Agent.ReloadsCertificates
	if p, err := find(spec.Preset); err == nil {
		reloads = cmp.Or(reloads, p.Agent.ReloadsCertificates)
	}
	return reloads != nil && *reloads
}
