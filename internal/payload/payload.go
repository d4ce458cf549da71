// Package payload holds the helper's binaries, to be streamed into containers. `make payload` builds them.
package payload

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

//go:embed bin
var binaries embed.FS

// Architectures lists, by Go's names, the processors that the helper is built for.
var Architectures = []string{"amd64", "arm64"}

// Helper returns the Linux helper for an architecture, named as Go or as `uname -m` names it.
func Helper(arch string) ([]byte, error) { return helperIn(binaries, arch) }

func helperIn(files fs.FS, arch string) ([]byte, error) {
	switch arch {
	case "x86_64":
		arch = "amd64"
	case "aarch64":
		arch = "arm64"
	}
	if !slices.Contains(Architectures, arch) {
		return nil, fmt.Errorf("there is no helper for the architecture %q, only for %s", arch, strings.Join(Architectures, " and "))
	}
	binary, err := fs.ReadFile(files, "bin/remora-helper-"+arch)
	if err != nil {
		return nil, fmt.Errorf("this program was built without the %s helper: build it with make, or run `make payload` before `go build`", arch)
	}
	return binary, nil
}
