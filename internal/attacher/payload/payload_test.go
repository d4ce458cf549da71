package payload

import (
	"crypto/sha256"
	"io"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelper(t *testing.T) {
	files := fstest.MapFS{"bin/remora-helper-amd64": {Data: []byte("ELF")}}
	for _, arch := range []string{"amd64", "x86_64"} {
		binary, err := helperIn(files, arch)
		require.NoError(t, err)
		content, err := io.ReadAll(io.NewSectionReader(binary, 0, binary.Size))
		require.NoError(t, err)
		assert.Equal(t, "ELF", string(content))
		assert.Equal(t, sha256.Sum256(content), binary.SHA256)
	}
	_, err := helperIn(files, "aarch64")
	require.ErrorContains(t, err, "make payload")
	_, err = helperIn(files, "s390x")
	require.ErrorContains(t, err, `"s390x", only for amd64 and arm64`)
}
