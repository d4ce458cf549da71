package helper

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// maxListed bounds the files of a List, and the warnings of an Archive.
const maxListed = 1000

// serveFiles serves the modes that are about files, as the container's own processes see them.
func (s *session) serveFiles() wire.Result {
	if s.ContainerID == "" {
		return s.serveFile(s.File)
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
	return s.serveFile(owner.Path(s.File))
}

func (s *session) serveFile(local string) wire.Result {
	result := streamed(nil)
	info, err := os.Stat(local)
	switch {
	case err != nil:
	case s.Mode == wire.Delete:
		err = s.deleteCrashFile(local, info)
	case s.Mode == wire.Copy && info.IsDir():
		result.IsDirectory = true
	case s.Mode == wire.Copy:
		err = s.sendFile(local, info)
	case !info.IsDir():
		return obstacle(reason.FileUnreadable.With("%s is not a directory", s.File))
	case s.Mode == wire.List:
		result.Files, err = listFiles(os.DirFS(local))
	default:
		result.Warnings, err = s.sendArchive(local)
	}
	// Only the errors of the caller's stream come from writing.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op != "write" {
		err = reason.FileUnreadable.With("%s: %v", s.File, pathErr.Err)
	}
	if err != nil {
		return streamed(err)
	}
	return result
}

// deleteCrashFile leaves a file that the JVM is still writing, since the caller has only a part of it.
func (s *session) deleteCrashFile(local string, info fs.FileInfo) error {
	switch {
	case !strings.HasPrefix(path.Clean(s.File), settings.CrashDir+"/"):
		return reason.FileUnreadable.With("%s is not in %s", s.File, settings.CrashDir)
	case info.Size() != s.Listed.Size || !info.ModTime().Equal(s.Listed.Modified):
		return reason.FileUnreadable.With("%s changed while it was fetched, and was not deleted", s.File)
	}
	return os.Remove(local)
}

var errNotRegular = errors.New("not a regular file")

// openRegular opens nothing else: a pipe would wait, and opening a device may act on it.
func openRegular(name string, mode fs.FileMode) (*os.File, error) {
	if !mode.IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errNotRegular}
	}
	return os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (s *session) sendFile(local string, info fs.FileInfo) error {
	file, err := openRegular(local, info.Mode())
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	s.enter(wire.PhaseFetch)
	// A log may grow faster than it is copied. The files of /proc have a size of 0.
	if info.Size() > 0 {
		return s.sendAll(io.LimitReader(file, info.Size()))
	}
	return s.sendAll(file)
}

func listFiles(dir fs.FS) (files []wire.File, err error) {
	err = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if len(files) == maxListed {
			return reason.FileUnreadable.With("the directory has over %d files", maxListed)
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, wire.File{Name: name, Size: info.Size(), Modified: info.ModTime()})
		}
		return nil
	})
	return files, err
}

// sendArchive sends a directory's regular files and directories. Its warnings name what it left out.
func (s *session) sendArchive(local string) (warnings []string, err error) {
	s.enter(wire.PhaseFetch)
	pieces := bufio.NewWriterSize(s.caller.Output, pieceBytes)
	archive := tar.NewWriter(pieces)
	faults := 0
	warn := func(text string) {
		if faults++; faults <= maxListed {
			warnings = append(warnings, text)
		}
	}
	leaveOut := func(name string, cause error) {
		if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
			cause = pathErr.Err
		}
		warn(fmt.Sprintf("%s was left out: %v", name, cause))
	}
	err = fs.WalkDir(os.DirFS(local), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil:
			leaveOut(name, err)
			return nil
		case entry.IsDir():
			return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o700})
		}
		file, err := openInDirectory(local, name, entry)
		if err != nil {
			leaveOut(name, err)
			return nil
		}
		defer file.Close() //nolint:errcheck // only read
		fault, err := addFile(archive, name, file)
		if fault != nil {
			warn(name + " " + fault.Error())
		}
		return err
	})
	if faults > maxListed {
		warnings = append(warnings, fmt.Sprintf("%d more files had such a fault", faults-maxListed))
	}
	if err != nil {
		return nil, err
	}
	return warnings, cmp.Or(archive.Close(), pieces.Flush())
}

// openInDirectory follows a link to a file below the same directory, as those of a ConfigMap's volume are.
func openInDirectory(dir, name string, entry fs.DirEntry) (*os.File, error) {
	if entry.Type() != fs.ModeSymlink {
		return openRegular(dir+"/"+name, entry.Type())
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // only read
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	return openRegular(dir+"/"+name, info.Mode())
}

// addFile returns a fault of the file's, after which the archive can go on, or an error of the archive's.
func addFile(archive *tar.Writer, name string, file *os.File) (fault, err error) {
	info, fault := file.Stat()
	if fault != nil {
		return fault, nil
	}
	size, content := info.Size(), io.Reader(file)
	if size == 0 {
		// A file of /proc has a size only once it has been read.
		const maxUnsized = 4 << 20
		data, fault := io.ReadAll(io.LimitReader(file, maxUnsized))
		if fault != nil || len(data) == maxUnsized {
			return errors.New("was left out: it has no size, and cannot be read to its end"), nil
		}
		size, content = int64(len(data)), bytes.NewReader(data)
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return nil, err
	}
	copied, err := io.CopyN(archive, content, size)
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	for zeros := make([]byte, pieceBytes); copied < size; copied += pieceBytes {
		if _, err := archive.Write(zeros[:min(size-copied, pieceBytes)]); err != nil {
			return nil, err
		}
	}
	return errors.New("became shorter while it was copied, as a log does that is rotated, and its copy ends in zeros"), nil
}
