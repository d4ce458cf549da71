// Package payload holds the helper's binaries, to be streamed into containers. `make payload` builds them.
package payload

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

//go:embed bin
var binaries embed.FS

// Architectures lists, by Go's names, the processors that the helper is built for.
var Architectures = []string{"amd64", "arm64"}

// Binary is one helper. It is read in place, so a session costs no copy of it.
type Binary struct {
	io.ReaderAt

	Size   int64
	SHA256 [sha256.Size]byte
}

// described maps an architecture to its Binary. Hashing it for each session would cost more than most sessions.
var described sync.Map

// Helper returns the Linux helper for an architecture, named as Go or as `uname -m` names it.
func Helper(arch string) (Binary, error) {
	if binary, ok := described.Load(arch); ok {
		return binary.(Binary), nil
	}
	binary, err := helperIn(binaries, arch)
	if err == nil {
		described.Store(arch, binary)
	}
	return binary, err
}

func helperIn(files fs.FS, arch string) (Binary, error) {
	switch arch {
	case "x86_64":
		arch = "amd64"
	case "aarch64":
		arch = "arm64"
	}
	if !slices.Contains(Architectures, arch) {
		return Binary{}, fmt.Errorf("there is no helper for the architecture %q, only for %s", arch, strings.Join(Architectures, " and "))
	}
	// An embedded file needs no closing.
	file, err := files.Open("bin/remora-helper-" + arch)
	if err != nil {
		return Binary{}, fmt.Errorf("this program was built without the %s helper: build it with make, or run `make payload` before `go build`", arch)
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return Binary{ReaderAt: file.(io.ReaderAt), Size: size, SHA256: [sha256.Size]byte(hash.Sum(nil))}, err
}
