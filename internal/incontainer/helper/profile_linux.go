package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// A recording may grow to between these sizes. It needs three times that: it is saved as a copy, and grows in steps.
	minRecording = 2 << 20
	maxRecording = 64 << 20
	// graceTime is how long after its end a recording whose helper was killed stops by itself.
	graceTime     = 30 * time.Second
	watchInterval = 200 * time.Millisecond
)

// profiler makes one recording, in Flight Recorder's format.
type profiler interface {
	// prepare checks that a recording can do no harm, and returns the size that it may grow to.
	prepare(ctx context.Context, room settings.Room) (limit int64, err error)
	start(ctx context.Context) error
	// check is called again and again. It returns the recording's size, and the free space of the file system that it is on.
	check() (size, free int64)
	// save ends the recording, and returns its data as a file that has no name.
	save(ctx context.Context) (*os.File, error)
	// discard ends the recording, if there is one.
	discard(ctx context.Context) error
}

// profile leaves no recording and no file of one, however it ends.
func (s *session) profile(ctx context.Context) wire.Result {
	var p profiler = &flightRecorder{session: s, name: "remora-" + newID()}
	if len(s.Recording.AsyncProfiler) > 0 {
		p = &asyncProfiler{session: s}
	}
	room, err := attach.Room(ctx, s.jvm)
	if err != nil {
		return streamed(err)
	}
	limit, err := p.prepare(ctx, room)
	if err != nil {
		return streamed(err)
	}

	s.enter(wire.PhaseRecord)
	// A JVM carries out a request that it took, so its answer is awaited even if the caller has gone.
	steady := context.WithoutCancel(ctx)
	if err := p.start(steady); err != nil {
		return streamed(errors.Join(err, p.discard(steady)))
	}
	result := streamed(nil)
	meter := startCPUMeter(s.jvm.Process)
	if cause := s.watch(ctx, p, meter, limit); cause != "" {
		result.Warnings = []string{"the recording ended early: " + cause}
	}
	if len(s.Recording.AsyncProfiler) == 0 {
		result.CPU = meter.use()
		result.CPU.CallersGetLoops = s.callersGetLoops()
	}
	switch {
	case !s.jvm.Alive():
		return obstacle(reason.RecordingFailed.With("%v exited during the recording", s.jvm))
	case ctx.Err() != nil:
		return streamed(errors.Join(p.discard(steady), reason.RecordingFailed.With("the caller stopped the recording")))
	}
	data, err := p.save(steady)
	if err != nil {
		return streamed(errors.Join(err, p.discard(steady)))
	}
	defer data.Close() //nolint:errcheck // only read

	result.VirtualThreads = s.Recording.Event == wire.Lock && s.hasVirtualThreads(ctx)
	s.enter(wire.PhaseFetch)
	if err := s.sendAll(data); err != nil {
		return streamed(err)
	}
	return result
}

// watch waits for the recording's time, and says why if it has to end sooner.
func (s *session) watch(ctx context.Context, p profiler, meter *cpuMeter, limit int64) (cause string) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, s.Recording.Duration)
	defer cancel()
	for s.jvm.Alive() {
		size, free := p.check()
		elapsed := time.Since(began).Round(time.Second)
		switch {
		case size >= limit:
			return fmt.Sprintf("after %v it had reached %s, which is all that it may take here", elapsed, settings.Size(limit))
		case free < limit:
			return fmt.Sprintf("after %v the file system that it is on had only %s left", elapsed, settings.Size(free))
		}
		meter.update()
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(watchInterval):
		}
	}
	return ""
}

// callersGetLoops finds a fault of Flight Recorder's. It cannot name a method that has no safepoint: an inlined one, and from JDK 25
// any. The serial and parallel collectors leave safepoints out of counted loops.
func (s *session) callersGetLoops() bool {
	for name := range s.jvm.Threads() {
		if strings.HasPrefix(name, "G1 ") || strings.HasPrefix(name, "ZDirector") || strings.HasPrefix(name, "Shenandoah") {
			return false
		}
	}
	return !slices.Contains(s.jvm.Options, "-XX:+DebugNonSafepoints")
}

// recordingLimit is the size that a recording may grow to, if its files are in these directories.
func (s *session) recordingLimit(memory settings.Usage, dirs ...string) (int64, error) {
	limit := int64(maxRecording)
	for _, dir := range dirs {
		spare := s.spare(dir, memory)
		if spare < 3*minRecording {
			return 0, reason.NoRoomToRecord.With("%s can spare %s, and a recording needs %s", dir, settings.Size(spare), settings.Size(3*minRecording))
		}
		limit = min(limit, spare/3)
	}
	return limit, nil
}
