package jvms

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"

	"remora.dev/remora/test/tools"
)

// BuildHelper builds remora-helper into dir exactly as it is shipped, and returns its path.
func BuildHelper(dir string) (string, error) { return BuildHelperFor(dir, runtime.GOARCH) }

// BuildHelperFor is BuildHelper for another architecture.
func BuildHelperFor(dir, arch string) (string, error) {
	output, err := exec.Command("make", "-C", tools.Root(), "payload", "PAYLOAD_DIR="+dir, "PAYLOAD_ARCHS="+arch).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("make payload: %w\n%s", err, output)
	}
	return filepath.Join(dir, "remora-helper-"+arch), nil
}
