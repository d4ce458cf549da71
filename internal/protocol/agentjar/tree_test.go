package agentjar

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// layOut makes files. A content that begins with "->" is a link's target, and a JAR's is a line of its manifest.
func layOut(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			require.NoError(t, os.Symlink(target, path))
			continue
		}
		if strings.HasSuffix(name, ".jar") {
			var jar bytes.Buffer
			archive := zip.NewWriter(&jar)
			manifest, err := archive.Create(manifestName)
			require.NoError(t, err)
			_, err = io.WriteString(manifest, "Premain-Class: A\n"+content+"\n")
			require.NoError(t, err)
			require.NoError(t, archive.Close())
			content = jar.String()
		}
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return root
}

func TestScan(t *testing.T) {
	crowd := map[string]string{"kit/a.jar": ""}
	for i := range settings.MaxTreeFiles {
		crowd[fmt.Sprint("kit/", i)] = ""
	}
	for name, test := range map[string]struct {
		files         map[string]string
		dir           string
		want, refusal string
	}{
		"a JAR alone":                 {files: map[string]string{"kit/a.jar": "Class-Path: . ../ missing.jar /etc/passwd", "kit/other": ""}, want: "a.jar"},
		"the name of a link's target": {files: map[string]string{"kit/a.jar": "->../real/a-1.4.jar", "real/a-1.4.jar": "Class-Path: b", "real/b": ""}, want: "a-1.4.jar b"},
		"what manifests name": {
			files: map[string]string{"kit/a.jar": "Class-Path: lib/b.jar conf/\nBoot-Class-Path: a.jar my%20boot.jar", "kit/lib/b.jar": "Class-Path: ../c.jar", "kit/c.jar": "", "kit/my boot.jar": "", "kit/conf/x": "", "kit/other": ""},
			want:  "a.jar lib/b.jar conf/x my boot.jar c.jar",
		},
		"a directory":                {files: map[string]string{"kit/a.jar": "", "top": "", "kit/link": "->../top"}, dir: ".", want: "kit/a.jar kit/link top"},
		"a manifest that leaves":     {files: map[string]string{"kit/a.jar": "Class-Path: ../key", "key": ""}, refusal: "names ../key"},
		"a named link that leaves":   {files: map[string]string{"kit/a.jar": "Class-Path: b", "kit/b": "->../key", "key": ""}, refusal: "kit/b leads to nothing inside"},
		"a link that leaves":         {files: map[string]string{"kit/a.jar": "", "kit/etc": "->/etc"}, dir: "kit", refusal: "kit/etc leads to nothing inside"},
		"a loop of links":            {files: map[string]string{"kit/a.jar": "", "kit/again-and-again": "->."}, dir: "kit", refusal: "over 255 bytes"},
		"a JAR beside the directory": {files: map[string]string{"kit/a.jar": "", "other/b": ""}, dir: "other", refusal: "is not in"},
		"too many files":             {files: crowd, dir: "kit", refusal: "over 2000 files"},
	} {
		t.Run(name, func(t *testing.T) {
			root, dir := layOut(t, test.files), ""
			if test.dir != "" {
				dir = filepath.Join(root, test.dir)
			}
			tree, jar := Scan(filepath.Join(root, "kit/a.jar"), dir)
			if test.refusal != "" {
				require.True(t, reason.AgentTreeInvalid.Is(jar.Problem), "%v", jar.Problem)
				assert.Contains(t, jar.Problem.Detail, test.refusal)
				return
			}
			require.Nil(t, jar.Problem)
			var paths []string
			var all []byte
			for _, file := range tree {
				content, err := os.ReadFile(file.Source)
				require.NoError(t, err)
				paths, all = append(paths, file.Path), append(all, content...)
			}
			assert.Equal(t, test.want, strings.Join(paths, " "))
			assert.NoError(t, iotest.TestReader(io.NewSectionReader(Stream(tree), 0, tree.Size()), all))
		})
	}
}

func TestWith(t *testing.T) {
	root := layOut(t, map[string]string{"a.jar": "", "b": "old", "new": "newer", "huge": ""})
	require.NoError(t, os.Truncate(filepath.Join(root, "huge"), settings.MaxTreeBytes))
	tree, _ := Scan(filepath.Join(root, "a.jar"), "")
	for _, source := range []string{"b", "new"} {
		var problem *reason.Problem
		tree, problem = With(tree, "conf/b", filepath.Join(root, source))
		require.Nil(t, problem)
	}
	require.Len(t, tree, 2)
	assert.EqualValues(t, len("newer"), tree[1].Size)
	for name, source := range map[string]string{"../b": "b", "/b": "b", "a.jar": "b", "c": "huge"} {
		_, problem := With(tree, name, filepath.Join(root, source))
		assert.True(t, reason.AgentTreeInvalid.Is(problem), name)
	}
}
