package helper

import (
	"context"
	"math"
	"path"

	"golang.org/x/sys/unix"

	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// spare is how many bytes a session may write to one of the JVM's directories. That is half of the room there, since the app needs
// some too, and not all that counts toward the kubelet's limits can be seen from here.
func (s *session) spare(dir string, memory settings.Usage) int64 {
	room, inMemory := freeSpace(s.jvm.Path(dir))
	if inMemory && memory.Limit > 0 {
		room = min(room, memory.Limit-memory.Used)
	}
	mount := s.Storage.At(path.Clean(s.jvm.Abs(dir)))
	// Most of a root file system is the image, which does not count.
	counted := mount.Path
	if counted == "/" {
		counted = tmp
	}
	for _, limit := range []int64{mount.SizeLimit, mount.Ephemeral} {
		if limit > 0 {
			room = min(room, limit-diskUse(s.jvm.Path(counted)))
		}
	}
	return max(room, 0) / 2
}

// freeSpace describes a directory's file system. If that has no size, or the directory does not exist, it sets no limit.
func freeSpace(dir string) (free int64, inMemory bool) {
	var disk unix.Statfs_t
	free = math.MaxInt64
	if unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 {
		free = int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // not on every architecture
	}
	return free, disk.Type == unix.TMPFS_MAGIC
}

// checkCollection refuses a full collection that might not fit the container's memory. Otherwise it counts its need as used.
//
// A collection moves the young generation's objects to pages of the heap that the JVM may never have touched. It also needs tables
// outside the heap, which grow with the objects. The figures cover what the serial, parallel and G1 collectors of JDK 8, 17 and 25
// were seen to take.
func (s *session) checkCollection(ctx context.Context, room *settings.Room) error {
	const tableBytes, heapPerTableByte = 20 << 20, 12
	if room.Container.Limit == 0 {
		return nil
	}
	young, err := attach.YoungBytes(ctx, s.jvm)
	if err != nil {
		return err
	}
	untouched := max(room.Heap.Limit-s.jvm.ResidentHeap(), 0)
	need := min(young, untouched) + tableBytes + room.Heap.Used/heapPerTableByte
	container := settings.Room{Container: room.Container}
	if shortage := container.Shortage("a full collection", settings.Need{OutsideHeap: need}); shortage != "" {
		return reason.NoRoomForCommand.With("%s", shortage)
	}
	room.Container.Used += need
	return nil
}

// checkDumpFile refuses a heap dump that might not fit a directory. A dump of small objects is up to twice as large as they are,
// which is the margin that spare leaves.
func (s *session) checkDumpFile(dir string, room settings.Room) error {
	if spare := s.spare(dir, room.Container); spare < room.Heap.Used {
		return reason.NoRoomForCommand.With("the JVM would write a file to %s, which can spare %s, and the heap holds %s",
			dir, settings.Size(spare), settings.Size(room.Heap.Used))
	}
	return nil
}
