package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// recorderBytes is the memory that Flight Recorder takes as it starts, and recordingBytes what one more recording takes.
	recorderBytes  = 64 << 20
	recordingBytes = 16 << 20
	// A recording may grow to between these sizes. It needs three times that: it is saved as a copy, and grows in steps.
	minRecording = 2 << 20
	maxRecording = 64 << 20
	// graceTime is how long after its end a recording whose helper was killed stops by itself.
	graceTime     = 30 * time.Second
	watchInterval = 200 * time.Millisecond
	scratchPrefix = ".remora-profile-"
)

// recording is one flight recording of the session's JVM.
type recording struct {
	*session
	name string
	// repository is the directory in which the JVM keeps the data of all its recordings.
	repository string
	limit      int64
}

// profile leaves no recording and no file, however it ends.
func (s *session) profile(ctx context.Context) wire.Result {
	r := &recording{session: s, name: "remora-" + newID()}
	if err := r.prepare(ctx); err != nil {
		return streamed(err)
	}
	s.enter(wire.PhaseRecord)
	// A JVM carries out a request that it took, so its answer is awaited even if the caller has gone.
	steady := context.WithoutCancel(ctx)
	if err := r.start(steady); err != nil {
		return streamed(errors.Join(err, r.discard(steady)))
	}
	cut := r.watch(ctx)
	if !s.jvm.Alive() {
		return obstacle(reason.NoJVM.With("%v ended during the recording", s.jvm))
	}
	if ctx.Err() != nil {
		return streamed(errors.Join(r.discard(steady), reason.RecordingFailed.With("the caller stopped the recording")))
	}
	file, err := r.save(steady)
	if err != nil {
		return streamed(errors.Join(err, r.discard(steady)))
	}
	defer file.Close() //nolint:errcheck // only read
	s.enter(wire.PhaseFetch)
	result := streamed(s.sendAll(file))
	result.Cut = cut
	return result
}

// prepare checks the memory before it names Flight Recorder, which starts at the first mention.
func (r *recording) prepare(ctx context.Context) error {
	room, err := attach.Room(ctx, r.jvm)
	if err != nil {
		return err
	}
	need := int64(recorderBytes)
	if r.jvm.HasThread("JFR Recorder Thread") {
		need = recordingBytes
	}
	if shortage := room.Shortage("a recording", settings.Need{OutsideHeap: need, Heap: need / 8}); shortage != "" {
		return reason.NoRoomToRecord.With("%s", shortage)
	}
	room.Container.Used += need
	r.sweepScratch()
	for _, dir := range []string{tmp, r.jvm.Property("java.io.tmpdir")} {
		if err := r.fit(dir, room.Container); err != nil {
			return err
		}
	}
	list, err := attach.Ask(ctx, r.jvm, "JFR.check")
	if err != nil && !reason.CommandFailed.Is(err) {
		return err
	}
	if !strings.Contains(list, "No available recordings") && !strings.Contains(list, "name=") {
		return reason.NoFlightRecorder.With("%v has no Flight Recorder: it answered %.200q", r.jvm, strings.Join(strings.Fields(list), " "))
	}
	if !strings.Contains(list, "(running)") {
		return nil
	}
	if r.findRepository(ctx); r.repository == "" || len(entries(r.jvm.Path(r.repository))) == 0 {
		return reason.RecordingInMemory.With("%v has a recording that is in memory alone", r.jvm)
	}
	return r.fit(r.repository, room.Container)
}

// fit lowers the recording's limit to the room in one directory. Of a limit that the kubelet evicts for, it takes at most half.
func (r *recording) fit(dir string, memory settings.Usage) error {
	free := int64(3 * maxRecording)
	var disk unix.Statfs_t
	if dir != "" && unix.Statfs(r.jvm.Path(dir), &disk) == nil && disk.Blocks > 0 {
		free = min(free, int64(disk.Bavail)*int64(disk.Bsize)/2) //nolint:unconvert // not on every architecture
	}
	if disk.Type == unix.TMPFS_MAGIC && memory.Limit > 0 {
		free = min(free, memory.Limit-memory.Used)
	}
	for _, limit := range []int64{r.Storage.Tmp, r.Storage.Ephemeral} {
		if limit > 0 && dir == tmp {
			free = min(free, (limit-diskUse(r.jvm.Path(tmp)))/2)
		}
	}
	if free < 3*minRecording {
		return reason.NoRoomToRecord.With("%s can spare %s, and a recording needs %s", dir, settings.Size(max(free, 0)), settings.Size(3*minRecording))
	}
	if r.limit == 0 || free/3 < r.limit {
		r.limit = free / 3
	}
	return nil
}

func (r *recording) findRepository(ctx context.Context) {
	configuration, _ := attach.Ask(ctx, r.jvm, "JFR.configure") // With no answer, the repository is unknown.
	_, rest, _ := strings.Cut(configuration, "Repository path: ")
	if dir, _, _ := strings.Cut(rest, "\n"); dir != "N/A" {
		r.repository = dir
	}
}

// inScratch gives use the path of a file, as the JVM calls it, which is gone afterwards.
func (r *recording) inScratch(name string, use func(file string) error) error {
	local, err := os.MkdirTemp(r.jvm.Path(tmp), scratchPrefix)
	if err != nil {
		return fileProblem(err)
	}
	return errors.Join(use(path.Join(tmp, path.Base(local), name)), os.RemoveAll(local))
}

// sweepScratch removes what a helper left that was killed while the JVM had its request.
func (r *recording) sweepScratch() {
	const oldest = 5 * time.Minute
	for _, name := range entries(r.jvm.Path(tmp)) {
		dir := workDir{r.jvm, path.Join(tmp, name)}
		if info, err := os.Lstat(dir.local()); strings.HasPrefix(name, scratchPrefix) && err == nil && dir.isOurs() && time.Since(info.ModTime()) > oldest {
			_ = os.RemoveAll(dir.local()) // What stays is for the next sweep.
		}
	}
}

// start has the JVM end the recording by itself too, and throw it away, in case this process is killed.
func (r *recording) start(ctx context.Context) error {
	return r.inScratch("remora.jfc", func(file string) error {
		if err := os.WriteFile(r.jvm.Path(file), []byte(r.settings()), 0o600); err != nil {
			return fileProblem(err)
		}
		answer, err := attach.Ask(ctx, r.jvm, fmt.Sprintf("JFR.start name=%s settings=%s duration=%ds maxsize=%d disk=true dumponexit=false filename=/dev/null",
			r.name, file, int((r.Recording.Duration+graceTime).Seconds()), 2*r.limit))
		if (err == nil || reason.CommandFailed.Is(err)) && !strings.Contains(answer, "Started recording") {
			return reason.RecordingFailed.With("%v answered %.300q", r.jvm, strings.TrimSpace(answer))
		}
		return err
	})
}

// settings turns on the events of one kind, and no others.
func (r *recording) settings() string {
	events := [][3]string{{"ExecutionSample", "period", "10 ms"}}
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

// watch waits for the recording's time, and says why if it ends sooner.
func (r *recording) watch(ctx context.Context) (cut string) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, r.Recording.Duration)
	defer cancel()
	r.findRepository(ctx)
	// The app's own recordings drop their old files meanwhile, so only new ones count.
	dir, sizes := r.jvm.Path(r.repository), map[string]int64{}
	before := entries(dir)
	for r.jvm.Alive() {
		var total int64
		for _, name := range entries(dir) {
			if r.repository != "" && (!slices.Contains(before, name) || name == before[len(before)-1]) {
				chunk := strings.TrimSuffix(name, path.Ext(name))
				sizes[chunk] = max(sizes[chunk], sizeOf(path.Join(dir, name)))
			}
		}
		for _, size := range sizes {
			total += size
		}
		if total >= r.limit {
			return fmt.Sprintf("after %v it had reached %s, which is all that it may take here", time.Since(began).Round(time.Second), settings.Size(r.limit))
		}
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(watchInterval):
		}
	}
	return ""
}

// save ends the recording, and returns its data as a file that has no name.
func (r *recording) save(ctx context.Context) (data *os.File, err error) {
	err = r.inScratch("recording.jfr", func(file string) error {
		answer, err := attach.Ask(ctx, r.jvm, "JFR.stop name="+r.name+" filename="+file)
		if err != nil && !reason.CommandFailed.Is(err) {
			return err
		}
		if sizeOf(r.jvm.Path(file)) <= 0 {
			return reason.RecordingFailed.With("%v answered %.300q", r.jvm, strings.TrimSpace(answer))
		}
		data, err = os.Open(r.jvm.Path(file))
		return err
	})
	return data, err
}

// discard ends the recording, if there is one.
func (r *recording) discard(ctx context.Context) error {
	if _, err := attach.Ask(ctx, r.jvm, "JFR.stop name="+r.name); !reason.CommandFailed.Is(err) {
		return err
	}
	return nil
}
