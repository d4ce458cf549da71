//go:build linux

package jvms_test

import (
	"debug/elf"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/attacher/payload"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/test/jvms"
)

func TestTheHelperIsStaticAndWithinTheStorageThatAdmissionAllowsFor(t *testing.T) {
	t.Parallel()
	const settingsBytes = 120 << 10
	for _, arch := range payload.Architectures {
		path, err := jvms.BuildHelperFor(t.TempDir(), arch)
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Less(t, info.Size()+int64(len(launcher.JAR))+settingsBytes, int64(settings.HelperBytes), arch)

		binary, err := elf.Open(path)
		require.NoError(t, err)
		assert.Equal(t, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch], binary.Machine)
		assert.Nil(t, binary.Section(".interp"), arch)
		require.NoError(t, binary.Close())
	}
}
