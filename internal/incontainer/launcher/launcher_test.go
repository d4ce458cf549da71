package launcher

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	for _, name := range []string{"Load", "AgentJar", "Conflicts", "Options", "Watch", "Memory"} {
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
