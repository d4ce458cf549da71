//go:build linux

package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func remora(ctx context.Context, args ...string) (stdout string, err error) {
	stdout, _, err = remoraWithStderr(ctx, args...)
	return stdout, err
}

func remoraWithStderr(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	var out, errOut bytes.Buffer
	root := New()
	root.SetOut(&out)
	root.SetErr(&errOut)
	root.SetArgs(args)
	err = root.ExecuteContext(ctx)
	return out.String(), errOut.String(), err
}

func mustRun(t *testing.T, args ...string) string {
	t.Helper()
	out, err := remora(t.Context(), args...)
	require.NoError(t, err)
	return out
}

const secret = "hunter2-is-the-password"

// busy starts an app that has a secret in a variable, a property and an argument.
func busy(t *testing.T, major int, options ...string) (app *jvms.Process, target string) {
	t.Helper()
	args := append([]string{"-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dpassword=" + secret}, options...)
	cmd := exec.Command(jvms.Tool(t, major, "java"), append(args, "-jar", jvms.Busy(t), "app.App", secret)...)
	cmd.Env, cmd.Dir = []string{"PASSWORD=" + secret}, t.TempDir()
	app = jvms.StartCommand(t, cmd)
	return app, fmt.Sprint("pid/", app.PID)
}

func jfr(t *testing.T, major int, args ...string) string {
	t.Helper()
	out, err := exec.Command(jvms.Tool(t, max(major, 11), "jfr"), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestJcmdAndProfileOnEveryJDK(t *testing.T) {
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			app, target := busy(t, major)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				assert.Contains(c, mustRun(t, "jcmd", target, "Thread.print", "-l"), "Found one Java-level deadlock")
			}, jvms.Patience, 100*time.Millisecond)
			assert.Greater(t, len(mustRun(t, "jcmd", target, "VM.flags", "-all", "--main-class", "app.Busy")), 30_000)
			out, err := remora(t.Context(), "jcmd", target, "Thread.sprint")
			require.ErrorContains(t, err, reason.CommandFailed.Code)
			assert.Contains(t, out, "Unknown diagnostic command")

			dir := t.TempDir()
			out = mustRun(t, "profile", target, "--duration=2s", "-o", dir+"/cpu.jfr")
			assert.Regexp(t, `(?m)^ *\d+\.\d%  app.Busy.priceBaskets$`, out)
			assert.Contains(t, jfr(t, major, "print", dir+"/cpu.jfr"), "app.Busy.priceBaskets")

			assert.Contains(t, mustRun(t, "profile", target, "--duration=2s", "--event=alloc", "-o", dir+"/alloc.html"), "app.Busy.renderInvoices")

			out = mustRun(t, "profile", target, "--duration=1s", "--event=lock", "-o", dir+"/lock.pb.gz")
			assert.Contains(t, out, "app.Busy.writeLedger")
			assert.Contains(t, out, "app.Busy.writeAudit")
			data, err := os.ReadFile(dir + "/lock.pb.gz")
			require.NoError(t, err)
			parsed, err := profile.ParseData(data)
			require.NoError(t, err)
			assert.Contains(t, parsed.String(), "app.Busy.writeLedger")
			assert.NotContains(t, parsed.String(), "LinkedBlockingQueue", "an idle thread waits for no lock")

			assert.Contains(t, mustRun(t, "jcmd", target, "JFR.check"), "No available recordings")
			assert.NotContains(t, app.Output(), "Full thread dump")
		})
	}
}

func TestProfileBesideTheAppsOwnRecording(t *testing.T) {
	for _, major := range jvms.Versions {
		t.Run(fmt.Sprint("jdk", major), func(t *testing.T) {
			t.Parallel()
			_, target := busy(t, major, "-XX:StartFlightRecording=name=own")
			dir := t.TempDir()
			assert.Contains(t, mustRun(t, "profile", target, "--duration=1s", "-o", dir+"/ours.jfr"), "app.Busy.priceBaskets")
			assert.Contains(t, jfr(t, major, "print", dir+"/ours.jfr"), "app.Busy.priceBaskets")
			assert.Regexp(t, `name="?own.*running`, mustRun(t, "jcmd", target, "JFR.check"))
			mustRun(t, "jcmd", target, "JFR.dump", "name=own", "filename="+dir+"/own.jfr")
			for file, holds := range map[string]bool{"/ours.jfr": false, "/own.jfr": true} {
				data, err := os.ReadFile(dir + file)
				require.NoError(t, err)
				assert.Equal(t, holds, bytes.Contains(data, []byte(secret)), file)
			}
		})
	}
}

func TestProfileRefusesWhatItCannotDoSafely(t *testing.T) {
	for option, want := range map[string]reason.Reason{
		"-XX:-FlightRecorder":                 reason.NoFlightRecorder,
		"-XX:StartFlightRecording=disk=false": reason.RecordingInMemory,
		"-XX:MaxMetaspaceSize=16m":            reason.NoRoomToRecord,
		"-XX:+DisableAttachMechanism":         reason.AttachDisabled,
	} {
		t.Run(option, func(t *testing.T) {
			t.Parallel()
			app := jvms.Start(t, jvms.Default, option)
			file := filepath.Join(t.TempDir(), "old.html")
			require.NoError(t, os.WriteFile(file, []byte("old"), 0o600))
			_, err := remora(t.Context(), "profile", fmt.Sprint("pid/", app.PID), "--duration=1s", "-o", file)
			require.ErrorContains(t, err, want.Code)
			kept, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.Equal(t, "old", string(kept))
			assert.Empty(t, app.Property("alive"))
			assert.NotContains(t, app.Output(), "Full thread dump")
		})
	}
}

func TestARuntimeOfJavaBaseTakesCommandsAndNoProfile(t *testing.T) {
	t.Parallel()
	jre := filepath.Join(t.TempDir(), "jre")
	out, err := exec.Command(jvms.Tool(t, 21, "jlink"), "--add-modules=java.base", "--output", jre).CombinedOutput()
	require.NoError(t, err, "%s", out)
	target := fmt.Sprint("pid/", jvms.StartCommand(t, exec.Command(jre+"/bin/java", "-XX:-EnableDynamicAgentLoading", "-jar", jvms.App(t))).PID)
	assert.Contains(t, mustRun(t, "jcmd", target, "Thread.print"), "app.App.main")
	_, err = remora(t.Context(), "profile", target, "-o", jre+".html")
	assert.ErrorContains(t, err, "has no Flight Recorder")
}

func TestAnInterruptedProfileLeavesNothing(t *testing.T) {
	t.Parallel()
	_, target := busy(t, jvms.Default)
	ctx, interrupt := context.WithCancel(t.Context())
	dir, ended := t.TempDir(), make(chan error)
	go func() {
		_, err := remora(ctx, "profile", target, "--duration=10m", "-o", dir+"/cpu.html")
		ended <- err
	}()
	require.Eventually(t, func() bool { return strings.Contains(mustRun(t, "jcmd", target, "JFR.check"), "running") }, jvms.Patience, 100*time.Millisecond)
	interrupt()
	require.ErrorIs(t, <-ended, errInterrupted)
	assert.Contains(t, mustRun(t, "jcmd", target, "JFR.check"), "No available recordings")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestIncidentCommandsNameBadInput(t *testing.T) {
	self, dir := fmt.Sprint("pid/", os.Getpid()), t.TempDir()
	for want, args := range map[string][]string{
		"name a target and a command": {"jcmd", self},
		"unknown flag: --colour":      {"jcmd", self, "help", "--colour"},
		"--container is for pods":     {"jcmd", self, "help", "-c", "app"},
		"is not a JVM":                {"jcmd", self, "help"},
		"ends in .html, .jfr":         {"profile", self, "-o", "a.svg"},
		"is not one of cpu":           {"profile", self, "-o", "a.html", "--event", "wall"},
		"is not between 1s and 1h":    {"profile", self, "-o", "a.html", "--duration", "2h"},
		"cannot write":                {"profile", self, "-o", dir + "/absent/a.html"},
		"ends in .hprof or .hprof.gz": {"heapdump", self, "-o", "a.gz"},
		"is neither the JAR":          {"profile", self, "-o", "a.html", "--async-profiler", jvms.App(t)},
		"only pods have crash files":  {"crashes", self},
		"--delete needs -o":           {"crashes", "pod/shop", "--delete"},
		"copies only out of a pod":    {"cp", "heap.hprof", "pod/shop:/tmp"},
		"is not a regular file":       {"cp", "pod/shop:/tmp/a", os.DevNull},
	} {
		_, err := remora(t.Context(), args...)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheWrongContainerNamesTheOthers(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web"}, {Name: "app"}, {Name: "cache"}}}}
	err := explain(reason.NoJVM.With("the container has no JVM, only nginx"), pod, "web")
	assert.ErrorContains(t, err, "-c: app, cache")
	assert.NotContains(t, err.Error(), "remora.dev/")
}

func TestTheProgressLineHasARateOnlyWhileCopying(t *testing.T) {
	p := startProgress(&bytes.Buffer{})
	p.describe("shop: copy")
	_, _ = p.Write(make([]byte, 4<<20))
	p.began = p.first.Add(-time.Minute)
	assert.Equal(t, "[1m0s] shop: copy, 4 MiB at 8 MiB/s", p.line(p.first.Add(500*time.Millisecond)))
	p.describe("shop: load")
	assert.Equal(t, "[1m0s] shop: load", p.line(p.first.Add(600*time.Millisecond)))
}
