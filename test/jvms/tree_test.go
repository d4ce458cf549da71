//go:build linux

package jvms_test

import (
	"bytes"
	"encoding/json"
	"io"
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

// kit is a directory with an agent that needs its file name and a library. It copies each file that its arguments name to
// the system property of that file's name.
func kit(t *testing.T) (jar, dir string) {
	t.Helper()
	dir = publicDir(t)
	copyFile(t, jvms.JAR(t, map[string]string{"Text.java": "public class Text {}"}), dir+"/lib/text.jar", 0o644)
	for name, text := range map[string]string{"a.txt": "the image's a", "b.txt": "the image's b", "c.txt": "the image's c"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return copyFile(t, jvms.JAR(t, map[string]string{"Kit.java": `import java.nio.file.*;
public class Kit {
    public static void premain(String args) throws Exception { agentmain(args); }
    public static void agentmain(String args) throws Exception {
        Class.forName("Text");
        System.setProperty("kit.jar", Paths.get(Kit.class.getProtectionDomain().getCodeSource().getLocation().toURI()).getFileName().toString());
        for (String file : args.split(",")) System.setProperty(Paths.get(file).getFileName().toString(), new String(Files.readAllBytes(Paths.get(file))));
        Files.createFile(Paths.get(System.getProperty("kit.work"), "log"));
    }
}`}, "Premain-Class: Kit", "Agent-Class: Kit", "Class-Path: lib/text.jar"), dir+"/kit-1.4.jar", 0o644), dir
}

func kitSettings(container string) settings.Agent {
	return settings.Agent{
		Name: "kit", Args: "${agent.dir}/a.txt,${agent.dir}/b.txt,${agent.dir}/conf/d.txt", Properties: map[string]string{"kit.work": "${work.dir}"},
		Files:  []settings.TextFile{{Path: "b.txt", Text: "${pod.name} ${secret:token}"}, {Path: "conf/d.txt", Key: "d"}},
		Values: map[string]string{"container.name": container},
	}
}

func assertKit(t *testing.T, app *jvms.Process, container string) {
	t.Helper()
	assert.Equal(t, "kit-1.4.jar", app.Property("kit.jar"), app.Output())
	assert.Equal(t, "the image's a", app.Property("a.txt"))
	assert.Equal(t, "shop-1 "+token, app.Property("b.txt"))
	assert.Equal(t, container+" of shop-1", app.Property("d.txt"))
	assert.NotContains(t, app.Output(), "remora: ")
}

const mountedText = "${container.name} of ${pod.name}"

func TestATreeAtStart(t *testing.T) {
	t.Parallel()
	jar, dir := kit(t)
	v := volume(filepath.Join(publicDir(t), "remora"))
	link, text := v.path(settings.JARPath("kit")), filepath.Join(v.path(settings.FilesDir("kit")), "d")
	initialize := func() string {
		pod, err := json.Marshal(settings.Pod{Containers: map[string][]settings.Agent{"app": {kitSettings("app")}, "other": {kitSettings("other")}}})
		require.NoError(t, err)
		install := exec.Command(helperBin, "install", "--dir", string(v))
		install.Env = []string{settings.EnvSettings + "=" + string(pod), settings.EnvPodName + "=shop-1"}
		return succeed(t, install) + succeed(t, exec.Command(helperBin, "add", "--as=c.txt", dir+"/a.txt", link)) +
			succeed(t, exec.Command(helperBin, "copy", "--dir="+dir, jar, link))
	}
	copyFile(t, fileWith(t, token), filepath.Join(v.path(settings.SecretsDir("kit")), "token"), 0o644)

	assert.Contains(t, initialize(), "conf/d.txt was not mounted")
	app := v.start(t, jvms.Default)
	requireProblem(t, wire.NotLoaded, reason.AgentFilesMissing, inspecting("kit", app.PID).inProcess(t), "conf/d.txt")
	app.Stop()

	copyFile(t, fileWith(t, mountedText), text, 0o644)
	assert.Empty(t, initialize())
	require.NoError(t, os.Remove(text))
	assert.Empty(t, initialize(), "init containers may run again after the ConfigMap has gone")
	for _, container := range []string{"app", "other"} {
		assertKit(t, jvms.Start(t, jvms.Default, v.path(settings.JavaOption(container))), container)
		added, err := os.ReadFile(filepath.Join(filepath.Dir(link), container, "c.txt"))
		require.NoError(t, err)
		assert.Equal(t, "the image's a", string(added))
	}

	mounted := jvms.Start(t, jvms.Default, "-Dkit.work="+publicDir(t), "-javaagent:"+link+"="+dir+"/a.txt")
	assert.Equal(t, "kit-1.4.jar", mounted.Property("kit.jar"), "attach-mode: mount")
}

func TestATreeLive(t *testing.T) {
	t.Parallel()
	tree, info := agentjar.Scan(kit(t))
	stream, err := io.ReadAll(io.NewSectionReader(agentjar.Stream(tree), 0, tree.Size()))
	require.NoError(t, err)
	app := jvms.Start(t, jvms.Default)
	c := &call{jar: stream, Request: wire.Request{
		Mode: wire.Attach, PID: app.PID, Agent: kitSettings("app"), JAR: wire.JAR{Size: tree.Size(), Tree: tree},
		PodInfo: settings.PodInfo{PodName: "shop-1"}, Secrets: map[string][]byte{"token": []byte(token)},
	}}
	c.Agent.SHA256, c.Agent.Files[1].Text = info.SHA256, mountedText

	c.jar = bytes.Replace(stream, []byte("the image's c"), []byte("someone else!"), 1)
	requireProblem(t, wire.Retry, reason.JARDigestMismatch, c.through(t), "c.txt")
	c.jar, tree[1].Path = stream, "../a.txt"
	requireProblem(t, wire.Refused, reason.AgentSettingsInvalid, c.through(t), "leaves its directory")
	assertUntouched(t, app)

	tree[1].Path = "a.txt"
	requireOutcome(t, wire.Loaded, c.through(t))
	assertKit(t, app, "app")
}
