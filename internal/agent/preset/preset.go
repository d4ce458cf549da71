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

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Custom is the preset of a spec that names none.
const Custom = "custom"

// preset is the content of one file.
type preset struct {
	Agent v1alpha1.Agent `json:"agent"`
	// Classes holds the Premain-Class and Agent-Class by which the agent's JAR is known.
	Classes []string `json:"classes"`
	// Threads begin the names of threads, any of which shows that the agent works. They are the check if agent.check is not set,
	// and for `remora attach`, which knows no port.
	Threads []string         `json:"threads"`
	Contact settings.Contact `json:"contact"`
	// NeedsTmp and UsesJMX are those of settings.Agent.
	NeedsTmp bool `json:"needsTmp"`
	UsesJMX  bool `json:"usesJMX"`
	// When maps a property to those that change if anyone but the preset sets it. An empty value removes one.
	When map[string]map[string]string `json:"when"`
	// Attributes takes entries for a list from a pod's annotations.
	Attributes Attributes `json:"attributes"`
	// Merge names the properties that are lists which the app may extend.
	Merge []string `json:"merge"`
	// The With maps hold properties that apply with a server URL, an http one, a port, and credentials.
	WithServer      map[string]string `json:"withServer"`
	WithPlainServer map[string]string `json:"withPlainServer"`
	WithPort        map[string]string `json:"withPort"`
	WithCredentials map[string]string `json:"withCredentials"`
	// CredentialFiles are added to the agent's files with credentials.
	CredentialFiles []v1alpha1.AgentFile `json:"credentialFiles"`
	// ConfigFile is set for an agent that can read its credentials from a file.
	ConfigFile *settings.ConfigFile `json:"configFile"`
	Server     server               `json:"server"`
}

// Attributes says that each pod annotation under Prefix is a KEY=VALUE entry of the list in Property.
type Attributes struct {
	Prefix   string `json:"prefix"`
	Property string `json:"property"`
}

type server struct {
	// OwnTLS is set if an https server takes no agent without a certificate. It begins the properties by which users give their own.
	OwnTLS string `json:"ownTLS"`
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

// UsesPodHost reports whether a JavaAgent's certificates have to cover ${callback.podHost}.
func UsesPodHost(name string, agent *v1alpha1.Agent) bool {
	r, err := Resolve(&v1alpha1.AgentCarrierSpec{Preset: name, Agent: withImage(*agent)}, Features{TLS: true})
	return err == nil && r.Mentions("${callback.podHost}")
}

func withImage(agent v1alpha1.Agent) v1alpha1.Agent {
	agent.Image = cmp.Or(agent.Image, "any")
	return agent
}

// Known maps the class that starts each preset's agent to its check and its needs, and "" to those of Custom. It gives no settings.
// The memory that own states overrides each preset's.
func Known(own v1alpha1.Agent) map[string]settings.Agent {
	memory, heap := presets()[Custom].memory(&own)
	known := map[string]settings.Agent{"": {MemoryBytes: memory.Value(), HeapBytes: heap.Value()}}
	for _, p := range presets() {
		memory, heap := p.memory(&own)
		for _, class := range p.Classes {
			known[class] = settings.Agent{
				MemoryBytes: memory.Value(), HeapBytes: heap.Value(),
				UsesJMX: p.UsesJMX, CheckThreads: p.Threads, CheckProperty: ptr.Deref(p.Agent.Check, v1alpha1.Check{}).Property,
				Contact: settings.Contact{URLProperty: p.Contact.URLProperty, Thread: p.Contact.Thread, Log: settings.Log{Failed: p.Contact.Log.Failed}},
			}
		}
	}
	return known
}

// memory returns what the agent needs outside the heap, and in it. Of an agent that Remora does not know, the memory that its user
// states may all turn out to be heap.
func (p *preset) memory(own *v1alpha1.Agent) (outside, heap *resource.Quantity) {
	outside = cmp.Or(own.Memory, p.Agent.Memory)
	if p == presets()[Custom] {
		return outside, cmp.Or(own.Heap, own.Memory, p.Agent.Heap)
	}
	return outside, cmp.Or(own.Heap, p.Agent.Heap)
}

// ReloadsCertificates reports whether a JavaAgent's agent reads renewed certificates.
func ReloadsCertificates(spec *v1alpha1.JavaAgentSpec) bool {
	reloads := spec.Agent.ReloadsCertificates
	if p, err := find(spec.Preset); err == nil {
		reloads = cmp.Or(reloads, p.Agent.ReloadsCertificates)
	}
	return reloads != nil && *reloads
}
