package helper

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// stream serves the modes that load no agent and have an output.
func (s *session) stream(ctx context.Context) wire.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.caller.Stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	if s.Mode == wire.Copy {
		return s.copyOut()
	}
	return s.withJVM(ctx, s.diagnose, obstacle)
}

// diagnose takes the care of an attach before the JVM gets a signal.
func (s *session) diagnose(ctx context.Context) wire.Result {
	if s.jvm.OpenJ9 {
		return obstacle(reason.NotHotSpot.With("%v is OpenJ9", s.jvm))
	}
	_, unwritable := tmpOf(s.jvm)
	problem := cmp.Or(s.jvm.Closed(), unwritable)
	if problem == nil {
		problem = whileStarting(ctx, func() *reason.Problem { return attach.Ready(s.jvm) })
	}
	switch {
	case problem != nil:
		return obstacle(problem)
	case s.Mode == wire.Profile:
		return s.profile(ctx)
	}
	return streamed(attach.Command(ctx, s.jvm, s.Command, s.caller.Output))
}

func streamed(err error) wire.Result {
	if err != nil {
		return obstacle(reason.Of(err))
	}
	return wire.Result{Outcome: wire.Streamed}
}

// copyOut reads a file as the container's own processes see it.
func (s *session) copyOut() wire.Result {
	if s.ContainerID == "" {
		return streamed(s.sendFile(s.File))
	}
	if problem := s.findProcesses(); problem != nil {
		return obstacle(problem)
	}
	if len(s.processes) == 0 {
		return obstacle(reason.ContainerNotRunning.With("the container has no process"))
	}
	// The JVM's user comes first, since the pod may already have an ephemeral container for it.
	owner := jvm.JVM{Process: slices.MinFunc(s.processes, func(a, b proc.Process) int { return cmp.Compare(a.Start, b.Start) })}
	if all := jvm.Among(s.processes); len(all) > 0 {
		owner = all[0]
	}
	if owner.Root = owner.Process.Root(); owner.Root == "" {
		result := obstacle(reason.JVMUserMismatch.With("the container's files are open only to UID %d and GID %d", owner.UID, owner.GID))
		result.JVM = new(describe(owner))
		return result
	}
	return streamed(s.sendFile(owner.Path(s.File)))
}

func (s *session) sendFile(local string) error {
	// Opening a pipe would wait, and opening a device may act on it.
	info, err := os.Stat(local)
	var file *os.File
	switch {
	case err != nil:
	case info.IsDir():
		return reason.FileUnreadable.With("%s is a directory, with: %.500s", s.File, cmp.Or(strings.Join(entries(local), ", "), "nothing"))
	case !info.Mode().IsRegular():
		return reason.FileUnreadable.With("%s is not a regular file", s.File)
	default:
		file, err = os.OpenFile(local, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return reason.FileUnreadable.With("%s: %v", s.File, pathErr.Err)
	}
	defer file.Close() //nolint:errcheck // only read
	s.enter(wire.PhaseFetch)
	// A log may grow faster than it travels. The files of /proc have a size of 0.
	if info.Size() > 0 {
		return s.sendAll(io.LimitReader(file, info.Size()))
	}
	return s.sendAll(file)
}

// sendAll sends large pieces, each of which becomes a frame of the exec stream.
func (s *session) sendAll(from io.Reader) error {
	_, err := io.CopyBuffer(s.caller.Output, struct{ io.Reader }{from}, make([]byte, 256<<10))
	return err
}
