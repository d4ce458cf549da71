package helper

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// maxChunkBytes is above what Flight Recorder writes to one file: 12 MiB, and then its buffers.
const maxChunkBytes = 24 << 20

// chunks watches the files that Flight Recorder writes during one recording.
//
// Flight Recorder ends the JVM if a write fails. So each file gets its blocks ahead of time, and keeps them if the app fills the disk.
type chunks struct {
	dir     string
	reserve int64
	// extension is that of a file that is being written. Older JVMs write a .part beside an empty .jfr, and then rename it.
	extension string
	seen      map[string]bool
	// open holds the files that have a reserve, oldest first. releasedBytes is the size of those before them.
	open          []*os.File
	releasedBytes int64
}

// watchChunks begins with the newest file, which the recording's start has made.
func watchChunks(dir string, limit int64) chunks {
	c := chunks{dir: dir, reserve: min(limit, maxChunkBytes), seen: map[string]bool{}}
	var newest string
	for _, newest = range entries(dir) {
		c.seen[newest] = true
	}
	delete(c.seen, newest)
	c.extension = path.Ext(newest)
	return c
}

// check gives new files their reserve. It returns the size of all files, and the free space beside them.
func (c *chunks) check() (size, free int64) {
	for _, name := range entries(c.dir) {
		if c.seen[name] || path.Ext(name) != c.extension {
			continue
		}
		file, err := os.OpenFile(path.Join(c.dir, name), os.O_WRONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		// Where that fails, the watch on the free space has to do.
		_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, c.reserve)
		c.seen[name] = true
		c.open = append(c.open, file)
	}
	// The JVM makes a file before it has finished the one before.
	c.release(2)

	size = c.releasedBytes
	for _, file := range c.open {
		if info, err := file.Stat(); err == nil {
			size += info.Size()
		}
	}
	free, _ = freeSpace(c.dir)
	return size, free
}

// release gives back the unused blocks of all but the newest files. The app's own recordings may keep a file for days.
func (c *chunks) release(keep int) {
	for len(c.open) > keep {
		file := c.open[0]
		c.open = c.open[1:]
		if info, err := file.Stat(); err == nil {
			c.releasedBytes += info.Size()
			_ = file.Truncate(info.Size()) // The blocks go with the file in any case.
		}
		_ = file.Close() // Nothing was written.
	}
}
