// Package atomicfile writes files that a reader sees whole or not at all, even if the writer is killed.
package atomicfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"remora.dev/remora/internal/reason"
)

// Write replaces path with content. The mode is exact, whatever the umask.
func Write(path string, content []byte, mode fs.FileMode) error {
	return Copy(path, bytes.NewReader(content), mode, "", nil)
}

// Copy replaces path with all of from. If want is set and is not its hex SHA-256, path is left alone.
// The hash is spared if vouched is set, and reports true once from has been read.
func Copy(path string, from io.Reader, mode fs.FileMode, want string, vouched func() bool) error {
	// The draft has a fixed name, so that the next attempt clears what a killed one left. Callers see to it that a path has one writer at a time.
	return fill(path, path+draftSuffix, mode, func(w *os.File) error {
		size, err := io.Copy(w, from)
		if err != nil || want == "" || (vouched != nil && vouched()) {
			return err
		}
		return check(path, io.NewSectionReader(w, 0, size), want)
	})
}

func check(path string, content io.Reader, want string) error {
	hash := sha256.New()
	size, err := io.CopyBuffer(hash, content, make([]byte, 256<<10))
	if digest := hex.EncodeToString(hash.Sum(nil)); err == nil && digest != want {
		return reason.JARDigestMismatch.With("the %d bytes of %s have the digest %s, not %s", size, filepath.Base(path), digest, want)
	}
	return err
}

// Fill replaces path with what write produces, unless that fails. Of several writers, the last to finish wins.
func Fill(path string, mode fs.FileMode, write func(io.Writer) error) error {
	return fill(path, path+"."+strconv.FormatUint(rand.Uint64(), 36)+draftSuffix, mode, func(file *os.File) error { return write(file) })
}

const draftSuffix = ".remora-part"

func fill(path, draft string, mode fs.FileMode, write func(*os.File) error) error {
	_ = os.Remove(draft) // If it stays, opening fails.
	file, err := os.OpenFile(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Chmod(mode), file.Close())
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft) // The first error says more.
	}
	return err
}
