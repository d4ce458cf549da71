package rig

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/test/tools"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// Layer packs files without compression, which an emulated node would be slow to undo. The node
// pulls a layer once, however many images share it.
func (r *Rig) Layer(files ...oci.File) v1.Layer {
	r.t.Helper()
	layer, err := oci.RawLayer(files...)
	r.must(err)
	return layer
}

// Image builds and pushes an image, and returns its name.
func (r *Rig) Image(repository string, config v1.Config, layers ...v1.Layer) string {
	r.t.Helper()
	img, err := oci.New(platform, config, layers...)
	r.must(err)
	return r.Push(repository, img)
}

// Push pushes an image under a tag made from its digest, and returns its name. The cluster's own
// registry mirrors every other, so pods can also name it as ANY.HOST/repository:tag.
func (r *Rig) Push(repository string, a oci.Artifact) string {
	r.t.Helper()
	digest, err := a.Digest()
	r.must(err)
	return r.PushAs(repository+":"+digest.Hex[:12], a)
}

// PushAs is Push with a tag of the caller's choice, as in "cryostat:4.1.0".
func (r *Rig) PushAs(repositoryAndTag string, a oci.Artifact) string {
	r.t.Helper()
	tag, err := name.NewTag(r.Registry + "/" + repositoryAndTag)
	r.must(err)
	_, err = oci.Push(r.ctx(), tag, a)
	r.must(err)
	return tag.String()
}

// Carrier pushes the image that remora carrier build makes of an agent, and returns its name.
func (r *Rig) Carrier(jar string) string {
	r.t.Helper()
	return r.CarrierOf(jar, "")
}

// CarrierOf is Carrier for an agent with a directory.
func (r *Rig) CarrierOf(jar, dir string) string {
	r.t.Helper()
	index, _, err := oci.Carrier(jar, dir, []v1.Platform{platform})
	r.must(err)
	return r.Push("carrier", index)
}

// RemoraImage pushes the image of the working tree, and returns its name.
func (r *Rig) RemoraImage() string {
	r.t.Helper()
	return r.once("remora", func() string {
		img, err := oci.Remora(platform, filepath.Dir(r.Remora()), oci.RawLayer)
		r.must(err)
		return r.Push("remora", img)
	})
}

// Remora builds the working tree, and returns the path of its remora binary.
func (r *Rig) Remora() string {
	r.t.Helper()
	return r.once("binaries", func() string {
		defer r.lock("build-"+hash(tools.Root()), syscall.LOCK_EX)()
		r.t.Logf("Building Remora")
		// Without the commit in them, unchanged binaries keep their layers.
		r.Run("make", "image-binaries", "PLATFORMS="+platform.String(), "IMAGE_GOFLAGS=-buildvcs=false")
		return filepath.Join(tools.Root(), "bin", platform.String(), "remora")
	})
}

// ShellLayer holds a static busybox as /bin/sh and the usual commands.
func (r *Rig) ShellLayer() v1.Layer {
	r.t.Helper()
	busybox := r.Tool("busybox")
	files := []oci.File{{Path: "/bin/busybox", Source: busybox, Mode: 0o755}}
	for _, applet := range strings.Fields(r.Run(busybox, "--list")) {
		if applet != "busybox" {
			files = append(files, oci.File{Path: "/bin/" + applet, Link: "busybox"})
		}
	}
	return r.Layer(files...)
}

// ShellImage has a shell and no JVM. It sleeps.
func (r *Rig) ShellImage() string {
	r.t.Helper()
	return r.once("shell", func() string {
		config := v1.Config{User: AppUser, Env: []string{"PATH=/bin"}, Cmd: []string{"sleep", "365d"}}
		return r.Image("shell", config, r.ShellLayer(), r.Layer(tmp))
	})
}

var tmp = oci.File{Path: "/tmp", Dir: true, Mode: 0o1777}

// Tree lists the files under a local directory as they would lie under target.
func (r *Rig) Tree(dir, target string) []oci.File {
	r.t.Helper()
	var files []oci.File
	r.must(filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		// A umask must not hide files from the container's user.
		mode := int64(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		files = append(files, oci.File{Path: filepath.Join(target, path[len(dir):]), Source: path, Mode: mode})
		return nil
	}))
	return files
}
