//go:build linux

package jvms_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

func fetch(t *testing.T, req wire.Request, wrapper ...string) (string, wire.Result) {
	t.Helper()
	var out bytes.Buffer
	cmd, stdout, stdin := startSession(t, wrapper...)
	result, err := wire.Call(stdout, stdin, req, wire.Caller{Output: &out})
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	return out.String(), result
}

func profiling(event wire.Event, duration time.Duration) wire.Request {
	return wire.Request{Mode: wire.Profile, Recording: wire.Recording{Event: event, Duration: duration}}
}

// strayFiles lists the files in a container's /tmp that the JVM would not have by itself.
func (c *container) strayFiles(t *testing.T) (found []string) {
	require.NoError(t, filepath.WalkDir(fmt.Sprintf("/proc/%d/root/tmp", c.init), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (strings.Contains(name, "remora") || entry.Type().IsRegular() && !strings.Contains(name, "hsperfdata")) {
			found = append(found, name)
		}
		return nil
	}))
	return found
}

func childOf(t *testing.T, pid int) int {
	all, err := proc.All()
	require.NoError(t, err)
	return all[slices.IndexFunc(all, func(p proc.Process) bool { return p.Parent == pid })].PID
}

func TestARecordingEndsWithItsCaller(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		major    int
		duration time.Duration
		leave    func(stdout, stdin io.Closer, helper int) error
	}{
		"it hangs up":                {8, time.Hour, func(stdout, stdin io.Closer, _ int) error { return errors.Join(stdout.Close(), stdin.Close()) }},
		"it falls silent":            {25, time.Hour, func(io.Closer, io.Closer, int) error { return nil }},
		"the runtime kills its exec": {21, time.Hour, func(_, _ io.Closer, nsenter int) error { return syscall.Kill(childOf(t, nsenter), syscall.SIGKILL) }},
		"the recorder is killed": {17, 5 * time.Second, func(_, _ io.Closer, nsenter int) error {
			return syscall.Kill(childOf(t, childOf(t, nsenter)), syscall.SIGKILL)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := startContainer(t, c.major, ownTmp+"cd /tmp; exec $APP")
			recordings := func() string {
				list, _ := fetch(t, wire.Request{Mode: wire.Command, Command: "JFR.check"}, app.exec()...)
				return list
			}
			cmd, stdout, stdin := startSession(t, app.exec()...)
			require.NoError(t, json.NewEncoder(stdin).Encode(profiling(wire.CPU, c.duration)))
			eventually(t, "the recording runs", func() bool {
				return strings.Contains(recordings(), "running") && !strings.Contains(fmt.Sprint(app.strayFiles(t)), "remora")
			})
			require.NoError(t, c.leave(stdout.(io.Closer), stdin, cmd.Process.Pid))
			_ = cmd.Wait() // It has no one to answer.
			eventually(t, "the recording is gone", func() bool {
				<-time.After(time.Second)
				return strings.Contains(recordings(), "No available recordings") && len(app.strayFiles(t)) == 0
			})
			assertUntouched(t, app.Process)
		})
	}
}

func TestARecordingFitsItsStorage(t *testing.T) {
	t.Parallel()
	app := startContainer(t, jvms.Default, "mount -t tmpfs -o size=4m tmpfs /tmp; exec $APP")
	_, result := fetch(t, profiling(wire.CPU, time.Second), app.exec()...)
	requireProblem(t, wire.Refused, reason.NoRoomToRecord, result, "/tmp can spare")

	app = startContainer(t, jvms.Default, ownTmp+"exec $APP")
	limited := profiling(wire.CPU, time.Second)
	limited.Storage = wire.Storage{{Path: "/tmp", SizeLimit: 8 << 20}}
	_, result = fetch(t, limited, app.exec()...)
	requireProblem(t, wire.Refused, reason.NoRoomToRecord, result, "needs 6 MiB")

	// Each allocation is larger than a TLAB, and so is an event.
	source := `public class Churn { static Object kept; public static void main(String[] args) throws Exception {
		System.out.println("app ready");
		for (;; Thread.sleep(5)) for (int i = 0; i < 500; i++) kept = new long[300];
	} }`
	jar := copyFile(t, jvms.JAR(t, map[string]string{"Churn.java": source}, "Main-Class: Churn"), publicDir(t)+"/churn.jar", 0o644)
	app = startContainer(t, 11, "mount -t tmpfs -o size=16m tmpfs /tmp; exec ${APP%-jar*} -XX:TLABSize=2k -XX:-ResizeTLAB -jar "+jar)
	defer app.Kill()
	data, result := fetch(t, profiling(wire.Alloc, jvms.Patience), app.exec()...)
	requireOutcome(t, wire.Streamed, result)
	assert.Contains(t, fmt.Sprint(result.Warnings), "all that it may take")
	assert.Less(t, len(data), 8<<20)
	assert.Empty(t, app.strayFiles(t))
}

func TestCopySeesTheContainersOwnFiles(t *testing.T) {
	t.Parallel()
	app := startContainer(t, jvms.Default, ownTmp+"head -c 3000000 /dev/urandom >/tmp/dump; ln -s /tmp/dump /tmp/link; mkfifo /tmp/pipe; cd /tmp; exec $APP")
	want, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/tmp/dump", app.init))
	require.NoError(t, err)
	for id, wrapper := range map[string][]string{"": app.exec(), "containerd://": app.beside()} {
		data, result := fetch(t, wire.Request{Mode: wire.Copy, File: "/tmp/link", ContainerID: id}, wrapper...)
		requireOutcome(t, wire.Streamed, result)
		assert.True(t, string(want) == data, "it got %d other bytes", len(data))
		for file, detail := range map[string]string{"/tmp/pipe": "not a regular file", "/tmp/absent": "no such file"} {
			_, result = fetch(t, wire.Request{Mode: wire.Copy, File: file, ContainerID: id}, wrapper...)
			requireProblem(t, wire.Refused, reason.FileUnreadable, result, detail)
		}
	}
}

func TestAnArchiveHasADirectorysFilesAndNamesTheRest(t *testing.T) {
	t.Parallel()
	app := startContainer(t, jvms.Default, ownTmp+`mkdir -p /tmp/logs/old /tmp/logs/empty; cd /tmp/logs
		echo one >app.log; echo two >old/app.log; ln -s old/app.log last; ln -s /etc/passwd outside; mkfifo pipe; exec $APP`)
	_, result := fetch(t, wire.Request{Mode: wire.Copy, File: "/tmp/logs"}, app.exec()...)
	assert.True(t, result.IsDirectory)
	data, result := fetch(t, wire.Request{Mode: wire.Archive, File: "/tmp/logs", ContainerID: "containerd://"}, app.beside()...)
	requireOutcome(t, wire.Streamed, result)
	files, archive := map[string]string{}, tar.NewReader(strings.NewReader(data))
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[header.Name] = string(content)
	}
	assert.Equal(t, map[string]string{"app.log": "one\n", "empty": "", "last": "two\n", "old": "", "old/app.log": "two\n"}, files)
	assert.Regexp(t, `outside was left out.*pipe was left out`, fmt.Sprint(result.Warnings))
}

func TestTheAppSurvivesADiskThatFillsDuringARecording(t *testing.T) {
	t.Parallel()
	// The app takes every free block at once, and again whenever one is freed.
	jar := copyFile(t, program(t, `System.out.println("app ready");
		while (!new java.io.File("/tmp/fill").exists()) Thread.sleep(10);
		java.io.OutputStream out = new java.io.FileOutputStream("/tmp/uploads");
		for (byte[] block = new byte[4096]; ; ) try { out.write(block); } catch (java.io.IOException full) { Thread.sleep(1); }`), publicDir(t)+"/fill.jar", 0o644)
	forEachJDK(t, func(t *testing.T, major int) {
		app := startContainer(t, major, "mount -t tmpfs -o size=64m tmpfs /tmp; exec ${APP%-jar*} -jar "+jar)
		defer app.Kill()
		cmd, stdout, stdin := startSession(t, app.exec()...)
		go func() {
			// A recording's file has blocks beyond its end.
			for t.Context().Err() == nil {
				chunks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/tmp/2*/*", app.init))
				var stat syscall.Stat_t
				if len(chunks) > 0 && syscall.Stat(chunks[len(chunks)-1], &stat) == nil && stat.Blocks*512 > 4*mib {
					assert.NoError(t, os.WriteFile(fmt.Sprintf("/proc/%d/root/tmp/fill", app.init), nil, 0o644))
					return
				}
				time.Sleep(10 * time.Millisecond)
			}
		}()
		began := time.Now()
		_, err := wire.Call(stdout, stdin, profiling(wire.CPU, jvms.Patience), wire.Caller{Output: io.Discard})
		require.NoError(t, errors.Join(err, cmd.Wait()))
		require.Less(t, time.Since(began), jvms.Patience, "the disk never filled")
		list, _ := fetch(t, wire.Request{Mode: wire.Command, Command: "JFR.check"}, app.exec()...)
		assert.Contains(t, list, "No available recordings", app.Output())
	})
}
