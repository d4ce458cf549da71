package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// unfit says why a container must not start with an agent, by its spec and by what was seen of it, or returns nil.
func (p *Plan) unfit(pod *corev1.Pod, checked *v1alpha1.CheckedCarrier, target Target) *reason.Problem {
	container := look.Container(pod, target.Container)
	options := look.Options(container)
	problem := cmp.Or(jvmopts.NotAtStart(options), target.Known.Incompatible(), ownCopy(checked, options, target.Known), p.lowMemory(pod, options, target))
	if problem == nil {
		return nil
	}
	return &reason.Problem{Code: problem.Code, Detail: "in container " + container.Name + ", " + problem.Detail}
}

// ownCopy knows an agent by its class where a JVM was seen, and in a spec by a file name that is more than agent.jar.
func ownCopy(checked *v1alpha1.CheckedCarrier, options []string, known look.Known) *reason.Problem {
	for _, jvm := range known.JVMs {
		if i := slices.IndexFunc(jvm.Agents, func(own v1alpha1.OwnAgent) bool { return own.Class != "" && own.Class == checked.PremainClass }); i >= 0 {
			return reason.AgentConflict.With("the app loads this agent itself, from %s", jvm.Agents[i].JAR)
		}
	}
	ours := path.Base(checked.JAR)
	for _, option := range options {
		value, isAgent := strings.CutPrefix(option, "-javaagent:")
		if jar, _, _ := strings.Cut(value, "="); isAgent && path.Base(jar) == ours && ours != settings.JARName("") && ours != "." {
			return reason.AgentConflict.With("the app loads this agent itself, from %s", ours)
		}
	}
	return nil
}

// lowMemory goes by the report, or else by the spec, and counts the agents that the container gets before this one.
// A heap that neither tells of is left to the launcher.
func (p *Plan) lowMemory(pod *corev1.Pod, options []string, target Target) *reason.Problem {
	limit := look.Container(pod, target.Container).Resources.Limits.Memory().Value()
	if limit == 0 && pod.Spec.Resources != nil {
		limit = pod.Spec.Resources.Limits.Memory().Value()
	}
	room := settings.Room{Container: settings.Usage{Limit: limit}, OutsideHeap: target.Known.OutsideHeap()}
	room.Heap.Limit = target.Known.MaxHeap(limit)
	if room.Heap.Limit == 0 {
		room.Heap.Limit = statedHeap(options, limit)
	}
	for _, earlier := range p.Agents {
		i := slices.IndexFunc(earlier.Targets, func(t Target) bool { return t.Container == target.Container })
		if i >= 0 && earlier.Unfit == nil {
			room.OutsideHeap += earlier.Targets[i].Settings.MemoryBytes
			room.Heap.Used += earlier.Targets[i].Settings.HeapBytes
		}
	}
	return room.Lacks(target.Settings.Need())
}

// statedHeap is the heap that a spec's options give, or 0. A spec does not show which of its variables the JVM reads, so options that
// disagree give nothing.
func statedHeap(options []string, limit int64) (heap int64) {
	for _, option := range options {
		switch one, stated := jvmopts.MaxHeap([]string{option}, limit); {
		case !stated:
		case heap == 0:
			heap = one
		case heap != one:
			return 0
		}
	}
	return heap
}
