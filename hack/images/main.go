// Command images packs the binaries under DIR/ARCH into Remora's image, and writes or pushes it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/cli/oci"
)

var (
	tagName   = flag.String("image", "", "the image's name")
	platforms = flag.String("platforms", "", "a comma-separated list, such as linux/amd64,linux/arm64")
	binaries  = flag.String("binaries", "", "the directory with one directory of binaries per architecture")
	output    = flag.String("output", "", "write an OCI archive here instead of pushing")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	digest, err := run()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(digest)
}

func run() (name.Digest, error) {
	tag, err := name.NewTag(*tagName)
	if err != nil {
		return name.Digest{}, fmt.Errorf("IMAGE %q: %w", *tagName, err)
	}
	targets, err := oci.ParsePlatforms(*platforms)
	if err != nil {
		return name.Digest{}, err
	}
	index, err := oci.Index(targets, func(p v1.Platform) (v1.Image, error) {
		return oci.Remora(p, filepath.Join(*binaries, p.Architecture), oci.Layer)
	})
	if err != nil {
		return name.Digest{}, err
	}
	if *output != "" {
		return oci.WriteArchive(*output, tag, index)
	}
	return oci.Push(context.Background(), tag, index)
}
