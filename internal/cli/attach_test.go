//go:build linux

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/test/jvms"
)

func runAttach(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return remora(t.Context(), append([]string{"attach"}, args...)...)
}

func TestAttachToAProcess(t *testing.T) {
	jvm, jar := jvms.Start(t, 17), jvms.Agent(t, "probe")
	target := fmt.Sprintf("pid/%d", jvm.PID)

	out, err := runAttach(t, target, "--jar", jar, "--dry-run")
	require.NoError(t, err)
	assert.Contains(t, out, "agent would load")
	assert.Empty(t, jvm.Property("probe.loads"))

	out, err = runAttach(t, target, "--jar", jar, "--args", "a=b,c d", "--property", "colour=red,green")
	require.NoError(t, err)
	assert.Contains(t, out, target+": agent loaded")
	assert.Equal(t, "a=b,c d", jvm.Property("probe.args"))
	assert.Equal(t, "red,green", jvm.Property("colour"))

	out, err = runAttach(t, target, "--jar", jar, "--in-container")
	require.NoError(t, err)
	assert.Contains(t, out, "already loaded")
	assert.Equal(t, "1", jvm.Property("probe.loads"))
}

func TestAttachTakesADirectoryAndFiles(t *testing.T) {
	jvm, dir := jvms.Start(t, 17), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(jvms.Agent(t, "probe")))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kept"), []byte("kept"), 0o600))
	_, err := runAttach(t, fmt.Sprintf("pid/%d", jvm.PID), "--dir", dir, "--jar", "test.jar", "--file", "attach.go", "--file", "root.go:conf/a", "--args", "${agent.dir}")
	require.NoError(t, err)
	copied := jvm.Property("probe.args")
	assert.NotEqual(t, dir, copied)
	for _, name := range []string{"test.jar", "kept", "attach.go", "conf/a"} {
		assert.FileExists(t, filepath.Join(copied, name))
	}
}

func TestAttachRunsThePresetsCheck(t *testing.T) {
	// It has the class of Jolokia's agent, and never sets that one's property.
	const class = "org.jolokia.jvmagent.JvmAgent"
	jar := jvms.JAR(t, map[string]string{"JvmAgent.java": "package org.jolokia.jvmagent; public class JvmAgent { public static void agentmain(String a) {} }"}, "Agent-Class: "+class)
	for _, flag := range []string{"--in-container=false", "--in-container"} {
		jvm := jvms.Start(t, 17)
		_, err := runAttach(t, fmt.Sprintf("pid/%d", jvm.PID), "--jar", jar, "--timeout", "2s", flag)
		assert.ErrorContains(t, err, "has not set the property jolokia.agent")
		assert.Empty(t, jvm.Property("jolokia.port"), "it gets no settings")
	}
}

func TestAttachAgainCallsAnAgentThatFailedOrWorks(t *testing.T) {
	for _, major := range []int{8, 25} {
		jvm := jvms.Start(t, major, "-Down=app")
		attach := func(args ...string) (string, error) {
			return runAttach(t, append([]string{fmt.Sprintf("pid/%d", jvm.PID), "--jar", jvms.Agent(t, "probe")}, args...)...)
		}
		_, err := attach("--args", "throw", "--property", "colour=red")
		require.ErrorContains(t, err, "told to throw")
		assert.NotContains(t, err.Error(), "earlier")
		_, err = attach("--args", "start")
		require.ErrorContains(t, err, "an earlier load failed")
		require.ErrorContains(t, err, "--again")
		assert.Equal(t, "1", jvm.Property("probe.loads"))

		_, err = attach("--again", "--args", "start", "--property", "colour=blue", "--property", "own=ours")
		require.NoError(t, err)
		assert.Equal(t, "blue", jvm.Property("colour"))
		assert.Equal(t, "app", jvm.Property("own"))
		out, err := attach("--args", "start")
		require.NoError(t, err)
		assert.Regexp(t, "already loaded.*--again", out)
		_, err = attach("--args", "stop")
		require.ErrorContains(t, err, "--again")
		assert.Equal(t, "2", jvm.Property("probe.loads"))

		_, err = attach("--again", "--args", "stop", "--file", "attach.go")
		require.NoError(t, err)
		assert.Equal(t, "stop", jvm.Property("probe.args"))
		_, err = attach("--again", "--args", "exit")
		require.ErrorContains(t, err, "AgentExited")
		assert.Equal(t, "4", jvm.Property("probe.loads"))
	}
}

func TestAttachTakesStatedMemoryForHeapUnlessTold(t *testing.T) {
	jvm := jvms.Start(t, 17, "-Xmx32m")
	args := []string{fmt.Sprintf("pid/%d", jvm.PID), "--jar", jvms.Agent(t, "probe"), "--memory", "64Mi"}
	_, err := runAttach(t, args...)
	require.ErrorContains(t, err, "the JVM's heap")
	assert.Empty(t, jvm.Property("probe.loads"))
	_, err = runAttach(t, append(args, "--heap", "4Mi")...)
	require.NoError(t, err)
}

func TestAttachNamesBadInput(t *testing.T) {
	jar, self := jvms.Agent(t, "probe"), fmt.Sprintf("pid/%d", os.Getpid())
	for want, args := range map[string][]string{
		"name one target":              {"--jar", jar},
		"is not KIND/NAME":             {"shop", "--jar", jar},
		`cannot attach to a "service"`: {"service/shop", "--jar", jar},
		`"0" is not a process ID`:      {"pid/0", "--jar", jar},
		"--jar is required":            {self},
		"absent.jar does not exist":    {self, "--jar", "absent.jar"},
		"is not a JAR":                 {self, "--jar", "attach.go"},
		"must be an absolute path":     {self, "--jar", "a.jar", "--in-container"},
		"number 1 is not KEY=VALUE":    {self, "--jar", jar, "--property", "colour"},
		"is not an amount of memory":   {self, "--jar", jar, "--memory", "lots"},
		"is less than a second":        {self, "--jar", jar, "--timeout", "0s"},
		"--container is for pods":      {self, "--jar", jar, "-c", "app"},
		"takes no --dir":               {self, "--jar", jar, "--in-container", "--dir", "."},
		"is not in oci":                {self, "--jar", jar, "--dir", "oci"},
		"not a clean path inside":      {self, "--jar", jar, "--file", "attach.go:../a"},
		"NoJVM":                        {self, "--jar", jar},
	} {
		_, err := runAttach(t, args...)
		assert.ErrorContains(t, err, want)
	}
}

func TestAttachKnowsKubectlsNames(t *testing.T) {
	for kind, words := range map[string][]string{
		request.KindPod:         {"po", "pod", "Pods"},
		request.KindDeployment:  {"deploy", "deployments", "deployment.apps"},
		request.KindStatefulSet: {"sts", "statefulset"},
		request.KindDaemonSet:   {"ds"},
		request.KindReplicaSet:  {"rs"},
		request.KindJob:         {"job", "jobs.batch"},
		request.KindCronJob:     {"cj", "cronjob"},
	} {
		for _, word := range words {
			parsed, err := parseTarget(word + "/shop")
			require.NoError(t, err)
			assert.Equal(t, target{kind: kind, name: "shop"}, parsed)
		}
	}
}
