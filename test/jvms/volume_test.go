//go:build linux

package jvms_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func TestInstallNeverBlocksThePod(t *testing.T) {
	t.Parallel()
	for text, warning := range map[string]string{
		"":                            "",
		"{":                           "REMORA_SETTINGS is not valid",
		`{"containers":{"../up":[]}}`: "not a plain file name",
		`{"containers":{"app":[{"name":"../up"}]}}`: "not a plain file name",
	} {
		dir := t.TempDir()
		for range 2 {
			install := exec.Command(helperBin, "install", "--dir", dir)
			install.Env = []string{settings.EnvSettings + "=" + text}
			output := succeed(t, install)
			assert.Contains(t, output, warning)
			assert.Equal(t, warning == "", output == "")
		}
		assert.Nil(t, agentjar.Describe(dir+"/launcher.jar").Problem)
		assert.Contains(t, succeed(t, exec.Command(dir+"/remora-helper", "check", "/none")), "JARMissing")
	}
}

func TestEachStepMayHaveAnotherUser(t *testing.T) {
	t.Parallel()
	v := volume(publicDir(t))
	jar := copyFile(t, jvms.Agent(t, "probe"), filepath.Join(publicDir(t), "a.jar"), 0o644)
	run := func(uid int, argv ...string) {
		cmd := command(append(append(as(t, uid, uid), "sh", "-c", `umask 077; exec "$@"`, "sh"), argv...))
		cmd.Env = append(os.Environ(), settings.EnvSettings+`={"containers":{"app":[{"name":"probe"}]}}`)
		assert.Empty(t, succeed(t, cmd))
	}
	run(1001, helperBin, "install", "--dir", string(v))
	run(1002, string(v)+"/remora-helper", "copy", jar, v.path(settings.JARPath("probe")))
	app := startContainer(t, jvms.Default, ownTmp+appAs(t, 1003, 1003), "_JAVA_OPTIONS="+v.option())
	requireOutcome(t, wire.AlreadyLoaded, inspecting("probe", app.init).inProcess(t))
}

func TestCheck(t *testing.T) {
	t.Parallel()
	agent, dir := jvms.Agent(t, "probe"), publicDir(t)
	good := copyFile(t, agent, dir+"/good.jar", 0o444)
	private := copyFile(t, agent, dir+"/private.jar", 0o600)
	hidden := copyFile(t, agent, dir+"/closed/a.jar", 0o644)
	require.NoError(t, os.Chmod(dir+"/closed", 0o750))
	require.NoError(t, os.Symlink(good, dir+"/good-link"))
	require.NoError(t, os.Symlink("closed/../good.jar", dir+"/by-closed"))
	check := func(path string) (jar settings.JAR) {
		require.NoError(t, json.Unmarshal([]byte(succeed(t, exec.Command(helperBin, "check", path))), &jar))
		return jar
	}
	found := check(dir + "/good-link")
	assert.Equal(t, agentjar.Describe(agent).SHA256, found.SHA256)
	assert.Equal(t, "good.jar", found.Name)
	for path, detail := range map[string]string{private: "private.jar has mode 0600", hidden: "closed has mode 0750", dir + "/by-closed": "closed has mode 0750"} {
		problem := check(path).Problem
		require.True(t, reason.JARUnreadable.Is(problem), path)
		assert.Contains(t, problem.Detail, detail)
	}
}
