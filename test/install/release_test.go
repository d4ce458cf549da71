package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

const releaseImage = "m.io/remora:9.9.9"

// release runs a make target for version 9.9.9. It leaves the payload alone, which other tests are using.
func release(args ...string) *exec.Cmd {
	return command("make", append([]string{"--old-file=payload", "VERSION=9.9.9", "IMAGE=" + releaseImage}, args...)...)
}

func TestMakeInstall(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "my tools")
	output(t, release("install", "PREFIX="+prefix))
	checkBinary(t, filepath.Join(prefix, "bin"))
}

func TestMakeDist(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	output(t, release("dist", "DIST_DIR="+dist, "DIST_GOFLAGS=-buildvcs=false", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH))

	name := "remora_9.9.9_" + runtime.GOOS + "_" + runtime.GOARCH
	file := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dist, name))
		require.NoError(t, err)
		return data
	}
	assert.Contains(t, string(file("checksums.txt")), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(file(name+".tar.gz")), name))
	operator := operatorPod(t, parse(t, file("install.yaml"))).Spec.Containers[0]
	assert.Equal(t, releaseImage, operator.Image)
	assert.Equal(t, releaseImage, variables(t, operator)["RELATED_IMAGE_REMORA"])

	output(t, command("tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "-C", unpacked))
	checkBinary(t, filepath.Join(unpacked, name))

	_, err := try(release("dist", "DIST_DIR="+dist, "PLATFORMS=linux"))
	assert.ErrorContains(t, err, "PLATFORMS has linux: give linux/ARCH")
}

const annotatedPod = `
apiVersion: v1
kind: Pod
metadata: {name: shop, annotations: {remora.dev/inject-agent: "true"}}
spec: {containers: [{name: app, image: shop}]}
`

// checkBinary uses what is in bin from an empty directory, with no Go and no checkout in reach.
func checkBinary(t *testing.T, bin string) {
	t.Helper()
	home, remora, kubectl := t.TempDir(), filepath.Join(bin, "remora"), tools.Path(t, "kubectl")
	outside := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + bin}
		return cmd
	}
	run := func(program string, args ...string) string { return string(output(t, outside(program, args...))) }

	assert.Equal(t, "9.9.9\n", run(kubectl, "remora", "version"))
	assert.Contains(t, run(kubectl, "__complete", "remora", "im"), "images\t")
	assert.Contains(t, run(remora, "images"), releaseImage+"\n"+images.DefaultJaeger+"\n")
	assert.Contains(t, run(remora, "images", "--mirror=air.gap/c"), releaseImage+" air.gap/c/remora:9.9.9\n")
	_, err := try(outside(remora, "images", "--mirror=https://air.gap"))
	assert.ErrorContains(t, err, "give a registry")

	sample, err := os.ReadFile(filepath.Join(tools.Root(), "config", "samples", "javaagent.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(home, "input.yaml"), append(sample, "---"+annotatedPod...), 0o644))
	injected := run(remora, "inject", "-f", "input.yaml")
	assert.Contains(t, injected, "-javaagent:")
	assert.Contains(t, injected, "image: "+releaseImage)

	if runtime.GOOS == "linux" {
		app := jvms.Start(t, 17)
		run(remora, "attach", "pid/"+strconv.Itoa(app.PID), "--jar", jvms.Agent(t, "released"))
		assert.Equal(t, "1", app.Property("released.loads"))
	}
}
