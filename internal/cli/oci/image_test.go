package oci_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/cli/oci"
)

func listing(t *testing.T, layer v1.Layer) (lines []string) {
	t.Helper()
	content, err := layer.Uncompressed()
	require.NoError(t, err)
	for files := tar.NewReader(content); ; {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return lines
		}
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("%o %s %s", h.Mode, h.Name, h.Linkname))
	}
}

func TestLayerIsSortedAndHasItsParents(t *testing.T) {
	layer, err := oci.Layer(
		oci.File{Path: "/tmp/x", Data: []byte("x")},
		oci.File{Path: "/usr/bin/sh", Link: "busybox"},
		oci.File{Path: "/tmp", Dir: true, Mode: 0o1777},
	)
	require.NoError(t, err)
	assert.Equal(t, []string{"1777 tmp/ ", "644 tmp/x ", "755 usr/ ", "755 usr/bin/ ", "777 usr/bin/sh busybox"}, listing(t, layer))
}

func TestLayerRefusesAnUncleanPath(t *testing.T) {
	for _, path := range []string{"", "/", "relative", "/a/../b", "/a/"} {
		_, err := oci.Layer(oci.File{Path: path})
		assert.ErrorContains(t, err, "must be absolute", "path %q", path)
	}
}

func TestParsePlatforms(t *testing.T) {
	got, err := oci.ParsePlatforms("linux/amd64, linux/arm/v7,linux/amd64")
	require.NoError(t, err)
	assert.Equal(t, []v1.Platform{{OS: "linux", Architecture: "amd64"}, {OS: "linux", Architecture: "arm", Variant: "v7"}}, got)

	for _, list := range []string{"", "linux", "linux/", "windows/amd64", "linux/amd64,"} {
		_, err := oci.ParsePlatforms(list)
		assert.ErrorContains(t, err, "linux/ARCH", "list %q", list)
	}
}

func TestRemoraChangesOnlyTheLayerOfAChangedBinary(t *testing.T) {
	build := func(operator string) (v1.Image, []v1.Hash) {
		dir := t.TempDir()
		for name, content := range map[string]string{"remora": operator, "remora-attacher": "a", "remora-helper": "h"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		img, err := oci.Remora(v1.Platform{OS: "linux", Architecture: "arm64"}, dir, oci.Layer)
		require.NoError(t, err)
		config, err := img.ConfigFile()
		require.NoError(t, err)
		return img, config.RootFS.DiffIDs
	}
	img, before := build("old")
	_, after := build("new")

	assert.Equal(t, before[:3], after[:3])
	assert.NotEqual(t, before[3], after[3])
	layers, err := img.Layers()
	require.NoError(t, err)
	assert.Contains(t, listing(t, layers[3]), "755 usr/local/bin/remora ")
}
