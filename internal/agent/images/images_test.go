package images

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/version"
)

func TestPresetImages(t *testing.T) {
	const standard, newer = "quay.io/acme/agent:1.0", "quay.io/acme/agent:2.0"
	for _, test := range []struct{ name, env, preset, following string }{
		{"nothing set", "", standard, newer},
		{"empty values", "RELATED_IMAGE_MY_AGENT= IMAGE_REGISTRY_PREFIX=", standard, newer},
		{"another preset", "RELATED_IMAGE_OTHER=m.io/a:3", standard, newer},
		{"repository", "RELATED_IMAGE_MY_AGENT=m.io:5000/a", "m.io:5000/a:1.0", "m.io:5000/a:2.0"},
		{"tag", "RELATED_IMAGE_MY_AGENT=m.io/a:1.5", "m.io/a:1.5", "m.io/a:2.0"},
		{"digest", "RELATED_IMAGE_MY_AGENT=m.io/a@sha256:ab", "m.io/a@sha256:ab", "m.io/a:2.0"},
		{"digest of the wanted tag", "RELATED_IMAGE_MY_AGENT=m.io/a:2.0@sha256:ab", "m.io/a:2.0@sha256:ab", "m.io/a:2.0@sha256:ab"},
		{"prefix", "IMAGE_REGISTRY_PREFIX=m.io/cache/", "m.io/cache/acme/agent:1.0", "m.io/cache/acme/agent:2.0"},
		{"prefix over a replacement", "IMAGE_REGISTRY_PREFIX=m.io RELATED_IMAGE_MY_AGENT=team/a:3", "m.io/team/a:3", "m.io/team/a:2.0"},
		{"prefix only once", "IMAGE_REGISTRY_PREFIX=m.io/c RELATED_IMAGE_MY_AGENT=m.io/c/a:3", "m.io/c/a:3", "m.io/c/a:2.0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			set := Parse(strings.Fields(test.env))
			assert.Equal(t, test.preset, set.Preset("my-agent", standard))
			assert.Equal(t, test.following, set.Following("my-agent", newer))
		})
	}
}

func TestOwnImages(t *testing.T) {
	assert.Equal(t, "remora.dev/remora:"+version.Version, Set{}.Remora())
	assert.Equal(t, DefaultJaeger, Set{}.Jaeger())

	set := Parse([]string{"RELATED_IMAGE_REMORA=localhost/r:1", "RELATED_IMAGE_JAEGER=j:2", "IMAGE_REGISTRY_PREFIX=m.io"})
	assert.Equal(t, "m.io/r:1", set.Remora())
	assert.Equal(t, "m.io/j:2", set.Jaeger())
	assert.Empty(t, set.Preset("custom", ""))
}

func TestPullSecrets(t *testing.T) {
	assert.Empty(t, Set{}.PullSecrets())
	assert.Equal(t, []string{"a", "b"}, Parse([]string{"IMAGE_PULL_SECRETS= a, b,a,"}).PullSecrets())
}
