package attacher

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// secretFiles is the content of an agent's secrets directory.
type secretFiles struct {
	data map[string][]byte
	// version derives from the Secrets' versions. A digest of their content would let a pod's reader guess a password.
	version string
	// absent names a Secret that is needed and does not exist.
	absent string
}

func (v *view) files(tls bool) secretFiles {
	files := secretFiles{data: map[string][]byte{}}
	add := func(name string, secret *corev1.Secret) {
		if secret == nil {
			files.absent = name
			return
		}
		maps.Copy(files.data, secret.Data)
		files.version = names.Hash(files.version, string(secret.UID), secret.ResourceVersion)
	}
	if v.carrier.Spec.Server.Credentials {
		add(names.CredentialsSecret(v.name()), v.credentials)
	}
	if tls {
		add(names.TLSSecret(v.name()), v.tls)
	}
	return files
}

// missing says which Secret or needed file is missing, or returns nil.
func (f secretFiles) missing(needed []string) *reason.Problem {
	if f.absent != "" {
		return reason.AgentSecretsMissing.With("Secret %s does not exist yet, and the agent is not loaded without it", f.absent)
	}
	for _, name := range needed {
		if _, ok := f.data[name]; !ok {
			return reason.AgentSecretsMissing.With("the agent's Secrets have no file %s yet, and the agent is not loaded without it", name)
		}
	}
	return nil
}

// match reports whether a container's certificates are those of the Secrets.
func (f secretFiles) match(certificates map[string]string) bool {
	for name, content := range f.data {
		if strings.HasSuffix(name, ".crt") && strings.TrimSpace(certificates[name]) != strings.TrimSpace(string(content)) {
			return false
		}
	}
	return true
}
