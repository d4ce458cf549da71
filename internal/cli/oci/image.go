package oci

import (
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// NonRoot is the user and group of Remora's images.
const NonRoot = "65532:65532"

// New returns an image of these layers on an empty base.
func New(platform v1.Platform, config v1.Config, layers ...v1.Layer) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		Variant:      platform.Variant,
		Config:       config,
		RootFS:       v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

// Index joins one image for each platform into a multi-arch image.
func Index(platforms []v1.Platform, build func(v1.Platform) (v1.Image, error)) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, p := range platforms {
		img, err := build(p)
		if err != nil {
			return nil, fmt.Errorf("build for %s: %w", p, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &p}})
	}
	return index, nil
}

// ParsePlatforms reads a comma-separated list such as "linux/amd64,linux/arm64", and drops repeats.
func ParsePlatforms(list string) ([]v1.Platform, error) {
	var platforms []v1.Platform
	seen := map[string]bool{}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		p, err := v1.ParsePlatform(item)
		if err != nil || p.OS != "linux" || p.Architecture == "" {
			return nil, fmt.Errorf("platform %q is not of the form linux/ARCH, such as linux/arm64", item)
		}
		if !seen[item] {
			platforms = append(platforms, *p)
		}
		seen[item] = true
	}
	return platforms, nil
}
