package launcher

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

func TestTheJARIsJava8AndQuickToLoad(t *testing.T) {
	jar, err := zip.NewReader(bytes.NewReader(JAR), int64(len(JAR)))
	require.NoError(t, err)
	classes, err := fs.Glob(jar, "dev/remora/launcher/*/*.class")
	require.NoError(t, err)
	require.NotEmpty(t, classes)
	for _, name := range classes {
		class, err := fs.ReadFile(jar, name)
		require.NoError(t, err)
		assert.EqualValues(t, 52, class[7], name)
		for _, slow := range []string{"java/lang/invoke", "java/util/logging", "java/util/regex", "java/security/MessageDigest"} {
			assert.False(t, bytes.Contains(class, []byte(slow)), "%s uses %s", name, slow)
		}
	}
}

func TestTheLaunchersReasonsAreDeclared(t *testing.T) {
	var source []byte
	for _, name := range []string{"Load", "AgentJar", "Conflicts", "Options", "Watch"} {
		text, err := os.ReadFile("java/" + name + ".java")
		require.NoError(t, err)
		source = append(source, text...)
	}
	codes := regexp.MustCompile(`"([A-Z]+[a-z]*[A-Z][a-z][A-Za-z]+)"`).FindAllSubmatch(source, -1)
	require.Greater(t, len(codes), 8)
	for _, code := range codes {
		assert.True(t, slices.ContainsFunc(reason.All(), func(r reason.Reason) bool { return r.Code == string(code[1]) }), "%s", code[1])
	}
}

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
