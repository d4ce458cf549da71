package attach

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrLocked means that another holder kept a lock for as long as the caller would wait.
var ErrLocked = errors.New("another process holds the lock")

// Lock takes the first byte of a file, which it creates if need be, until the file is closed or the process ends.
// This is the kind of lock that JVMs use; flock would not exclude them.
func Lock(ctx context.Context, path string, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, mode)
	if err != nil {
		return nil, err
	}
	if !Poll(ctx, func() bool { err = TryLock(file, 1); return !errors.Is(err, ErrLocked) }) || err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// TryLock takes the first bytes of an open file, without waiting.
func TryLock(file *os.File, bytes int64) error {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Len: bytes}
	// A lock of the open file, unlike one of the process, also excludes our own other sessions.
	err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &lock)
	if errors.Is(err, unix.EINVAL) {
		err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrLocked
	}
	return err
}
