package helper

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// recorderBytes is the memory that Flight Recorder takes as it starts, and recordingBytes what one more recording takes.
	recorderBytes  = 64 << 20
	recordingBytes = 16 << 20
	// stackDepth replaces the JVM's 64, which cuts off most stacks of a web framework.
	stackDepth = 1024
)

// flightRecorder is the profiler that is part of the JVM.
type flightRecorder struct {
	*session
	name   string
	limit  int64
	chunks chunks
}

// prepare checks the memory before it names Flight Recorder, which starts at the first mention.
func (r *flightRecorder) prepare(ctx context.Context, room settings.Room) (_ int64, err error) {
	started := r.jvm.HasThread("JFR Recorder Thread")
	need := int64(recorderBytes)
	if started {
		need = recordingBytes
	}
	if shortage := room.Shortage("a recording", settings.Need{OutsideHeap: need, Heap: need / 8}); shortage != "" {
		return 0, reason.NoRoomToRecord.With("%s", shortage)
	}
	room.Container.Used += need
	if r.limit, err = r.recordingLimit(room.Container, tmp, r.tempDir()); err != nil {
		return 0, err
	}

	// The depth can be chosen only before Flight Recorder starts. The app's own choice stands.
	if !started && !slices.ContainsFunc(r.jvm.Options, func(option string) bool { return strings.Contains(option, "stackdepth=") }) {
		_, _ = attach.Ask(ctx, r.jvm, fmt.Sprint("JFR.configure stackdepth=", stackDepth)) // The next command shows what is wrong.
	}
	running, err := r.othersRunning(ctx)
	if err != nil || !running {
		return r.limit, err
	}
	repository := r.repository(ctx)
	if repository == "" || len(entries(r.jvm.Path(repository))) == 0 {
		return 0, reason.RecordingInMemory.With("%v has a recording that is in memory alone", r.jvm)
	}
	r.limit, err = r.recordingLimit(room.Container, tmp, repository)
	return r.limit, err
}

func (r *flightRecorder) tempDir() string { return cmp.Or(r.jvm.Property("java.io.tmpdir"), tmp) }

// othersRunning starts Flight Recorder, and reports whether the app has a recording of its own.
func (r *flightRecorder) othersRunning(ctx context.Context) (bool, error) {
	list, err := attach.Ask(ctx, r.jvm, "JFR.check")
	switch {
	case err != nil && !reason.CommandFailed.Is(err):
		return false, err
	case strings.Contains(list, "No available recordings"), strings.Contains(list, "name="):
		return strings.Contains(list, "(running)"), nil
	case strings.Contains(strings.ToLower(list), "repository"), strings.Contains(list, "Can't create Flight Recorder"):
		return false, r.failure(list)
	}
	return false, reason.NoFlightRecorder.With("%v has no Flight Recorder: it answered %.200q", r.jvm, oneLine(list))
}

func (r *flightRecorder) failure(answer string) error {
	return reason.RecordingFailed.With("%v, whose java.io.tmpdir is %s, answered %.300q", r.jvm, r.tempDir(), oneLine(answer))
}

// repository is the directory in which the JVM keeps the data of all its recordings, or "" if that is unknown.
func (r *flightRecorder) repository(ctx context.Context) string {
	configuration, _ := attach.Ask(ctx, r.jvm, "JFR.configure")
	_, rest, _ := strings.Cut(configuration, "Repository path: ")
	if dir, _, _ := strings.Cut(rest, "\n"); dir != "N/A" {
		return dir
	}
	return ""
}

// start has the JVM end the recording by itself too, and throw it away, in case this process is killed.
func (r *flightRecorder) start(ctx context.Context) error {
	return r.inScratch("remora.jfc", func(file string) error {
		if err := os.WriteFile(r.jvm.Path(file), []byte(r.settings()), 0o600); err != nil {
			return fileProblem(err)
		}
		err := r.run(ctx, "JFR.start", fmt.Sprintf("settings=%s duration=%ds maxsize=%d disk=true dumponexit=false filename=/dev/null",
			file, int((r.Recording.Duration+graceTime).Seconds()), 2*r.limit))
		if err != nil {
			return err
		}
		if repository := r.repository(ctx); repository != "" {
			r.chunks = watchChunks(r.jvm.Path(repository), r.limit)
		}
		return nil
	})
}

// run gives the JVM a command about this recording.
func (r *flightRecorder) run(ctx context.Context, command, args string) error {
	answer, err := attach.Ask(ctx, r.jvm, command+" name="+r.name+" "+args)
	if err != nil && !reason.CommandFailed.Is(err) {
		return err
	}
	if !succeeded(command, answer) {
		return r.failure(answer)
	}
	return nil
}

// settings turns on the events of one kind, and no others.
func (r *flightRecorder) settings() string {
	period := fmt.Sprint(wire.SamplePeriod.Milliseconds(), " ms")
	events := [][3]string{{"ExecutionSample", "period", period}, {"NativeMethodSample", "period", period}}
	switch event := r.Recording.Event; {
	case event == wire.Lock:
		events = [][3]string{{"JavaMonitorEnter", "threshold", "1 ms"}, {"ThreadPark", "threshold", "1 ms"}}
	case event == wire.Alloc && r.jvm.Major() >= 16:
		events = [][3]string{{"ObjectAllocationSample", "throttle", "300/s"}}
	case event == wire.Alloc:
		events = [][3]string{{"ObjectAllocationInNewTLAB", "enabled", "true"}, {"ObjectAllocationOutsideTLAB", "enabled", "true"}}
	}
	var text strings.Builder
	for _, event := range events {
		fmt.Fprintf(&text, `<event name="jdk.%s"><setting name="enabled">true</setting><setting name="stackTrace">true</setting><setting name="%s">%s</setting></event>`,
			event[0], event[1], event[2])
	}
	return `<?xml version="1.0" encoding="UTF-8"?><configuration version="2.0" label="Remora">` + text.String() + "</configuration>"
}

func (r *flightRecorder) check() (size, free int64) { return r.chunks.check() }

func (r *flightRecorder) save(ctx context.Context) (data *os.File, err error) {
	err = r.inScratch("recording.jfr", func(file string) error {
		if err := r.run(ctx, "JFR.stop", "filename="+file); err != nil {
			return err
		}
		r.chunks.release(0)
		data, err = os.Open(r.jvm.Path(file))
		return err
	})
	return data, err
}

func (r *flightRecorder) discard(ctx context.Context) error {
	err := r.run(ctx, "JFR.stop", "")
	if err == nil {
		r.chunks.release(0)
	}
	if reason.RecordingFailed.Is(err) {
		return nil
	}
	return err
}
