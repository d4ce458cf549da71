package helper

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

const (
	blockBytes = 4 << 10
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

// tmpOf describes the file system of a JVM's /tmp, or says that it cannot be written to.
func tmpOf(j jvm.JVM) (disk unix.Statfs_t, problem *reason.Problem) {
	dir := j.Path(tmp)
	err := cmp.Or(unix.Statfs(dir, &disk), unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK, unix.AT_EACCESS))
	if err == nil && disk.Flags&unix.ST_RDONLY != 0 {
		err = unix.EROFS
	}
	if err != nil {
		problem = reason.TmpNotWritable.With("%v cannot write to /tmp: %v", j, err)
	}
	return disk, problem
}

func (s *session) roomProblem(src source) *reason.Problem {
	disk, problem := tmpOf(s.jvm)
	if problem != nil {
		return problem
	}
	files := s.bytesToWrite(src)
	// A file system with no limit reports a size of 0.
	if free := int64(disk.Bavail) * int64(disk.Bsize); disk.Blocks > 0 && free < files { //nolint:unconvert // not on every architecture
		return reason.DiskFull.With("/tmp has %s free, and the agent's files need %s", settings.Size(free), settings.Size(files))
	}
	if disk.Files > 0 && disk.Ffree < uint64(slackFiles+len(s.Secrets)+len(s.JAR.Tree)+len(s.Agent.Files)) {
		return reason.DiskFull.With("/tmp has only %d inodes free", disk.Ffree)
	}
	room := s.jvm.Room()
	if disk.Type == unix.TMPFS_MAGIC {
		room.Container.Used += files
	} else if problem := s.storageProblem(s.jvm.Path(tmp), files); problem != nil {
		return problem
	}
	return room.Lacks(s.Agent.Need())
}

// storageProblem keeps within the limits that the kubelet enforces by eviction.
func (s *session) storageProblem(dir string, files int64) *reason.Problem {
	limits := s.Storage.At(tmp)
	if limits.SizeLimit > 0 {
		free := limits.SizeLimit - diskUse(dir)
		if 2*files > free {
			return reason.DiskFull.With("/tmp has %s left of its sizeLimit, and the agent's files, at %s, would take over half of that",
				settings.Size(max(free, 0)), settings.Size(files))
		}
	}
	return settings.StorageProblem(files, limits.Ephemeral)
}

// diskUse leaves out what cannot be read, as the helper does in all else.
func diskUse(dir string) (used int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			used += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return used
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
