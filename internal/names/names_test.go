package names

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestNamesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("a", 62)
	for _, agent := range []string{"a-b", "a.b", long + "1", long + "2", strings.Repeat("a.", 31) + "a"} {
		for _, name := range []string{Carrier(agent), Tracing(agent), TLSSecret(agent), CredentialsSecret(agent), Label("remora-copy-" + agent)} {
			assert.Empty(t, validation.IsDNS1035Label(name), name)
			assert.False(t, seen[name], name)
			seen[name] = true
		}
	}
	// Stored releases are found by these names, so they must never change.
	assert.Equal(t, "remora-agent-probe", Carrier("probe"))
	assert.Equal(t, "remora-agent-a-b-08f8c4cb", Carrier("a.b"))
}
