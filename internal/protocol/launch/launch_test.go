package launch

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/protocol/settings"
)

func TestEncodeLeavesSecretsToTheLauncher(t *testing.T) {
	content := Entry{
		Agent:   settings.Agent{Name: "a", Args: "${pod.name} ${secrets.dir} ${secret:token} ${other}"},
		PodInfo: settings.PodInfo{PodName: "shop"}, Dirs: settings.Dirs{Secrets: "/s"},
	}.Encode()
	assert.Equal(t, "shop /s ${secret:token} ${other}", parseFields(content)["args"])
	assert.Equal(t, 1, Position(content, "a"))
	assert.Equal(t, 2, Position(append(Entry{Agent: settings.Agent{Name: "first"}}.Encode(), content...), "a"))
	assert.Zero(t, Position(content, "b"))
}

func TestParseRecordWhileItGrows(t *testing.T) {
	whole := strings.ReplaceAll("state|loading|code|JavaTooOld|detail|old|state|refused|state|loading|cert:ca.crt|PEM|state|loaded|", "|", "\x00")
	var states []State
	for end := range len(whole) + 1 {
		record, _ := ParseRecord([]byte(whole[:end]))
		assert.Equal(t, record.State == Refused, record.Problem != nil)
		assert.True(t, record.State != Loaded || record.Certs["ca.crt"] == "PEM")
		states = append(states, record.State)
	}
	assert.Equal(t, []State{"", Loading, Refused, Loading, Loaded}, slices.Compact(states))
}

func FuzzParseRecord(f *testing.F) {
	f.Add([]byte("deadline\x001\x00state\x00failed\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, ok := ParseRecord(data)
		assert.Equal(t, ok, record.State != "")
		assert.Equal(t, record.State == Failed || record.State == Refused, record.Problem != nil)
	})
}

func TestAPodsNameCompletesNoSecretPlaceholder(t *testing.T) {
	entry := Entry{Agent: settings.Agent{Name: "a", Properties: map[string]string{"p": "${${pod.name}:credentials}"}}, PodInfo: settings.PodInfo{PodName: "secret"}}
	assert.NotContains(t, string(entry.Encode()), settings.SecretPlaceholder)
}
