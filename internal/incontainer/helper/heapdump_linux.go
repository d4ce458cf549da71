package helper

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"os/signal"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// dumpHeaderBytes is room for what comes before a dump's objects: symbols, classes and stacks.
const dumpHeaderBytes = 32 << 20

// heapDump sends a dump of the live objects, and leaves no file.
func (s *session) heapDump(ctx context.Context) error {
	turn, err := s.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.Close() //nolint:errcheck // only locked
	help, err := attach.Ask(ctx, s.jvm, "help "+dumpCommand)
	if err != nil {
		return err
	}
	// Only a JVM that overwrites files opens a named pipe. One that dumps in parallel first writes the objects to files of its own,
	// and copies those to the pipe once the app runs again.
	opensPipe, writesParts := strings.Contains(help, "-overwrite"), strings.Contains(help, "-parallel")
	room, err := attach.Room(ctx, s.jvm)
	if err == nil && !s.Force {
		err = s.checkCollection(ctx, &room)
	}
	if needsFile := !opensPipe || writesParts; err == nil && needsFile && !s.Force {
		err = s.checkDumpFile(tmp, room)
	}
	if err != nil {
		return err
	}

	s.enter(wire.PhaseDump)
	spare := s.spare(tmp, room.Container)
	longestPause := time.Duration(math.MaxInt64)
	switch {
	case writesParts:
		spare = min(spare-room.Heap.Used, dumpHeaderBytes)
	case s.SurvivablePause > 0 && !s.Force:
		// A dump that is stopped still runs to the heap's end, without writing.
		longestPause = s.SurvivablePause * 3 / 4
	}
	return s.inScratch("heap.hprof", func(file string) error {
		if !opensPipe {
			return s.dumpToFile(ctx, file)
		}
		return s.dumpToPipe(ctx, file, spare, longestPause)
	})
}

// awaitTurn waits until no other session dumps to the JVM's /tmp, and keeps others waiting until the file is closed. A request that
// queued in the JVM would outlive a helper that is killed, and the JVM would then wait for ever for its pipe to have a reader.
func (s *session) awaitTurn(ctx context.Context) (*os.File, error) {
	dir, err := os.Open(s.jvm.Path(tmp))
	if err != nil {
		return nil, fileProblem(err)
	}
	isOurs := func() bool { return !errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) }
	if !attach.Poll(ctx, isOurs) {
		return nil, errors.Join(reason.HeapDumpFailed.With("another dump was still under way"), dir.Close())
	}
	return dir, nil
}

func (s *session) requestDump(ctx context.Context, args string) error {
	var answer attach.Answer
	err := attach.Command(ctx, s.jvm, dumpCommand+" "+args, &answer)
	if err != nil && !reason.CommandFailed.Is(err) {
		return err
	}
	if !succeeded(dumpCommand, string(answer)) {
		return reason.HeapDumpFailed.With("%v answered %.300q", s.jvm, oneLine(string(answer)))
	}
	return nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (s *session) dumpToFile(ctx context.Context, file string) error {
	if err := s.requestDump(ctx, file); err != nil {
		return err
	}
	dump, err := os.Open(s.jvm.Path(file))
	if err != nil {
		return err
	}
	defer dump.Close() //nolint:errcheck // only read
	s.enter(wire.PhaseFetch)
	return s.sendAll(dump)
}

// dumpToPipe has the JVM write into a named pipe. The app is paused until the pipe has taken the dump, so up to bufferBytes go to
// a file first, at the disk's speed. If the pause reaches longestPause, the pipe is closed, which ends the dump.
func (s *session) dumpToPipe(ctx context.Context, file string, bufferBytes int64, longestPause time.Duration) error {
	local := s.jvm.Path(file)
	buffer, err := createUnnamed(local + ".buffer")
	if err != nil {
		return fileProblem(err)
	}
	defer buffer.Close() //nolint:errcheck // its content is not kept
	reader, writer, err := openPipe(local)
	if err != nil {
		return fileProblem(err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, func() {
		// The name goes first: a JVM that opened a pipe with no reader would wait for ever.
		_ = os.RemoveAll(path.Dir(local))
		_ = reader.Close()
	})
	// Ctrl-Z would stop this process, and with it the app.
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, unix.SIGTSTP)
	defer signal.Stop(suspensions)
	var sending sync.WaitGroup
	sending.Go(func() {
		if err := s.sendBuffered(reader, buffer, bufferBytes); err != nil {
			stop(err)
		}
	})

	timer := time.AfterFunc(longestPause, func() {
		stop(reason.PauseTooLong.With("the dump was not finished after %v, and the probe allows %v", longestPause, s.SurvivablePause))
	})
	err = s.requestDump(ctx, "-overwrite "+file)
	timer.Stop()
	_ = writer.Close() // Now the reader comes to the pipe's end.
	sending.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

func createUnnamed(name string) (*os.File, error) {
	file, err := os.Create(name)
	if err != nil {
		return nil, err
	}
	return file, os.Remove(name)
}

// openPipe makes a named pipe, and opens both ends. While writer is open, reader waits for the JVM instead of ending.
func openPipe(name string) (reader, writer *os.File, err error) {
	if err := unix.Mkfifo(name, 0o600); err != nil {
		return nil, nil, err
	}
	if reader, err = os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0); err != nil {
		return nil, nil, err
	}
	if writer, err = os.OpenFile(name, os.O_WRONLY, 0); err != nil {
		return nil, nil, errors.Join(err, reader.Close())
	}
	_, _ = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, 1<<20) // A small pipe is only slower.
	return reader, writer, nil
}

// sendBuffered takes up to size bytes into the buffer as quickly as they come, and sends them meanwhile. Any more go straight to the caller.
func (s *session) sendBuffered(from io.Reader, buffer *os.File, size int64) error {
	var buffered atomic.Int64
	var failure error
	grown := make(chan struct{}, 1)
	go func() {
		defer close(grown)
		source, piece := io.LimitReader(from, size), make([]byte, pieceBytes)
		for {
			n, err := io.CopyBuffer(struct{ io.Writer }{buffer}, io.LimitReader(source, pieceBytes), piece)
			if n == 0 || err != nil {
				failure = err
				return
			}
			buffered.Add(n)
			select {
			case grown <- struct{}{}:
			default:
			}
		}
	}()
	var sent int64
	for range grown {
		end := buffered.Load()
		if err := s.sendAll(io.NewSectionReader(buffer, sent, end-sent)); err != nil {
			return err
		}
		sent = end
	}
	if failure != nil {
		return fileProblem(failure)
	}
	s.enter(wire.PhaseFetch)
	return s.sendAll(from)
}
