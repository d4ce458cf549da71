package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"strings"
)

// The limits of an agent's tree.
const (
	MaxTreeBytes = 512 << 20
	MaxTreeFiles = 2000
	MaxPathBytes = 255
)

// Tree lists an agent's files. The first is its JAR.
type Tree []TreeFile

// TreeFile is one regular file of a Tree.
type TreeFile struct {
	// Path is relative to the tree, with slashes.
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
	// Source is where the file was found. It does not travel.
	Source string `json:"-"`
}

// Size is the sum of the files' sizes.
func (t Tree) Size() (size int64) {
	for _, file := range t {
		size += file.Size
	}
	return size
}

// Digest covers each file's path and content.
func (t Tree) Digest() string {
	hash := sha256.New()
	for _, file := range t {
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00", file.Path, file.SHA256)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// IsTreePath reports whether a path is clean and relative, and stays inside a tree.
func IsTreePath(path string) bool {
	return fs.ValidPath(path) && path != "." && len(path) <= MaxPathBytes && !strings.Contains(path, "\x00")
}

// IsPlain reports whether a JVM can load a JAR by this name. Under the POSIX locale it cannot open one that is not ASCII,
// and some characters break the URLs and path lists that agents make of it.
func IsPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`!#%:?\`, r) })
}

// JARName is the name that the copy of a JAR gets: its own if it can, since some agents look for themselves by it.
func JARName(base string) string {
	if !strings.HasSuffix(base, ".jar") || !IsPlain(base) || len(base) > 200 {
		return "agent.jar"
	}
	return base
}
