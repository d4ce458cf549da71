// Package jvms gives tests real JVMs, and small apps and agents to run in them.
package jvms

import (
	"archive/zip"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// Versions are the HotSpot releases that Remora supports.
var Versions = []int{8, 11, 17, 21, 25}

// Default is the release for tests in which the version does not matter.
const Default = 17

var (
	//go:embed java/App.java
	appSource string
	//go:embed java/Agent.java
	agentSource string
	//go:embed java/Busy.java
	busySource string
	//go:embed java/Hoard.java
	hoardSource string
)

// Tool returns the path of a JDK's program, such as "java" or "keytool".
func Tool(t testing.TB, major int, name string) string {
	t.Helper()
	return filepath.Join(tools.JDK(t, major), "bin", name)
}

// App returns a runnable JAR whose main class is app.App. Start runs it and talks to it.
func App(t testing.TB) string {
	t.Helper()
	return JAR(t, map[string]string{"App.java": appSource}, "Main-Class: app.App")
}

// Busy returns a JAR with app.App and app.Busy, which has something for each kind of profile to find.
func Busy(t testing.TB) string {
	t.Helper()
	return JAR(t, map[string]string{"App.java": appSource, "Busy.java": busySource}, "Main-Class: app.Busy")
}

// Hoard returns a runnable JAR that fills its heap with objects of OrderClass, and can be made to crash.
func Hoard(t testing.TB) string {
	t.Helper()
	return JAR(t, map[string]string{"Hoard.java": hoardSource}, "Main-Class: app.Hoard")
}

// Agent returns an agent that loads at start and live. Its name is its Java package, and prefixes the system
// properties that it sets: NAME.loads (a count), NAME.args, NAME.way and NAME.retransform.
// Its arguments may begin with "throw", "hang", "exit", "halt" or "listen:PORT".
func Agent(t testing.TB, name string) string {
	t.Helper()
	return AgentWith(t, name, "Premain-Class: "+name+".Agent", "Agent-Class: "+name+".Agent")
}

// AgentWith is Agent with a manifest of the caller's choice.
func AgentWith(t testing.TB, name string, manifest ...string) string {
	t.Helper()
	return JAR(t, map[string]string{"Agent.java": strings.ReplaceAll(agentSource, "probe", name)}, manifest...)
}

// JAR compiles sources (by file name) to Java 8 bytecode, and packs them with the manifest's lines.
// The file is cached by content and shared between tests, so copy it before changing it.
func JAR(t testing.TB, sources map[string]string, manifest ...string) string {
	t.Helper()
	classes := cached(t, sources, func(dir string) { compile(t, sources, dir) })
	dir := cached(t, []any{classes, manifest}, func(dir string) { pack(t, classes, manifest, filepath.Join(dir, "test.jar")) })
	return filepath.Join(dir, "test.jar")
}

// cached returns the directory that fill made for key, now or in an earlier run.
func cached(t testing.TB, key any, fill func(dir string)) string {
	t.Helper()
	parent := filepath.Join(tools.Cache(), "jars")
	dir := filepath.Join(parent, fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", key))))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	require.NoError(t, os.MkdirAll(parent, 0o755))
	draft, err := os.MkdirTemp(parent, "draft")
	require.NoError(t, err)
	defer os.RemoveAll(draft) //nolint:errcheck // gone already, unless another test won
	require.NoError(t, os.Chmod(draft, 0o755))
	fill(draft)
	if err := os.Rename(draft, dir); err != nil {
		require.DirExists(t, dir, "%v", err)
	}
	return dir
}

func compile(t testing.TB, sources map[string]string, out string) {
	t.Helper()
	dir := t.TempDir()
	args := []string{"-J-XX:TieredStopAtLevel=1", "--release", "8", "-encoding", "UTF-8", "-d", out}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		path := filepath.Join(dir, filepath.Base(name))
		require.NoError(t, os.WriteFile(path, []byte(sources[name]), 0o644))
		args = append(args, path)
	}
	output, err := exec.Command(Tool(t, Default, "javac"), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func pack(t testing.TB, classes string, manifest []string, path string) {
	t.Helper()
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	entry, err := archive.Create("META-INF/MANIFEST.MF")
	require.NoError(t, err)
	_, err = fmt.Fprintf(entry, "Manifest-Version: 1.0\n%s\n\n", strings.Join(manifest, "\n"))
	require.NoError(t, err)
	require.NoError(t, archive.AddFS(os.DirFS(classes)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}
