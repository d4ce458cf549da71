package look

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/reason"
)

// Facts is all that a plan knows of a pod's spec. The webhook and the attacher both compute it from the whole pod, so they plan alike.
type Facts struct {
	Windows bool
	// Containers has the app's containers, and then the init containers.
	Containers []ContainerFacts
}

// ContainerFacts is what a container's spec shows.
type ContainerFacts struct {
	Name string
	// Inputs is the container's ContainerReport.Inputs.
	Inputs string
	Init   bool
	// Finite, RunsJava and MentionsJava are the answers of the functions with those names.
	Finite, RunsJava, MentionsJava bool
	// Ports lists the TCP ports that the app uses.
	Ports []int32
	// MemoryLimit is the container's or else the pod's, and MaxHeap is what the JVM's options state. Each is 0 if there is none.
	MemoryLimit, MaxHeap int64
	// Agents lists the file names of the JARs in the container's -javaagent options.
	Agents []string
	// NotAtStart says why its options do not allow another -javaagent, or is nil.
	NotAtStart *reason.Problem
}

// FactsOf reads a pod that nothing was trimmed from.
func FactsOf(pod *corev1.Pod) Facts {
	facts := Facts{Windows: isWindows(pod), Containers: make([]ContainerFacts, 0, len(pod.Spec.Containers)+len(pod.Spec.InitContainers))}
	for i := range pod.Spec.Containers {
		facts.Containers = append(facts.Containers, containerFacts(pod, &pod.Spec.Containers[i]))
	}
	for i := range pod.Spec.InitContainers {
		init := containerFacts(pod, &pod.Spec.InitContainers[i])
		init.Init = true
		facts.Containers = append(facts.Containers, init)
	}
	return facts
}

// Container returns the facts of a container or an init container, which are empty if there is none of that name.
func (f Facts) Container(name string) ContainerFacts {
	if i := slices.IndexFunc(f.Containers, func(c ContainerFacts) bool { return c.Name == name }); i >= 0 {
		return f.Containers[i]
	}
	return ContainerFacts{Name: name}
}

// Names lists the app's containers, and after them, if asked, the init containers.
func (f Facts) Names(withInit bool) (names []string) {
	for _, container := range f.Containers {
		if withInit || !container.Init {
			names = append(names, container.Name)
		}
	}
	return names
}

func containerFacts(pod *corev1.Pod, container *corev1.Container) ContainerFacts {
	options := Options(container)
	facts := ContainerFacts{
		Name:         container.Name,
		Inputs:       strings.Clone(Inputs(pod, container.Name)),
		Finite:       Finite(pod, container.Name),
		RunsJava:     RunsJava(container),
		MentionsJava: MentionsJava(container),
		MemoryLimit:  container.Resources.Limits.Memory().Value(),
		NotAtStart:   jvmopts.NotAtStart(options),
	}
	if facts.MemoryLimit == 0 && pod.Spec.Resources != nil {
		facts.MemoryLimit = pod.Spec.Resources.Limits.Memory().Value()
	}
	facts.MaxHeap = statedHeap(options, facts.MemoryLimit)
	for _, port := range container.Ports {
		isTCP := port.Protocol == "" || port.Protocol == corev1.ProtocolTCP
		if isTCP && !isAgentPort(port.Name) {
			facts.Ports = append(facts.Ports, port.ContainerPort)
		}
	}
	for _, option := range options {
		if value, isAgent := strings.CutPrefix(option, "-javaagent:"); isAgent {
			jar, _, _ := strings.Cut(value, "=")
			// The clone lets go of the variable that the name is a part of.
			facts.Agents = append(facts.Agents, strings.Clone(path.Base(jar)))
		}
	}
	return facts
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

// isAgentPort lets users declare the agent's own port, for a Service or a monitor.
func isAgentPort(name string) bool {
	return slices.ContainsFunc([]string{"agent", "remora", "jolokia", "cryostat"}, func(word string) bool { return strings.Contains(name, word) })
}

func isWindows(pod *corev1.Pod) bool {
	if pod.Spec.OS != nil {
		return pod.Spec.OS.Name == corev1.Windows
	}
	if os, ok := pod.Spec.NodeSelector[corev1.LabelOSStable]; ok {
		return os == string(corev1.Windows)
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	return slices.ContainsFunc(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool {
			return e.Key == corev1.LabelOSStable && e.Operator == corev1.NodeSelectorOpIn && slices.Contains(e.Values, string(corev1.Windows))
		})
	})
}
