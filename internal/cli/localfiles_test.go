package cli

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnArchiveStaysInItsDirectoryAndReplacesOnlyWholeFiles(t *testing.T) {
	broken := errors.New("the connection was lost")
	for name, test := range map[string]struct {
		header tar.Header
		end    error
	}{
		"a path that climbs":       {header: tar.Header{Name: "../outside", Size: 3}},
		"an absolute path":         {header: tar.Header{Name: "/outside", Size: 3}},
		"a path through a link":    {header: tar.Header{Name: "up/outside", Size: 3}},
		"a link":                   {header: tar.Header{Name: "kept", Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"}},
		"a file that is cut short": {header: tar.Header{Name: "kept", Size: 4}, end: broken},
	} {
		t.Run(name, func(t *testing.T) {
			parent := t.TempDir()
			dir := filepath.Join(parent, "copy")
			require.NoError(t, errors.Join(os.Mkdir(dir, 0o700), os.Symlink("..", dir+"/up"), os.WriteFile(dir+"/kept", []byte("old"), 0o600)))
			err := writeDirectory(dir, func(out io.Writer) error {
				archive := tar.NewWriter(out)
				_ = archive.WriteHeader(&test.header) // The reader's error is the one that counts.
				_, _ = archive.Write([]byte("new"))
				return test.end
			})
			require.Error(t, err)
			assert.NoFileExists(t, parent+"/outside")
			kept, err := os.ReadFile(dir + "/kept")
			require.NoError(t, err)
			assert.Equal(t, "old", string(kept))
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Len(t, left, 2)
		})
	}
}

func TestTwoWritersOfOneFileEachWriteAWholeOne(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shop.html")
	holds := func(want string) {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
	writing := func(text string) func(io.Writer) error {
		return func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return err
		}
	}
	require.NoError(t, writeFile(file, func(out io.Writer) error {
		require.NoError(t, writeFile(file, writing("short")))
		holds("short")
		return writing("long")(out)
	}))
	holds("long")
}
