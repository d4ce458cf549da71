// Package oci builds OCI images without a container engine. The same input always gives the
// same digest.
package oci

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// File is one entry of a layer, owned by root. Its parent directories are implied.
type File struct {
	// Path is absolute.
	Path string
	// Source names a local file to read. Without it, Data is the content.
	Source string
	Data   []byte
	// Link makes the entry a symbolic link to this target.
	Link string
	// Dir makes the entry a directory.
	Dir bool
	// Mode is as for chmod. It defaults to 0644, and to 0755 for a directory.
	Mode int64
}

// Layer packs files into a compressed layer. It holds none in memory, and so reads them each time that the layer is read.
func Layer(files ...File) (v1.Layer, error) {
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(archive(w, files)) }()
		return r, nil
	}, tarball.WithMediaType(types.OCILayer))
}

// RawLayer packs files without compression, for when the network is faster than the CPU.
func RawLayer(files ...File) (v1.Layer, error) {
	var data bytes.Buffer
	if err := archive(&data, files); err != nil {
		return nil, err
	}
	return static.NewLayer(data.Bytes(), types.OCIUncompressedLayer), nil
}

func archive(out io.Writer, files []File) error {
	entries := map[string]File{}
	for _, f := range files {
		if !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path || f.Path == "/" {
			return fmt.Errorf("path %q in an image must be absolute, clean and below /", f.Path)
		}
		entries[f.Path] = f
		for dir := path.Dir(f.Path); dir != "/"; dir = path.Dir(dir) {
			if _, ok := entries[dir]; !ok {
				entries[dir] = File{Path: dir, Dir: true}
			}
		}
	}
	w := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := entries[name].write(w); err != nil {
			return fmt.Errorf("pack %s: %w", name, err)
		}
	}
	return w.Close()
}

func (f File) write(w *tar.Writer) (err error) {
	h := &tar.Header{Name: f.Path[1:], Mode: cmp.Or(f.Mode, 0o644), ModTime: time.Unix(0, 0)}
	switch {
	case f.Dir:
		h.Typeflag, h.Name, h.Mode = tar.TypeDir, h.Name+"/", cmp.Or(f.Mode, 0o755)
		return w.WriteHeader(h)
	case f.Link != "":
		h.Typeflag, h.Linkname, h.Mode = tar.TypeSymlink, f.Link, 0o777
		return w.WriteHeader(h)
	}
	var content io.Reader = bytes.NewReader(f.Data)
	if h.Typeflag, h.Size = tar.TypeReg, int64(len(f.Data)); f.Source != "" {
		file, err := os.Open(f.Source)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only read
		info, err := file.Stat()
		if err != nil {
			return err
		}
		content, h.Size = file, info.Size()
	}
	if err := w.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}
