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
}

// Resolve applies a carrier's overrides to its preset. Its errors are reason.Problems.
func Resolve(spec *v1alpha1.AgentCarrierSpec, features Features) (Resolved, error) {
	p, err := find(spec.Preset)
	if err != nil {
		return Resolved{}, err
	}
	r := Resolved{Agent: override(&p.Agent, &spec.Agent), Merge: slices.Clone(p.Merge), Addresses: p.Server.Addresses, ConfigFile: p.ConfigFile}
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
		r.Secrets = append(r.Secrets, CredentialsFile)
	}
	return r, nil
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

// override leaves the properties to the caller.
func override(base, own *v1alpha1.Agent) v1alpha1.Agent {
	env := slices.DeleteFunc(slices.Clone(base.Env), func(v corev1.EnvVar) bool {
		return slices.ContainsFunc(own.Env, func(o corev1.EnvVar) bool { return o.Name == v.Name })
	})
	return v1alpha1.Agent{
		Image:               cmp.Or(own.Image, base.Image),
		Path:                cmp.Or(own.Path, base.Path),
		Args:                cmp.Or(own.Args, base.Args),
		Env:                 append(env, own.Env...),
		Port:                cmp.Or(own.Port, base.Port),
		MinJavaVersion:      cmp.Or(own.MinJavaVersion, base.MinJavaVersion),
		Memory:              cmp.Or(own.Memory, base.Memory),
		Live:                cmp.Or(own.Live, base.Live),
		ReloadsCertificates: cmp.Or(own.ReloadsCertificates, base.ReloadsCertificates),
		Check:               cmp.Or(own.Check, base.Check),
	}
}

func noImage(name string) error {
	return reason.NoAgentImage.With("preset %s has no default image, and agent.image is not set", cmp.Or(name, Custom))
}
