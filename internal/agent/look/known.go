package look

import (
	"cmp"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Known is what is on record about one container, from the inspections for every agent.
type Known struct {
	v1alpha1.ContainerReport

	// Inspected says that the variables of this very image and spec were seen.
	Inspected bool
}

// KnownOf gathers the entries for a container's present spec, and for the newest image that was seen under its tag. Where those
// say nothing, it adds the findings about the container's earlier images that make Remora do less.
func KnownOf(report v1alpha1.JVMReportStatus, pod metav1.Object, container ContainerFacts, resume string) Known {
	if len(report.Containers) == 0 {
		return Known{}
	}
	var present, earlier []v1alpha1.ContainerReport
	for _, entry := range report.Containers {
		if entry.Name == container.Name && entry.Inputs == container.Inputs {
			present = append(present, entry)
		} else if entry.Name == container.Name {
			earlier = append(earlier, entry)
		}
	}
	known := newestOf(present, resume)
	last := newestOf(earlier, resume)
	if !podstatus.Replaceable(pod) && !last.StartFailed {
		// The init container finds these again, and blocks no such pod. A short Job would get no other inspection to clear them.
		last.NotAtStart, last.Sets = nil, nil
	}
	known.carryOver(last, container)
	return known
}

// newestOf merges what was seen, for each agent, of the newest image and spec among the entries.
func newestOf(entries []v1alpha1.ContainerReport, resume string) (known Known) {
	slices.SortStableFunc(entries, newestFirst)
	for _, entry := range entries {
		if entry.ImageID != entries[0].ImageID || entry.Inputs != entries[0].Inputs {
			continue
		}
		if certainty(entry.JVM) > certainty(known.JVM) {
			known.JVM, known.JVMs, known.MemoryLimit = entry.JVM, entry.JVMs, entry.MemoryLimit
		}
		if entry.Resume == resume && known.NotAtStart == nil {
			known.NotAtStart, known.StartFailed = entry.NotAtStart, entry.StartFailed
		}
		known.MemoryOutsideHeap = max(known.MemoryOutsideHeap, entry.MemoryOutsideHeap)
		known.Sets, known.Lacks = slices.Concat(known.Sets, entry.Sets), slices.Concat(known.Lacks, entry.Lacks)
	}
	known.Inspected = len(known.Sets)+len(known.Lacks) > 0
	return known
}

// carryOver keeps a release from repeating a block or a crash. A finding that something is safe never carries over.
func (k *Known) carryOver(earlier Known, container ContainerFacts) {
	if k.JVM == "" && earlier.JVM == v1alpha1.JVMNone && !container.MentionsJava {
		k.JVM = v1alpha1.JVMNone
	}
	if k.NotAtStart == nil && k.JVM != v1alpha1.JVMPresent && !k.Inspected {
		k.NotAtStart = earlier.obstacle()
	}
	for _, name := range earlier.Sets {
		if !k.Misses(name) {
			k.Sets = append(k.Sets, name)
		}
	}
	if k.MemoryOutsideHeap == 0 && earlier.MemoryOutsideHeap > settings.AssumedOutsideHeap {
		k.MemoryOutsideHeap = earlier.MemoryOutsideHeap
	}
}

func newestFirst(a, b v1alpha1.ContainerReport) int { return b.PodCreated.Compare(a.PodCreated.Time) }

// certainty orders the values of Presence. A JVM that was seen once outweighs any look that missed it.
func certainty(presence v1alpha1.Presence) int {
	return slices.Index([]v1alpha1.Presence{v1alpha1.JVMUnknown, v1alpha1.JVMNone, v1alpha1.JVMPresent}, presence)
}

// Has reports whether the container is known to have a variable.
func (k Known) Has(variable string) bool { return slices.Contains(k.Sets, variable) }

// Misses reports whether it is known not to.
func (k Known) Misses(variable string) bool {
	return !k.Has(variable) && slices.Contains(k.Lacks, variable)
}

// Incompatible says what stands against -javaagent in the container, or returns nil. Every JVM there would inherit the option.
func (k Known) Incompatible() *reason.Problem {
	obstacle := k.obstacle()
	if obstacle == nil {
		return nil
	}
	if _, declared := reason.Find(obstacle.Reason); !declared {
		return reason.StartIncompatible.With("%.300s", obstacle.Message)
	}
	return &reason.Problem{Code: obstacle.Reason, Detail: obstacle.Message}
}

func (k Known) obstacle() *v1alpha1.Obstacle {
	obstacle := k.NotAtStart
	for _, jvm := range k.JVMs {
		obstacle = cmp.Or(obstacle, jvm.NotAtStart)
	}
	return obstacle
}

// OutsideHeap is what the app is expected to use outside its heap, in bytes.
func (k Known) OutsideHeap() int64 {
	if k.MemoryOutsideHeap > 0 {
		return k.MemoryOutsideHeap
	}
	return settings.AssumedOutsideHeap
}

// MaxHeap is the largest heap of the container's JVMs under this memory limit, or 0 if none was seen under it. The JVM and
// start scripts size the heap by the limit.
func (k Known) MaxHeap(limit int64) (heap int64) {
	// The kernel rounds a limit down to whole pages.
	const largestPage = 64 << 10
	if k.MemoryLimit > limit || k.MemoryLimit <= limit-largestPage {
		return 0
	}
	hasServer := slices.ContainsFunc(k.JVMs, func(jvm v1alpha1.JVM) bool { return jvm.Server })
	for _, jvm := range k.JVMs {
		if jvm.Server || !hasServer {
			heap = max(heap, jvm.HeapLimit)
		}
	}
	return heap
}

// Server names the main class or JAR of the container's server, as remora.dev/main-class would. It is empty unless there is just one.
func (k Known) Server() (main string) {
	for _, jvm := range k.JVMs {
		switch {
		case !jvm.Server:
		case jvm.Embedded, jvm.Main == "", strings.Contains(jvm.Main, "\x00"):
			return ""
		case main != "" && main != jvm.Main:
			return ""
		default:
			main = jvm.Main
		}
	}
	if strings.HasSuffix(main, ".jar") || strings.HasSuffix(main, ".war") {
		return path.Base(main)
	}
	return main
}
