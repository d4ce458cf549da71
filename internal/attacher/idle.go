package attacher

import "runtime/debug"

// idleAfter is longer than the soak, so that an attach and its second look count as one spell of work.
const idleAfter = 2 * soak

// releaseMemory gives back what only the start and the sessions needed: an attacher spends nearly all its life waiting.
func releaseMemory() {
	debug.FreeOSMemory()
	unmapCleanPages()
}
