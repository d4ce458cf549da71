//go:build linux

package main

import (
	"io"
	"log"
	"net"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/cli/oci"
)

// startRegistry serves one registry to the host and to the node, which takes it for a mirror of
// every registry. So an image has the same name on both sides.
func (m *machine) startRegistry() error {
	if err := os.Mkdir("blobs", 0o700); err != nil {
		return err
	}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler("blobs")))
	outside, err := inherit(4)
	if err != nil {
		return err
	}
	m.serve(outside, handler)
	inside, err := net.Listen("tcp", ":5000")
	if err != nil {
		return err
	}
	m.serve(inside, handler)
	return m.pushSandboxImage()
}

func (m *machine) pushSandboxImage() error {
	layer, err := oci.RawLayer(oci.File{Path: "/sleep", Source: "guest/busybox", Mode: 0o755})
	if err != nil {
		return err
	}
	config := v1.Config{User: "65535:65535", Entrypoint: []string{"/sleep", "365d"}}
	img, err := oci.New(v1.Platform{OS: "linux", Architecture: "amd64"}, config, layer)
	if err != nil {
		return err
	}
	_, err = oci.Push(m.ctx, name.MustParseReference("127.0.0.1:5000/pause:1").(name.Tag), img)
	return err
}
