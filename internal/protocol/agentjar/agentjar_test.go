package agentjar

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const manifestText = "Manifest-Version: 1.0\r\npremain-class: com.exam\r\n ple.Agent \r\n\r\nName: a\r\nAgent-Class: not.Main\r\n"

type archive struct {
	name, text, comment string
	method              uint16
	entriesBefore       int
}

func (a archive) bytes(t testing.TB) []byte {
	var content bytes.Buffer
	w := zip.NewWriter(&content)
	for i := range a.entriesBefore {
		_, err := w.CreateRaw(&zip.FileHeader{Name: fmt.Sprintf("%020d", i), Comment: "c"})
		require.NoError(t, err)
	}
	entry, err := w.CreateHeader(&zip.FileHeader{Name: a.name, Method: a.method, Extra: []byte{0xfe, 0xca, 0, 0}})
	require.NoError(t, err)
	_, err = io.WriteString(entry, a.text)
	require.NoError(t, errors.Join(err, w.SetComment(a.comment), w.Close()))
	return content.Bytes()
}

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "a.jar")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func TestDescribeReadsEveryShapeOfJAR(t *testing.T) {
	plain := archive{name: manifestName, text: manifestText}
	for name, content := range map[string][]byte{
		"stored":                          plain.bytes(t),
		"deflated":                        archive{name: manifestName, text: manifestText, method: zip.Deflate, entriesBefore: 3}.bytes(t),
		"lower case":                      archive{name: "meta-inf/manifest.mf", text: manifestText}.bytes(t),
		"with a comment":                  archive{name: manifestName, text: manifestText, comment: "built by hand"}.bytes(t),
		"with a signature in its comment": archive{name: manifestName, text: manifestText, comment: "PK\x05\x06 is how the last record begins"}.bytes(t),
		"ZIP64":                           archive{name: manifestName, text: manifestText, entriesBefore: 66_000}.bytes(t),
		"after a script":                  append([]byte("#!/bin/sh\nexec java -jar $0\n"), plain.bytes(t)...),
	} {
		t.Run(name, func(t *testing.T) {
			want := settings.JAR{SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content)), PremainClass: "com.example.Agent"}
			assert.Equal(t, want, Describe(file(t, content)))
			assert.True(t, reason.NoAgentClass.Is(LiveProblem(want, "a.jar")))
		})
	}
}

func TestDescribeNamesTheProblem(t *testing.T) {
	huge := file(t, nil)
	require.NoError(t, os.Truncate(huge, settings.MaxTreeBytes+1))
	whole := archive{name: manifestName, text: manifestText}.bytes(t)
	for _, test := range []struct {
		path, detail string
		why          reason.Reason
	}{
		{"/no/such.jar", "does not exist", reason.JARMissing},
		{t.TempDir(), "not a regular file", reason.JARInvalid},
		{file(t, nil), "is not a JAR", reason.JARInvalid},
		{file(t, whole[:len(whole)-5]), "is not a JAR", reason.JARInvalid},
		{file(t, archive{name: "README"}.bytes(t)), "has no META-INF", reason.JARInvalid},
		{file(t, archive{name: manifestName, text: "Main-Class: App\n"}.bytes(t)), "neither", reason.JARInvalid},
		{huge, "512 MiB", reason.JARTooLarge},
	} {
		problem := Describe(test.path).Problem
		require.NotNil(t, problem, test.detail)
		assert.Equal(t, test.why.Code, problem.Code)
		assert.Contains(t, problem.Detail, test.detail)
		assert.Contains(t, problem.Detail, test.path)
	}
}

func FuzzClasses(f *testing.F) {
	f.Add(archive{name: manifestName, text: manifestText}.bytes(f))
	f.Add(archive{name: manifestName, text: manifestText, method: zip.Deflate, entriesBefore: 1}.bytes(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		jar := Classes(bytes.NewReader(content), int64(len(content)), "a.jar")
		assert.Equal(t, jar.Problem == nil, jar.PremainClass+jar.AgentClass != "")
	})
}
