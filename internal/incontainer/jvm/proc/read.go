package proc

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"syscall"
)

// buffers spares the helper, which lives for milliseconds, the page faults of fresh memory for each file.
var buffers = sync.Pool{New: func() any { return new([4096]byte) }}

// readFile reads a kernel file with four system calls. os.ReadFile makes a dozen, and an attach reads forty files.
func readFile(path string) (string, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd) //nolint:errcheck // only read
	buffer := buffers.Get().(*[4096]byte)
	defer buffers.Put(buffer)
	var content strings.Builder
	for {
		switch n, err := syscall.Read(fd, buffer[:]); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return "", &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return content.String(), nil
		default:
			content.Write(buffer[:n])
		}
	}
}
