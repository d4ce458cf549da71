package preset

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// The files of an agent's secrets directory that it cannot load without.
const (
	CertFile        = "tls.crt"
	KeyFile         = "tls.key"
	CAFile          = "ca.crt"
	CredentialsFile = "credentials"
)

// Features are the choices that change an agent's settings.
type Features struct {
	// TLS is set for a pod that asks for a certificate.
	TLS bool
	// Properties are the workload's own. Resolve only notes which are set.
	Properties map[string]string
}

// Resolved is a preset with a carrier's overrides applied. Its settings still hold placeholders.
type Resolved struct {
	// Agent has Image and Path set, and TLSProperties folded into Properties. The caller may change its maps.
	v1alpha1.Agent

	// Merge names the properties that are lists which the app may extend.
	Merge []string
	// Secrets names the files without which the agent must not load.
	Secrets []string
	// Addresses names the properties that say where the agent sends its credentials, the main one first.
	Addresses []string
	// ConfigFile is set for an agent that can read its credentials from a file.
	ConfigFile *settings.ConfigFile
	// Threads begin the names of threads, one of which must start.
	Threads []string
	Contact settings.Contact
	// When is for the conditions that only the app can still meet.
	When              map[string]map[string]string
	Attributes        Attributes
	NeedsTmp, UsesJMX bool
	// Refusal says why the agent cannot work with the pod's choice of TLS.
	Refusal *reason.Problem
}

// Mentions reports whether a setting holds this placeholder.
func (r Resolved) Mentions(placeholder string) bool {
	holds := func(text string) bool { return strings.Contains(text, placeholder) }
	return holds(r.Args) || slices.ContainsFunc(slices.Collect(maps.Values(r.Properties)), holds) ||
		slices.ContainsFunc(r.Files, func(file v1alpha1.AgentFile) bool { return holds(file.Content) })
}

// Resolve applies a carrier's overrides to its preset. Its errors are reason.Problems.
func Resolve(spec *v1alpha1.AgentCarrierSpec, features Features) (Resolved, error) {
	p, err := find(spec.Preset)
	if err != nil {
		return Resolved{}, err
	}
	r := Resolved{
		Agent: override(&p.Agent, &spec.Agent), Merge: slices.Clone(p.Merge), Addresses: p.Server.Addresses, ConfigFile: p.ConfigFile,
		Contact: p.Contact, Attributes: p.Attributes, NeedsTmp: p.NeedsTmp, UsesJMX: p.UsesJMX,
	}
	r.Memory, r.Heap = p.memory(&spec.Agent)
	if r.Check == nil {
		r.Threads = p.Threads
	} else if r.Check.Thread != "" {
		r.Threads = []string{r.Check.Thread}
	}
	if r.Image == "" {
		return Resolved{}, noImage(spec.Preset)
	}
	plain := strings.HasPrefix(spec.Server.URL, "http://")
	if features.TLS && plain && p.Server.Called {
		return Resolved{}, reason.PlainTextServer.With("the pod asks for TLS, but the server's URL is %s", spec.Server.URL)
	}

	r.Properties = make(map[string]string, len(p.Agent.Properties)+len(spec.Agent.Properties))
	for _, layer := range []struct {
		applies    bool
		properties map[string]string
	}{
		{true, p.Agent.Properties},
		{spec.Server.URL != "", p.WithServer},
		{plain, p.WithPlainServer},
		{r.Port != 0, p.WithPort},
		{spec.Server.Credentials, p.WithCredentials},
		{features.TLS, p.Agent.TLSProperties},
		{true, spec.Agent.Properties},
		{features.TLS, spec.Agent.TLSProperties},
	} {
		if layer.applies {
			r.set(layer.properties)
		}
	}
	if features.TLS {
		r.Secrets = append(r.Secrets, CertFile, KeyFile, CAFile)
	}
	if spec.Server.Credentials {
		r.Secrets, r.Files = append(r.Secrets, CredentialsFile), overlay(p.CredentialFiles, r.Files)
	}
	own := slices.Concat(slices.Collect(maps.Keys(spec.Agent.Properties)), slices.Collect(maps.Keys(features.Properties)))
	if features.TLS {
		own = slices.AppendSeq(own, maps.Keys(spec.Agent.TLSProperties))
	}
	r.applyConditions(p.When, own)
	r.Refusal = p.tlsProblem(spec, r, features.TLS, own)
	return r, nil
}

// applyConditions leaves alone the properties that the author or the workload has set.
func (r *Resolved) applyConditions(when map[string]map[string]string, own []string) {
	for condition, changes := range when {
		changes = maps.Clone(changes)
		maps.DeleteFunc(changes, func(key, _ string) bool { return slices.Contains(own, key) })
		if !slices.Contains(own, condition) {
			if r.When == nil {
				r.When = map[string]map[string]string{}
			}
			r.When[condition] = changes
			continue
		}
		for key, value := range changes {
			if r.Properties[key] = value; value == "" {
				delete(r.Properties, key)
			}
		}
	}
}

func (p *preset) tlsProblem(spec *v1alpha1.AgentCarrierSpec, r Resolved, tls bool, own []string) *reason.Problem {
	isOwnTLS := func(key string) bool { return strings.HasPrefix(key, p.Server.OwnTLS) }
	switch {
	case tls && len(p.Agent.TLSProperties)+len(spec.Agent.TLSProperties) == 0 && !r.Mentions("${secrets.dir}/"+CertFile):
		return reason.TLSUnsupported.With("the pod asks for TLS, and preset %s has no settings for that", spec.Preset)
	// Credentials are for a server's other door, which asks for no certificate.
	case !tls && p.Server.OwnTLS != "" && strings.HasPrefix(spec.Server.URL, "https://") && !spec.Server.Credentials && !slices.ContainsFunc(own, isOwnTLS):
		return reason.TLSRequired.With("the server of preset %s is %s, and the pod asks for no certificate", spec.Preset, spec.Server.URL)
	}
	return nil
}

// overlay returns the files of base whose paths top does not have, and then top.
func overlay(base, top []v1alpha1.AgentFile) []v1alpha1.AgentFile {
	return append(slices.DeleteFunc(slices.Clone(base), func(file v1alpha1.AgentFile) bool {
		return slices.ContainsFunc(top, func(other v1alpha1.AgentFile) bool { return other.Path == file.Path })
	}), top...)
}

// set replaces properties, but extends those that are lists.
func (r *Resolved) set(properties map[string]string) {
	lists := map[string]string{}
	for _, key := range r.Merge {
		if r.Properties[key] != "" && properties[key] != "" {
			lists[key] = r.Properties[key] + "," + properties[key]
		}
	}
	maps.Copy(r.Properties, properties)
	maps.Copy(r.Properties, lists)
}

// override leaves the properties and the memory to the caller.
func override(base, own *v1alpha1.Agent) v1alpha1.Agent {
	env := slices.DeleteFunc(slices.Clone(base.Env), func(v corev1.EnvVar) bool {
		return slices.ContainsFunc(own.Env, func(o corev1.EnvVar) bool { return o.Name == v.Name })
	})
	return v1alpha1.Agent{
		Image:               cmp.Or(own.Image, base.Image),
		Path:                cmp.Or(own.Path, base.Path),
		Dir:                 cmp.Or(own.Dir, base.Dir),
		Files:               overlay(base.Files, own.Files),
		Args:                cmp.Or(own.Args, base.Args),
		Env:                 append(env, own.Env...),
		Port:                cmp.Or(own.Port, base.Port),
		MinJavaVersion:      cmp.Or(own.MinJavaVersion, base.MinJavaVersion),
		StartFactor:         cmp.Or(own.StartFactor, base.StartFactor),
		Live:                cmp.Or(own.Live, base.Live),
		ReloadsCertificates: cmp.Or(own.ReloadsCertificates, base.ReloadsCertificates),
		Check:               cmp.Or(own.Check, base.Check),
	}
}

func noImage(name string) error {
	return reason.NoAgentImage.With("preset %s has no default image, and agent.image is not set", cmp.Or(name, Custom))
}
