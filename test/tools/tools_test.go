package tools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// shell prepares a script that has hack/lib.sh and a cache of its own.
func shell(cache, script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euc", "source hack/lib.sh\n"+script)
	cmd.Dir, cmd.Env = tools.Root(), append(os.Environ(), "REMORA_CACHE="+cache)
	return cmd
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	cache := t.TempDir()
	out, err := shell(cache, `
		make_it() { mkdir "$1" && echo ran >>"$CACHE/runs"; }
		for i in 1 2 3 4; do once thing make_it & done
		wait`).Output()
	require.NoError(t, err)

	assert.Equal(t, strings.Repeat(filepath.Join(cache, "thing")+"\n", 4), string(out))
	runs, err := os.ReadFile(filepath.Join(cache, "runs"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", string(runs))
}

func TestAFailedInstallStartsAfresh(t *testing.T) {
	cache := t.TempDir()
	out, err := shell(cache, `half() { mkdir "$1"; touch "$1/half"; false; }; once thing half`).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "could not install thing")

	require.NoError(t, shell(cache, `once thing mkdir`).Run())
	assert.NoFileExists(t, filepath.Join(cache, "thing", "half"))
}

func TestWithoutCondaTheErrorSaysWhatToInstall(t *testing.T) {
	out, err := shell(t.TempDir(), `conda_client() { false; }; conda_package etcd 3`).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "etcd=3 comes from conda-forge, and none of micromamba, mamba and conda is on PATH")
}

func TestAnUnknownToolIsNamed(t *testing.T) {
	_, err := tools.Find("nonesuch")
	assert.ErrorContains(t, err, "unknown tool 'nonesuch'")
}
