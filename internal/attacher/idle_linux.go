package attacher

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapCleanPages drops the program's own file from the resident set. Most of it is code that ran once, and the
// embedded helpers. The pages become ordinary file cache, and those still in use come back by a minor fault.
func unmapCleanPages() {
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return
	}
	for _, m := range cleanMappings(string(smaps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings of files that hold no private copy of a page, such as a relocated one.
func cleanMappings(smaps string) (clean []mapping) {
	var candidate mapping
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0" && candidate.end != 0:
			clean = append(clean, candidate)
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			candidate = mapping{}
			if len(fields) > 5 && strings.HasPrefix(fields[5], "/") && strings.HasPrefix(fields[1], "r-") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &candidate.start, &candidate.end)
			}
		}
	}
	return clean
}
