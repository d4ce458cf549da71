package view

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// SecretFiles is the content of an agent's secrets directory.
type SecretFiles struct {
	Data map[string][]byte
	// Version derives from the Secrets' versions. A digest of their content would let a pod's reader guess a password.
	Version string
	// absent names a Secret that is needed and does not exist.
	absent string
}

// Files gathers the credentials, and with tls the certificates, from the carrier's Secrets.
func (v *View) Files(tls bool) SecretFiles {
	files := SecretFiles{Data: map[string][]byte{}}
	add := func(name string, secret *corev1.Secret) {
		if secret == nil {
			files.absent = name
			return
		}
		maps.Copy(files.Data, secret.Data)
		files.Version = names.Hash(files.Version, string(secret.UID), secret.ResourceVersion)
	}
	if v.Carrier.Spec.Server.Credentials {
		add(names.CredentialsSecret(v.Name()), v.Credentials)
	}
	if tls {
		add(names.TLSSecret(v.Name()), v.TLS)
	}
	return files
}

// Missing says which Secret or needed file is missing, or returns nil.
func (f SecretFiles) Missing(needed []string) *reason.Problem {
	if f.absent != "" {
		return reason.AgentSecretsMissing.With("Secret %s does not exist yet, and the agent is not loaded without it", f.absent)
	}
	for _, name := range needed {
		if _, ok := f.Data[name]; !ok {
			return reason.AgentSecretsMissing.With("the agent's Secrets have no file %s yet, and the agent is not loaded without it", name)
		}
	}
	return nil
}

// Match reports whether a container's certificates are those of the Secrets.
func (f SecretFiles) Match(certificates map[string]string) bool {
	for name, content := range f.Data {
		if strings.HasSuffix(name, ".crt") && strings.TrimSpace(certificates[name]) != strings.TrimSpace(string(content)) {
			return false
		}
	}
	return true
}
