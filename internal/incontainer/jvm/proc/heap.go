package proc

import (
	"strconv"
	"strings"
)

// HotSpot puts a heap of under 30 GiB between these addresses, so that it can compress pointers. Nothing else in the process lies
// there, but for a few MiB of class data. ZGC's heap lies higher, and has a name.
const (
	heapFrom, heapTo = 2 << 30, 32 << 30
	zgcHeap          = "java_heap"
)

// ResidentHeap is the part of a JVM's heap that is in memory, in bytes, or 0 if the heap cannot be told from the rest.
// What the JVM calls committed would include pages that it has never touched.
func (p Process) ResidentHeap() int64 {
	smaps, _ := p.File("smaps") // What cannot be read has no heap.
	return residentHeap(smaps)
}

func residentHeap(smaps string) (bytes int64) {
	inHeap := false
	for line := range strings.Lines(smaps) {
		first, rest, _ := strings.Cut(line, " ")
		if from, _, isMapping := strings.Cut(first, "-"); isMapping {
			address, _ := strconv.ParseUint(from, 16, 64)
			// The archive of shared classes may lie there too.
			isFile := strings.Contains(rest, "/")
			inRange := address >= heapFrom && address < heapTo
			inHeap = (inRange && !isFile) || strings.Contains(rest, zgcHeap)
		}
		// Pss counts a page once, although ZGC maps it up to three times.
		if inHeap && first == "Pss:" {
			kib, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(rest, "kB\n")), 10, 64)
			bytes += kib << 10
		}
	}
	return bytes
}
