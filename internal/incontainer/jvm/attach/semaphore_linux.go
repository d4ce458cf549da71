package attach

import (
	"context"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// wakeAll posts to OpenJ9's semaphore once for each of its JVMs. It holds each one's sync file, at which a woken
// JVM waits, so that none takes a second post. release lets them go, and takes back the posts that nobody used.
func wakeAll(ctx context.Context, common string) (release func(), err error) {
	sem, err := openSemaphore(filepath.Join(common, "_notifier"))
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(common)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var locks []*os.File
	posts := 0
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		posts++
		// Another user's JVM may be closed to us. It still needs its post.
		if lock, err := Lock(ctx, filepath.Join(common, entry.Name(), "attachNotificationSync"), 0o666); err == nil {
			locks = append(locks, lock)
		}
	}
	release = func() {
		for range posts {
			_ = sem.add(-1) // It fails once no post is left.
		}
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	if err := sem.add(int16(posts)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// semaphore is the ID of a System V semaphore.
type semaphore uintptr

// openSemaphore finds the semaphore by ftok(file, 0xa1).
func openSemaphore(file string) (semaphore, error) {
	key, err := semaphoreKey(file)
	if err != nil {
		return 0, err
	}
	id, _, errno := unix.Syscall(unix.SYS_SEMGET, key, 0, 0)
	if errno != 0 {
		return 0, os.NewSyscallError("semget", errno)
	}
	return semaphore(id), nil
}

func semaphoreKey(file string) (uintptr, error) {
	var stat unix.Stat_t
	err := unix.Stat(file, &stat)
	return 0xa1<<24 | uintptr(stat.Dev&0xff)<<16 | uintptr(stat.Ino&0xffff), err
}

// add changes the count without waiting.
func (s semaphore) add(n int16) error {
	operation := struct{ index, change, flags int16 }{0, n, unix.IPC_NOWAIT}
	if _, _, errno := unix.Syscall(unix.SYS_SEMOP, uintptr(s), uintptr(unsafe.Pointer(&operation)), 1); errno != 0 {
		return os.NewSyscallError("semop", errno)
	}
	return nil
}
