package oci

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Artifact is an image or an index of images.
type Artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// Push uploads an artifact with the credentials of docker login or podman login, and returns its
// name by digest.
func Push(ctx context.Context, tag name.Tag, a Artifact) (name.Digest, error) {
	digest, err := a.Digest()
	if err != nil {
		return name.Digest{}, err
	}
	err = remote.Push(tag, a, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if err != nil {
		return name.Digest{}, fmt.Errorf("push %s: %w", tag, err)
	}
	return tag.Digest(digest.String()), nil
}

// WriteArchive writes an index as a tar file in the OCI layout, and returns its name by digest.
// A failure leaves no partial file.
func WriteArchive(file string, tag name.Tag, index v1.ImageIndex) (name.Digest, error) {
	digest, err := index.Digest()
	if err == nil {
		err = writeArchive(file, tag, index)
	}
	if err != nil {
		return name.Digest{}, fmt.Errorf("write %s: %w", file, err)
	}
	return tag.Digest(digest.String()), nil
}

func writeArchive(file string, tag name.Tag, index v1.ImageIndex) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file")
	}
	work, err := os.MkdirTemp(filepath.Dir(file), ".image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	dir, packed := filepath.Join(work, "layout"), filepath.Join(work, "tar")
	oci, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	// containerd names an import by the first annotation and Podman by the second. Both know
	// Docker Hub as docker.io only.
	full := strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
	names := map[string]string{"io.containerd.image.name": full, "org.opencontainers.image.ref.name": full}
	if err := oci.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	if err := pack(packed, dir); err != nil {
		return err
	}
	return os.Rename(packed, file)
}

func pack(file, dir string) error {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	w := tar.NewWriter(out)
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return File{Path: "/" + path, Source: filepath.Join(dir, path), Dir: d.IsDir()}.write(w)
	})
	return errors.Join(err, w.Close(), out.Close())
}
