package settings

import (
	"fmt"

	"remora.dev/remora/internal/reason"
)

// HelperBytes is an upper bound for the helper, the launcher and the settings.
const HelperBytes = 5 << 20

// AssumedOutsideHeap is what an app is taken to use outside its heap until one of its pods has been inspected.
// A Spring Boot service uses a little less.
const AssumedOutsideHeap = 128 << 20

// Usage is a limit and what is in use of it, in bytes. A Limit of 0 is none, or an unknown one.
type Usage struct {
	Limit int64 `json:"limit,omitempty"`
	Used  int64 `json:"used,omitempty"`
}

// Room is the memory that a JVM has.
type Room struct {
	Container Usage `json:"container,omitzero"`
	Heap      Usage `json:"heap,omitzero"`
	Metaspace Usage `json:"metaspace,omitzero"`
	// OutsideHeap is the part of the container's use that is not the JVM's heap. It is 0 if that is unknown.
	OutsideHeap int64 `json:"outsideHeap,omitempty"`
}

// Need is the memory that an agent, or a recording, adds to a JVM.
type Need struct{ OutsideHeap, Heap int64 }

// Need is what the agent adds to a JVM.
func (a Agent) Need() Need { return Need{OutsideHeap: a.MemoryBytes, Heap: a.HeapBytes} }

// maxMetaspace is above the metaspace of every preset's agent.
const maxMetaspace = 32 << 20

// Metaspace is the part of OutsideHeap that classes take.
func (n Need) Metaspace() int64 { return min(n.OutsideHeap/3, maxMetaspace) }

// Lacks says why an agent does not fit, or returns nil. An agent stays for the JVM's life, so it has to fit beside a heap that is at
// its maximum. The launcher applies the same rule at start.
func (r Room) Lacks(need Need) *reason.Problem {
	limit, used := r.Container.Limit, r.Heap.Limit+r.OutsideHeap
	if limit > 0 && r.OutsideHeap > 0 && need.OutsideHeap > max(limit-used, 0) {
		return r.lacksAtFullHeap(need)
	}
	if shortage := r.Shortage("the agent", need); shortage != "" {
		return reason.LowMemory.With("%s", shortage)
	}
	return nil
}

func (r Room) lacksAtFullHeap(need Need) *reason.Problem {
	// The advice has a margin, since the app's use may still grow.
	const margin = 16 << 20
	limit, beside := r.Container.Limit, r.OutsideHeap+need.OutsideHeap+margin
	if r.Heap.Limit == 0 {
		return reason.LowMemory.With("the memory limit of %s has to hold the heap, about %s outside the heap, and %s for the agent; a limit that leaves %s beside the largest heap would do",
			Size(limit), Size(r.OutsideHeap), Size(need.OutsideHeap), Size(beside))
	}
	// A heap that is a percentage would grow with the limit, so the advice pins it.
	fix := fmt.Sprintf("a limit of %s with -Xmx%dm would do", Size(r.Heap.Limit+beside), r.Heap.Limit>>20)
	if heap := limit - beside; heap > r.Heap.Limit/4 {
		fix += fmt.Sprintf(", and so would -Xmx%dm", heap>>20)
	}
	return reason.LowMemory.With("the memory limit of %s has to hold a heap of up to %s, about %s outside the heap, and %s for the agent; %s",
		Size(limit), Size(r.Heap.Limit), Size(r.OutsideHeap), Size(need.OutsideHeap), fix)
}

// Shortage says where something does not fit into the memory that is free now, or returns "".
func (r Room) Shortage(what string, need Need) string {
	for _, part := range []struct {
		Usage
		name string
		need int64
	}{
		{r.Container, "the container's memory", need.OutsideHeap},
		{r.Metaspace, "the JVM's metaspace", need.Metaspace()},
		{r.Heap, "the JVM's heap", need.Heap},
	} {
		if free := max(part.Limit-part.Used, 0); part.Limit > 0 && free < part.need {
			return fmt.Sprintf("%s has %s free of its %s, and %s needs %s, which is %s more",
				part.name, Size(free), Size(part.Limit), what, Size(part.need), Size(part.need-free))
		}
	}
	return ""
}

// StorageProblem refuses files that would take over half of an ephemeral-storage limit, which may be 0. The kubelet evicts a pod
// that passes it, and the app's own use cannot be seen.
func StorageProblem(files, limit int64) *reason.Problem {
	if need := files + HelperBytes; limit > 0 && 2*need > limit {
		return reason.StorageLimit.With("Remora's and the agent's files take %s, and the ephemeral-storage limit is %s", Size(need), Size(limit))
	}
	return nil
}

// Size gives bytes in KiB or MiB.
func Size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20)
}
