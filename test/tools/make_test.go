package tools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// checkout makes a small module that has the project's Makefile and lint rules.
func checkout(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"Makefile", ".golangci.yml", "hack"} {
		require.NoError(t, os.Symlink(filepath.Join(tools.Root(), name), filepath.Join(dir, name)))
	}
	files["go.mod"] = "module remora.dev/remora\n\ngo 1.26\n"
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func runMake(dir string, args ...string) (string, error) {
	cmd := exec.Command("make", args...)
	// The variables given to an enclosing make would apply here too.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "MAKEFLAGS=", "PKG=./...", "RUN=.", "PWD="+dir)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestLintDoesNotDependOnWhereTheCodeWasLintedBefore(t *testing.T) {
	first := checkout(t, map[string]string{"small.go": `// Package small has one excused finding.
package small

import "errors"

// ` + t.TempDir() + ` keeps earlier runs out of this one.

// Same compares errors.
func Same(err error) bool {
	return err == errors.ErrUnsupported //nolint:errorlint // The excuse is read from the file.
}
`})
	out, err := runMake(first, "lint")
	require.NoError(t, err, out)

	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(first, moved))
	out, err = runMake(moved, "lint")
	assert.NoError(t, err, out)
}

func TestATestRunsAgainWhenOnlyAProgramThatItStartsHasChanged(t *testing.T) {
	dir := checkout(t, map[string]string{"program.sh": "exit 0", "small_test.go": `package small

import (
	"os/exec"
	"testing"
)

func TestProgram(t *testing.T) {
	if err := exec.Command("/bin/sh", "program.sh").Run(); err != nil {
		t.Fatal(err)
	}
}
`})
	out, err := runMake(dir, "test")
	require.NoError(t, err, out)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "program.sh"), []byte("exit 7"), 0o644))
	out, err = runMake(dir, "test")
	require.Error(t, err, out)
	assert.Contains(t, out, "exit status 7")
}

func TestLintHoldsTheImportDirection(t *testing.T) {
	const internal = "remora.dev/remora/internal/"
	forbidden := map[string]string{
		"operator/a/b": "attacher", "attacher/a": "operator", "agent/a": "telemetry", "incontainer/a": "agent",
		"protocol/a": "incontainer", "telemetry/a": "agent", "reason": "protocol",
	}
	files := map[string]string{}
	add := func(dir, imports string) {
		files["internal/"+dir+"/p.go"] = "// Package p is a part.\npackage p\n" + imports
	}
	for from, to := range forbidden {
		add(to, "")
		add(from, "\nimport _ \""+internal+to+"\" // A part.\n")
	}
	add("operator/allowed", "\nimport _ \""+internal+"agent\" // A part.\n")
	out, err := runMake(checkout(t, files), "lint")
	require.Error(t, err, out)
	for from, to := range forbidden {
		assert.Regexp(t, "internal/"+from+"/p.go.*'"+internal+to+"' is not allowed", out)
	}
	assert.NotContains(t, out, "operator/allowed")
}
