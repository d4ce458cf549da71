package oci

import (
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/settings"
)

// Binaries are the programs in Remora's image.
var Binaries = []string{"remora-helper", "remora-attacher", "remora"}

// Remora returns the same image as the Dockerfile does, from the binaries in dir. Each has its
// own layer, made by pack, so a node pulls only those that changed.
func Remora(platform v1.Platform, dir string, pack func(...File) (v1.Layer, error)) (v1.Image, error) {
	contents := [][]File{{
		{Path: "/tmp", Dir: true, Mode: 0o1777},
		// As a volume, the image's root has what an init container would have written.
		{Path: "/" + launcher.JARName, Data: launcher.JAR},
		{Path: "/" + path.Base(settings.HelperPath), Link: settings.ImageHelperPath[1:]},
		{Path: "/" + path.Base(settings.HomesDir), Dir: true},
	}}
	for _, name := range Binaries {
		contents = append(contents, []File{{Path: "/usr/local/bin/" + name, Source: filepath.Join(dir, name), Mode: 0o755}})
	}
	var layers []v1.Layer
	for _, files := range contents {
		layer, err := pack(files...)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return New(platform, v1.Config{
		User:       NonRoot,
		Entrypoint: []string{"/usr/local/bin/remora"},
		Env:        []string{"PATH=/usr/local/bin"},
		Labels: map[string]string{
			"org.opencontainers.image.title":    "Remora",
			"org.opencontainers.image.licenses": "Apache-2.0",
		},
	}, layers...)
}
