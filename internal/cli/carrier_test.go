package cli

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const carrierManifest = "Premain-Class: a.Agent\nAgent-Class: a.Agent"

// carrierJAR writes a JAR that only its owner may read.
func carrierJAR(t *testing.T, manifest string) string {
	t.Helper()
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	entry, err := w.Create("META-INF/MANIFEST.MF")
	require.NoError(t, err)
	_, err = io.WriteString(entry, manifest+"\n")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := filepath.Join(t.TempDir(), "my agent.jar")
	require.NoError(t, os.WriteFile(path, buf.Bytes(), 0o600))
	return path
}

func buildCarrier(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	root := New()
	root.SetOut(&out)
	root.SetErr(&errOut)
	root.SetArgs(append([]string{"carrier", "build"}, args...))
	err = root.ExecuteContext(t.Context())
	return strings.TrimSpace(out.String()), errOut.String(), err
}

func TestCarrierBuildPushesTheJARForEveryPlatform(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	jar := carrierJAR(t, carrierManifest)
	want, err := os.ReadFile(jar)
	require.NoError(t, err)

	out, _, err := buildCarrier(t, jar, "--tag", server.Listener.Addr().String()+"/agent:1", "--push")
	require.NoError(t, err)

	digest, err := name.NewDigest(out)
	require.NoError(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		img, err := remote.Image(digest, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		require.NoError(t, err)
		config, err := img.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, arch, config.Architecture)
		assert.Equal(t, "65532:65532", config.Config.User)

		files := tar.NewReader(mutate.Extract(img))
		header, err := files.Next()
		require.NoError(t, err)
		assert.Equal(t, "agent.jar", header.Name)
		assert.EqualValues(t, 0o644, header.Mode)
		got, err := io.ReadAll(files)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		_, err = files.Next()
		assert.ErrorIs(t, err, io.EOF)
	}
}

func TestCarrierBuildWritesAReproducibleOCIArchive(t *testing.T) {
	dir := t.TempDir()
	var archives [2][]byte
	for i := range archives {
		_, _, err := buildCarrier(t, carrierJAR(t, carrierManifest), "-t", "agent:1", "-o", dir+"/agent.tar")
		require.NoError(t, err)
		archives[i], err = os.ReadFile(dir + "/agent.tar")
		require.NoError(t, err)
	}
	assert.Equal(t, archives[0], archives[1])

	require.NoError(t, exec.Command("tar", "-xf", dir+"/agent.tar", "-C", dir).Run())
	index, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	require.NoError(t, validate.Index(index))
	manifest, err := index.IndexManifest()
	require.NoError(t, err)
	assert.Equal(t, "docker.io/library/agent:1", manifest.Manifests[0].Annotations["io.containerd.image.name"])
}

func TestCarrierBuildNotesAnAgentThatLoadsOneWay(t *testing.T) {
	for manifest, want := range map[string]string{
		"Premain-Class: a.Agent": "loads only at start",
		"Agent-Class: a.Agent":   "loads only into a running JVM",
	} {
		_, stderr, err := buildCarrier(t, carrierJAR(t, manifest), "-t", "agent:1", "-o", t.TempDir()+"/agent.tar")
		require.NoError(t, err)
		assert.Contains(t, stderr, want)
	}
}

func TestCarrierBuildRefusesBadInput(t *testing.T) {
	jar, dir := carrierJAR(t, carrierManifest), t.TempDir()
	out := dir + "/agent.tar"
	for want, args := range map[string][]string{
		"neither a Premain-Class nor an Agent-Class": {carrierJAR(t, "Main-Class: a.App"), "-t", "a/b:1", "-o", out},
		"is not a JAR":               {"carrier.go", "-t", "a/b:1", "-o", out},
		"missing.jar does not exist": {"missing.jar", "-t", "a/b:1", "-o", out},
		"name one JAR":               {"-t", "a/b:1", "-o", out},
		"name the image":             {jar, "-o", out},
		"--push, --output":           {jar, "-t", "a/b:1"},
		`--tag "a b" is not`:         {jar, "-t", "a b", "-o", out},
		`platform "arm64" is not`:    {jar, "-t", "a/b:1", "-o", out, "--platform", "arm64"},
		"would overwrite the JAR":    {jar, "-t", "a/b:1", "-o", jar},
		"not a regular file":         {jar, "-t", "a/b:1", "-o", dir},
		"no such file or directory":  {jar, "-t", "a/b:1", "-o", dir + "/none/agent.tar"},
	} {
		t.Run(want, func(t *testing.T) {
			_, _, err := buildCarrier(t, args...)
			require.ErrorContains(t, err, want)
			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestCarrierBuildOfADirectoryKeepsTheNames(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	dir, tag := filepath.Dir(carrierJAR(t, carrierManifest)), server.Listener.Addr().String()+"/agent:1"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), nil, 0o700))
	_, _, err := buildCarrier(t, dir, "--tag", tag, "--push")
	assert.ErrorContains(t, err, "--jar")

	out, _, err := buildCarrier(t, dir, "--jar", "my agent.jar", "--tag", tag, "--push")
	require.NoError(t, err)
	digest, err := name.NewDigest(out)
	require.NoError(t, err)
	img, err := remote.Image(digest)
	require.NoError(t, err)
	var entries []string
	files := tar.NewReader(mutate.Extract(img))
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		entries = append(entries, fmt.Sprintf("%s %o %s", header.Name, header.Mode, header.Linkname))
	}
	assert.Subset(t, entries, []string{"agent.jar 777 /remora-agent/my agent.jar", "remora-agent/my agent.jar 644 ", "remora-agent/tool 755 "})
}
