//go:build linux

package jvms_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
)

// hoardOrders make a heap of about 45 MiB.
const hoardOrders = 40_000

func startHoard(t *testing.T, major int, setup string) *container {
	jar := copyFile(t, jvms.Hoard(t), publicDir(t)+"/hoard.jar", 0o644)
	app := startContainer(t, major, setup+fmt.Sprint("exec ${APP%-jar*} -Xmx512m -Xmn256m -jar ", jar, " ", hoardOrders))
	t.Cleanup(app.Kill)
	return app
}

func TestAHeapDumpNeedsNoRoomOrSaysSo(t *testing.T) {
	t.Parallel()
	forEachJDK(t, func(t *testing.T, major int) {
		app := startHoard(t, major, ownTmp)
		request := wire.Request{Mode: wire.HeapDump, Storage: wire.Storage{{Path: "/", Ephemeral: 20 * mib}}}
		dump, result := fetch(t, request, app.exec()...)
		if writesAFile := major == 8 || major == 25; writesAFile {
			requireProblem(t, wire.Refused, reason.NoRoomForCommand, result, "/tmp, which can spare")
			request.Force = true
			dump, result = fetch(t, request, app.exec()...)
		}
		requireOutcome(t, wire.Streamed, result)
		file := filepath.Join(t.TempDir(), "heap.hprof")
		require.NoError(t, os.WriteFile(file, []byte(dump), 0o600))
		assert.Equal(t, hoardOrders, jvms.Instances(t, file, jvms.OrderClass))
		assert.Empty(t, app.strayFiles(t))
	})
}

func TestACommandNeedsRoom(t *testing.T) {
	t.Parallel()
	// The orders are in the young generation, so a collection copies them to pages that were never touched.
	app := startHoard(t, jvms.Default, ownTmp+"mkdir /tmp/data; "+cgroupOf(600, 550))
	run := func(command string, force bool) wire.Result {
		storage := wire.Storage{{Path: "/"}, {Path: "/tmp/data", SizeLimit: 50 * mib}}
		_, result := fetch(t, wire.Request{Mode: wire.Command, Command: command, Force: force, Storage: storage}, app.exec()...)
		return result
	}
	for _, command := range []string{"GC.class_histogram", "GC.run", "GC.heap_dump /tmp/heap.hprof"} {
		requireProblem(t, wire.Refused, reason.NoRoomForCommand, run(command, false), "50 MiB free", "a full collection needs")
	}
	_, result := fetch(t, wire.Request{Mode: wire.HeapDump}, app.exec()...)
	requireProblem(t, wire.Refused, reason.NoRoomForCommand, result, "a full collection needs")
	requireOutcome(t, wire.Streamed, run("GC.class_histogram -all", false))
	requireOutcome(t, wire.Streamed, run("GC.class_histogram", true))
	// Now they are in the old generation.
	requireOutcome(t, wire.Streamed, run("GC.class_histogram", false))
	requireProblem(t, wire.Refused, reason.NoRoomForCommand, run("GC.heap_dump -all /tmp/data/heap.hprof", false), "/tmp/data, which can spare 25 MiB")
	assert.Empty(t, app.strayFiles(t))
}

// slowLink takes its time over each piece.
type slowLink struct{}

func (slowLink) Write(p []byte) (int, error) {
	time.Sleep(100 * time.Millisecond)
	return len(p), nil
}

func TestASlowConnectionDoesNotHoldTheAppPastItsProbe(t *testing.T) {
	t.Parallel()
	app := startHoard(t, jvms.Default, ownTmp)
	dump := func(storage int64, to io.Writer) wire.Result {
		cmd, stdout, stdin := startSession(t, app.exec()...)
		request := wire.Request{Mode: wire.HeapDump, SurvivablePause: 5 * time.Second, Storage: wire.Storage{{Path: "/", Ephemeral: storage}}}
		result, err := wire.Call(stdout, stdin, request, wire.Caller{Output: to})
		require.NoError(t, err)
		require.NoError(t, cmd.Wait())
		return result
	}
	requireProblem(t, wire.Refused, reason.PauseTooLong, dump(10*mib, slowLink{}), "the probe allows 5s")
	assert.Empty(t, app.strayFiles(t))
	// With room for the dump, the app goes on before that has been sent.
	requireOutcome(t, wire.Streamed, dump(500*mib, slowLink{}))
}
