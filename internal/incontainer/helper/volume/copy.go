package volume

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/reason"
)

// Copy puts the JAR at src, following links, at dst. If sha256 is set, the JAR must have that digest.
// It leaves a receipt beside dst, which tells the launcher the digest or the problem.
func Copy(src, dst, sha256 string) error {
	if err := sharedDir(filepath.Dir(dst)); err != nil {
		return err
	}
	digest, problem := copyJAR(src, dst, sha256)
	err := atomicfile.Write(launcher.ReceiptPath(dst), launcher.Receipt(digest, problem), 0o644)
	if problem != nil {
		return errors.Join(problem, err)
	}
	return err
}

func copyJAR(src, dst, sha256 string) (string, *reason.Problem) {
	file, _, problem := agentjar.Open(src, src)
	if problem != nil {
		return "", problem
	}
	defer file.Close() //nolint:errcheck // only read
	// A pod's init containers run again when its sandbox is remade; the volume may not have room for two copies.
	_ = os.Remove(dst)
	digest, err := atomicfile.Copy(dst, file, 0o644, sha256)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return "", reason.DiskFull.With("there is no room for %s", dst)
	}
	return digest, reason.Of(err)
}
