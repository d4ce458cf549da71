// Package images names the images that Remora runs, and applies an installation's mirrors to them.
package images

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"remora.dev/remora/internal/version"
)

// The variables that configure a Set.
const (
	// RelatedPrefix starts each variable that replaces one image, as OLM's mirroring tools expect.
	RelatedPrefix = "RELATED_IMAGE_"
	// RegistryPrefixVariable replaces the registry of every image.
	RegistryPrefixVariable = "IMAGE_REGISTRY_PREFIX"
	// PullSecretsVariable is a comma-separated list of Secret names.
	PullSecretsVariable = "IMAGE_PULL_SECRETS"
)

// DefaultJaeger is the Jaeger v2 release that the Go module's v1.75.0 builds.
const DefaultJaeger = "cr.jaegertracing.io/jaegertracing/jaeger:2.12.0"

// defaultRemora is set by the linker to the Makefile's IMAGE.
var defaultRemora string

// Set answers which image to run. The zero Set gives the defaults.
type Set struct {
	related     map[string]string
	prefix      string
	pullSecrets []string
}

// FromEnv reads the process's environment.
func FromEnv() Set { return Parse(os.Environ()) }

// Parse reads NAME=VALUE pairs. An empty value counts as unset.
func Parse(environ []string) Set {
	set := Set{related: map[string]string{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		switch {
		case strings.HasPrefix(name, RelatedPrefix):
			set.related[name] = value
		case name == RegistryPrefixVariable:
			set.prefix = value
		case name == PullSecretsVariable:
			set.pullSecrets = splitList(value)
		}
	}
	return set
}

// Variable names the variable that replaces an image: "remora", "jaeger" or a preset's.
func Variable(name string) string {
	return RelatedPrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Remora is the image of the operator, the attacher and the helper.
func (s Set) Remora() string {
	return s.Preset("remora", cmp.Or(defaultRemora, "remora.dev/remora:"+version.Version))
}

// Jaeger is the image of a TracingInstance that names none.
func (s Set) Jaeger() string { return s.Preset("jaeger", DefaultJaeger) }

// Preset returns what to run in place of a preset's default image. A replacement that has
// neither tag nor digest keeps the default's.
func (s Set) Preset(name, image string) string {
	related := s.related[Variable(name)]
	switch {
	case related == "":
		return s.mirror(image)
	case Split(related).bare():
		return s.mirror(Split(image).in(related))
	default:
		return s.mirror(related)
	}
}

// Following returns what to run in place of a preset's image whose tag was chosen to match a
// server. A replacement's tag or digest stands for one version only, so for any other version
// just its repository counts.
func (s Set) Following(name, image string) string {
	related := s.related[Variable(name)]
	if related == "" {
		return s.mirror(image)
	}
	wanted, replacement := Split(image), Split(related)
	if wanted.Tag != "" && wanted.Tag == replacement.Tag {
		return s.mirror(related)
	}
	return s.mirror(wanted.in(replacement.Repository))
}

// PullSecrets names the Secrets that pull Remora's images. A pod finds them in its own namespace.
func (s Set) PullSecrets() []string { return slices.Clone(s.pullSecrets) }

// mirror applies the prefix to replacements too, because OLM always sets those.
func (s Set) mirror(image string) string { return Mirror(s.prefix, image) }

// Mirror replaces an image's registry with a prefix, unless it is under that prefix already.
// The chart's remora.image template has the same rule.
func Mirror(prefix, image string) string {
	prefix = strings.TrimRight(prefix, "/")
	if prefix == "" || image == "" || strings.HasPrefix(image, prefix+"/") {
		return image
	}
	return prefix + "/" + withoutRegistry(image)
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
