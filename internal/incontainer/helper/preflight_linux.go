package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/reason"
)

const (
	// defaultMemoryBytes is for a request that states no need.
	defaultMemoryBytes = 32 << 20
	blockBytes         = 4 << 10
	// slackBytes covers the settings, the record and the rounding to blocks.
	slackBytes = 64 << 10
	// slackFiles covers the work directory and the attach socket.
	slackFiles = 16
)

// preflight finds what stands against loading the agent, without writing or signalling anything.
func (s *session) preflight(ctx context.Context, src source) *reason.Problem {
	if problem := s.jvm.Obstacle(s.Agent.MinJava); problem != nil {
		return problem
	}
	for _, name := range s.Agent.Secrets {
		if len(s.Secrets[name]) == 0 {
			return reason.AgentSecretsMissing.With("the agent needs %s, which was not given", name)
		}
	}
	if port := s.Agent.CheckPort; port != 0 && s.jvm.PortTaken(port) {
		return reason.AgentPortInUse.With("port %d is in use", port)
	}
	if problem := s.roomProblem(src); problem != nil {
		return problem
	}
	return whileStarting(ctx, func() *reason.Problem { return attach.Ready(s.jvm) })
}

func (s *session) roomProblem(src source) *reason.Problem {
	var disk unix.Statfs_t
	dir := s.jvm.Path(tmp)
	if err := cmp.Or(unix.Statfs(dir, &disk), unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK, unix.AT_EACCESS)); err != nil {
		return reason.TmpNotWritable.With("%v cannot write to /tmp: %v", s.jvm, err)
	}
	if disk.Flags&unix.ST_RDONLY != 0 {
		return reason.TmpNotWritable.With("%v cannot write to /tmp: %v", s.jvm, unix.EROFS)
	}
	files := s.bytesToWrite(src)
	// A file system with no limit reports a size of 0.
	if free := int64(disk.Bavail) * int64(disk.Bsize); disk.Blocks > 0 && free < files { //nolint:unconvert // not on every architecture
		return reason.DiskFull.With("/tmp has %s free, and the agent's files need %s", size(free), size(files))
	}
	if disk.Files > 0 && disk.Ffree < uint64(slackFiles+len(s.Secrets)+len(s.JAR.Tree)+len(s.Agent.Files)) {
		return reason.DiskFull.With("/tmp has only %d inodes free", disk.Ffree)
	}
	need := cmp.Or(s.Agent.MemoryBytes, defaultMemoryBytes)
	if disk.Type == unix.TMPFS_MAGIC {
		need += files
	}
	if memory, limited := s.jvm.Memory(s.jvm.Root); limited && memory.Free() < need {
		return reason.LowMemory.With("the container uses %s of its %s of memory, which leaves %s, and the agent needs %s",
			size(memory.Used), size(memory.Limit), size(memory.Free()), size(need))
	}
	return nil
}

func (s *session) bytesToWrite(src source) int64 {
	total := int64(len(launcher.JAR) + slackBytes)
	if !s.inPlace(src) {
		total += src.size + int64(len(s.JAR.Tree))*blockBytes
	}
	for _, file := range s.Agent.Files {
		total += int64(len(file.Text))
	}
	for _, content := range s.Secrets {
		total += int64(len(content))
	}
	return total
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20)
}

// fileProblem names the cause of an error in writing under /tmp, which may change after preflight.
func fileProblem(err error) *reason.Problem {
	switch {
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
		return reason.DiskFull.With("/tmp is full: %v", err)
	case errors.Is(err, unix.EROFS), errors.Is(err, fs.ErrPermission):
		return reason.TmpNotWritable.With("%v", err)
	default:
		return reason.Of(err)
	}
}
