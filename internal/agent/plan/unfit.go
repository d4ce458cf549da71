package plan

import (
	"cmp"
	"path"
	"slices"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// unfit says why a container must not start with an agent, by its spec and by what was seen of it, or returns nil.
func (p *Plan) unfit(container look.ContainerFacts, checked *v1alpha1.CheckedCarrier, target Target) *reason.Problem {
	problem := cmp.Or(container.NotAtStart, target.Known.Incompatible(), ownCopy(checked, container, target.Known), p.lowMemory(container, target))
	if problem == nil {
		return nil
	}
	return &reason.Problem{Code: problem.Code, Detail: "in container " + container.Name + ", " + problem.Detail}
}

// ownCopy knows an agent by its class where a JVM was seen, and in a spec by a file name that is more than agent.jar.
func ownCopy(checked *v1alpha1.CheckedCarrier, container look.ContainerFacts, known look.Known) *reason.Problem {
	for _, jvm := range known.JVMs {
		if i := slices.IndexFunc(jvm.Agents, func(own v1alpha1.OwnAgent) bool { return own.Class != "" && own.Class == checked.PremainClass }); i >= 0 {
			return reason.AgentConflict.With("the app loads this agent itself, from %s", jvm.Agents[i].JAR)
		}
	}
	ours := path.Base(checked.JAR)
	if slices.Contains(container.Agents, ours) && ours != settings.JARName("") && ours != "." {
		return reason.AgentConflict.With("the app loads this agent itself, from %s", ours)
	}
	return nil
}

// lowMemory goes by the report, or else by the spec, and counts the agents that the container gets before this one.
// A heap that neither tells of is left to the launcher.
func (p *Plan) lowMemory(container look.ContainerFacts, target Target) *reason.Problem {
	room := settings.Room{Container: settings.Usage{Limit: container.MemoryLimit}, OutsideHeap: target.Known.OutsideHeap()}
	room.Heap.Limit = cmp.Or(target.Known.MaxHeap(container.MemoryLimit), container.MaxHeap)
	for _, earlier := range p.Agents {
		i := slices.IndexFunc(earlier.Targets, func(t Target) bool { return t.Container == target.Container })
		if i >= 0 && earlier.Unfit == nil {
			room.OutsideHeap += earlier.Targets[i].Settings.MemoryBytes
			room.Heap.Used += earlier.Targets[i].Settings.HeapBytes
		}
	}
	return room.Lacks(target.Settings.Need())
}
