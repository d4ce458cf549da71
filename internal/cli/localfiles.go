package cli

import (
	"archive/tar"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
)

// What comes from a production pod is for its owner alone.
const (
	privateFile = 0o600
	privateDir  = 0o700
)

// writeFile replaces a file only once write has succeeded.
func writeFile(name string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	began := false
	err := atomicfile.Fill(name, privateFile, func(out io.Writer) error {
		began = true
		return write(out)
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !began {
		return fmt.Errorf("cannot write %s: %w", name, pathErr.Err)
	}
	return err
}

// writeDirectory unpacks the tar archive that write produces.
func writeDirectory(dir string, write func(io.Writer) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		written <- err
		_ = writer.CloseWithError(err)
	}()
	err := unpack(dir, reader)
	if err == nil {
		_, err = io.Copy(io.Discard, reader)
	}
	_ = reader.CloseWithError(err)
	return cmp.Or(<-written, err)
}

// unpack takes only files and directories, and none outside dir: the archive comes from a tenant's container.
func unpack(dir string, from io.Reader) error {
	archive := tar.NewReader(from)
	header, err := archive.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := os.MkdirAll(dir, privateDir); err != nil {
		return err
	}
	root, openErr := os.OpenRoot(dir)
	if openErr != nil {
		return openErr
	}
	defer root.Close() //nolint:errcheck // its files are closed one by one
	for ; err == nil; header, err = archive.Next() {
		name := filepath.FromSlash(header.Name)
		switch header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(name, privateDir)
		case tar.TypeReg:
			err = unpackFile(root, name, header, archive)
		default:
			err = fmt.Errorf("%q is neither a file nor a directory", header.Name)
		}
		if err != nil {
			return err
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// unpackFile replaces a file only by a whole copy.
func unpackFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	draft := filepath.Join(filepath.Dir(name), ".remora-part-"+rand.Text())
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile)
	if err != nil {
		return err
	}
	defer root.Remove(draft) //nolint:errcheck // after the rename it is gone
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Close(), root.Chtimes(draft, header.ModTime, header.ModTime)); err != nil {
		return err
	}
	return root.Rename(draft, name)
}
