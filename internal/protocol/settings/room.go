package settings

import (
	"fmt"

	"remora.dev/remora/internal/reason"
)

// HelperBytes is an upper bound for the helper, the launcher and the settings.
const HelperBytes = 5 << 20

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
}

// maxShare is above the metaspace of every preset's agent.
const maxShare = 32 << 20

// MetaspaceNeed is the part of an agent's headroom that its classes take.
func MetaspaceNeed(headroom int64) int64 { return min(headroom/3, maxShare) }

// Lacks says where an agent with this headroom does not fit, or returns nil.
func (r Room) Lacks(headroom int64) *reason.Problem {
	if shortage := r.Shortage("the agent", headroom); shortage != "" {
		return reason.LowMemory.With("%s", shortage)
	}
	return nil
}

// Shortage says where something with this headroom does not fit, or returns "".
func (r Room) Shortage(what string, headroom int64) string {
	for _, part := range []struct {
		Usage
		name string
		need int64
	}{
		{r.Container, "the container's memory", headroom},
		{r.Heap, "the JVM's heap", min(headroom/8, maxShare)},
		{r.Metaspace, "the JVM's metaspace", MetaspaceNeed(headroom)},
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
