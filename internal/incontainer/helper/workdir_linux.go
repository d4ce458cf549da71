package helper

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/reason"
)

const (
	tmp        = "/tmp"
	workPrefix = ".remora-jvm-"
	// lockTime is how long a session waits for another on the same JVM.
	lockTime = 15 * time.Second
	// leaseTime is how long a JVM may take to lock its directory after a session has let go.
	leaseTime = 30 * time.Second
)

// workDir holds what one JVM got live. Its methods return paths as the JVM sees them.
//
//	lock  launcher-CRC.jar  agents/NAME/{settings, record, jar-DIGEST/, work/, secrets}
type workDir struct {
	jvm  jvm.JVM
	name string
}

func workDirOf(j jvm.JVM) workDir { return workDir{j, path.Join(tmp, workPrefix+j.Key())} }

func (w workDir) lockFile() string            { return path.Join(w.name, "lock") }
func (w workDir) launcher() string            { return path.Join(w.name, launcherName) }
func (w workDir) home(agent string) string    { return path.Join(w.name, "agents", agent) }
func (w workDir) record(agent string) string  { return path.Join(w.home(agent), "record") }
func (w workDir) secrets(agent string) string { return path.Join(w.home(agent), "secrets") }

// launcherName tells this release's launcher from others that the JVM may have.
var launcherName = fmt.Sprintf("launcher-%08x.jar", crc32.ChecksumIEEE(launcher.JAR))

func (w workDir) hasLauncher() bool {
	return slices.ContainsFunc(entries(w.local()), func(name string) bool { return strings.HasPrefix(name, "launcher") })
}

// local is the directory's path for us. It does not follow a link in the directory's own place.
func (w workDir) local() string { return path.Join(w.jvm.Path(tmp), path.Base(w.name)) }

// isOurs reports whether only the JVM's user can have written the directory. Anyone can guess its name.
func (w workDir) isOurs() bool {
	info, err := os.Lstat(w.local())
	return err == nil && info.IsDir() && info.Mode().Perm()&0o022 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == w.jvm.UID
}

// lock makes the directory, and keeps other sessions out of it until the file is closed.
func (w workDir) lock(ctx context.Context) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTime)
	defer cancel()
	for ctx.Err() == nil {
		if err := os.Mkdir(w.local(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if _, err := os.Lstat(w.local()); err == nil && !w.isOurs() {
			return nil, reason.TmpNotWritable.With("%s is not the private directory of the JVM's user", w.name)
		}
		file, err := attach.Lock(ctx, w.jvm.Path(w.lockFile()), 0o600)
		if errors.Is(err, attach.ErrLocked) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		// The session that we waited for may have removed the directory.
		if info, err := file.Stat(); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0 {
			return file, nil
		}
		_ = file.Close()
	}
	return nil, reason.AgentLoading.With("another attach to %v is under way", w.jvm)
}

// sweep removes the directories of JVMs that were killed, which a volume at /tmp would collect with each restart.
// The lock decides: a JVM that we cannot see may run in another container with the same volume.
func (w workDir) sweep() {
	for _, name := range entries(w.jvm.Path(tmp)) {
		key, ok := strings.CutPrefix(name, workPrefix)
		other := workDir{w.jvm, path.Join(tmp, name)}
		if !ok || other.name == w.name || !other.isOurs() || isRunning(key) {
			continue
		}
		if info, err := os.Stat(other.local()); err != nil || time.Since(info.ModTime()) < leaseTime {
			continue
		}
		if file, err := os.OpenFile(w.jvm.Path(other.lockFile()), os.O_RDWR, 0); err == nil {
			// Byte 0 is a session's and byte 1 the JVM's.
			if attach.TryLock(file, 2) == nil {
				_ = os.RemoveAll(other.local()) // What stays is for the next sweep.
			}
			_ = file.Close()
		}
	}
}

func isRunning(key string) bool {
	number, _, _ := strings.Cut(key, "-")
	pid, _ := strconv.Atoi(number) // There is no process 0.
	p, err := proc.Read(pid)
	return err == nil && p.Key() == key && !p.Ended()
}
