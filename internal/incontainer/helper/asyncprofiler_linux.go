package helper

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// asyncProfilerBytes is the memory that async-profiler takes for symbols and stacks.
const asyncProfilerBytes = 64 << 20

// asyncProfiler is the profiler that the user brings. It is a native agent, and sees native frames.
type asyncProfiler struct {
	*session
	// library stays in /tmp. A JVM never unloads it, and would load a new file as a second profiler.
	library string
	// file is the recording, in a scratch directory that lasts as long as that does.
	file    string
	started bool
}

func (p *asyncProfiler) prepare(_ context.Context, room settings.Room) (int64, error) {
	content := p.Recording.AsyncProfiler[runtime.GOARCH]
	if len(content) == 0 {
		return 0, reason.AsyncProfilerFailed.With("the file has no library for linux/%s", runtime.GOARCH)
	}
	digest := sha256.Sum256(content)
	p.library = path.Join(tmp, fmt.Sprintf(".remora-libasyncProfiler-%d-%x.so", p.jvm.UID, digest[:6]))
	if other := p.otherProfiler(); other != "" {
		return 0, reason.AsyncProfilerFailed.With("%v has loaded %s, and two such profilers take each other's signals", p.jvm, other)
	}
	if shortage := room.Shortage("async-profiler", settings.Need{OutsideHeap: asyncProfilerBytes}); shortage != "" {
		return 0, reason.NoRoomToRecord.With("%s", shortage)
	}
	room.Container.Used += asyncProfilerBytes
	limit, err := p.recordingLimit(room.Container, tmp)
	if err != nil {
		return 0, err
	}
	if bytes.Equal(p.readOwn(p.library, len(content)+1), content) {
		return limit, nil
	}
	if err := atomicfile.Write(p.jvm.Path(p.library), content, 0o500); err != nil {
		return 0, fileProblem(err)
	}
	return limit, nil
}

// otherProfiler names another copy of async-profiler in the JVM, or Datadog's fork of it.
func (p *asyncProfiler) otherProfiler() string {
	maps, _ := p.jvm.File("maps") // The JVM's own user can read them.
	for line := range strings.Lines(maps) {
		name := path.Base(strings.TrimSpace(line))
		isProfiler := strings.Contains(name, "libasyncProfiler") || strings.Contains(name, "libjavaProfiler")
		if isProfiler && name != path.Base(p.library) {
			return name
		}
	}
	return ""
}

// readOwn returns the start of a regular file of the JVM's user, or nil. Other users can write to /tmp too.
func (p *asyncProfiler) readOwn(name string, limit int) []byte {
	info, err := os.Lstat(p.jvm.Path(name))
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != p.jvm.UID {
		return nil
	}
	file, err := openRegular(p.jvm.Path(name), info.Mode())
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	content, _ := io.ReadAll(io.LimitReader(file, int64(limit)))
	return content
}

// start has the profiler stop by itself too, in case this process is killed.
func (p *asyncProfiler) start(ctx context.Context) error {
	dir, err := p.makeScratch()
	if err != nil {
		return err
	}
	p.file = path.Join(dir, "recording.jfr")
	event := fmt.Sprint("event=cpu,interval=", wire.SamplePeriod.Nanoseconds())
	switch p.Recording.Event {
	case wire.Alloc:
		event = "alloc=512k"
	case wire.Lock:
		event = "lock=1ms"
	}
	err = p.call(ctx, fmt.Sprintf("start,%s,jfr,file=%s,timeout=%d", event, p.file, int((p.Recording.Duration+graceTime).Seconds())))
	// A start that is refused may have met someone else's recording, which must go on.
	p.started = !reason.AsyncProfilerFailed.Is(err)
	return err
}

func (p *asyncProfiler) check() (size, free int64) {
	local := p.jvm.Path(p.file)
	free, _ = freeSpace(local)
	return sizeOf(local), free
}

// save opens the file first, since the profiler finishes it in place.
func (p *asyncProfiler) save(ctx context.Context) (*os.File, error) {
	data, err := os.Open(p.jvm.Path(p.file))
	if err != nil {
		return nil, err
	}
	if err := p.discard(ctx); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	return data, nil
}

func (p *asyncProfiler) discard(ctx context.Context) (err error) {
	if p.started {
		p.started = false
		err = p.call(ctx, "stop")
	}
	if p.file == "" {
		return err
	}
	return errors.Join(err, os.RemoveAll(p.jvm.Path(path.Dir(p.file))))
}

// call gives the profiler a command. Its messages go to a file, and not to the app's log.
func (p *asyncProfiler) call(ctx context.Context, command string) error {
	const success, maxLog = "0", 1000
	log := p.file + ".log"
	answer, err := attach.LoadLibrary(ctx, p.jvm, p.library, command+",loglevel=warn,log="+log)
	switch {
	case err != nil && !reason.CommandFailed.Is(err):
		return err
	case err == nil && answer == success:
		return nil
	}
	answer = oneLine(answer + " " + string(p.readOwn(log, maxLog)))
	if strings.Contains(answer, "already started") {
		return reason.AsyncProfilerFailed.With("async-profiler is making another profile of %v; wait until that has ended", p.jvm)
	}
	return reason.AsyncProfilerFailed.With("%v answered %.300q", p.jvm, answer)
}
