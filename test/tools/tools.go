// Package tools gives tests the paths of pinned programs, installing each on first use.
// The names, versions and sources are those of hack/tool.sh.
package tools

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var found sync.Map

// Find runs hack/tool.sh with args and returns the path that it prints. It serves code with
// no testing.TB at hand, such as TestMain.
func Find(args ...string) (string, error) {
	key := strings.Join(args, " ")
	if path, ok := found.Load(key); ok {
		return path.(string), nil
	}
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(Root(), "hack", "tool.sh"), args...)
	cmd.Stderr = io.MultiWriter(&stderr, os.Stderr)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("hack/tool.sh %s: %w\n%s", key, err, stderr.Bytes())
	}
	path := strings.TrimSpace(string(out))
	found.Store(key, path)
	return path, nil
}

// Path is Find for a test, which fails if the tool cannot be had.
func Path(t testing.TB, args ...string) string {
	t.Helper()
	path, err := Find(args...)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// JDK returns the JAVA_HOME of a JDK: 8, 11, 17, 21 or 25.
func JDK(t testing.TB, major int) string {
	t.Helper()
	return Path(t, "jdk", strconv.Itoa(major))
}

// Debian installs those of the packages that are missing.
func Debian(t testing.TB, packages ...string) {
	t.Helper()
	Path(t, append([]string{"debian"}, packages...)...)
}

// Root returns the top of the checkout. It panics if the process started outside it.
func Root() string { return root() }

var startDir, _ = os.Getwd()

var root = sync.OnceValue(func() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "hack", "tool.sh")); err == nil {
			return dir
		}
	}
	panic("run this inside Remora's checkout: no hack/tool.sh above " + startDir)
})

// Cache returns the directory that holds installed tools, shared by all checkouts.
func Cache() string {
	if dir := os.Getenv("REMORA_CACHE"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "remora")
}
