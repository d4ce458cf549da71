package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// sidecars are containers that meshes and other injectors add, often in first place.
var sidecars = []string{
	"istio-proxy", "linkerd-proxy", "envoy", "envoy-sidecar", "consul-dataplane", "kuma-sidecar", "daprd",
	"queue-proxy", "vault-agent", "cloud-sql-proxy", "cloudsql-proxy", "oauth-proxy", "oauth2-proxy",
	"kube-rbac-proxy", "otc-container", "jaeger-agent", "fluent-bit", "fluentd", "filebeat",
}

// Candidates lists the containers that are no known sidecar. The one that kubectl would pick comes first.
func Candidates(pod *corev1.Pod) []string {
	candidates := slices.DeleteFunc(containerNames(pod.Spec.Containers), func(name string) bool { return slices.Contains(sidecars, name) })
	if i := slices.Index(candidates, pod.Annotations[request.AnnotationDefaultContainer]); i > 0 {
		return slices.Concat(candidates[i:i+1], candidates[:i], candidates[i+1:])
	}
	return candidates
}

// DefaultContainer picks a container by the pod's spec alone. It is empty for a pod of sidecars only.
func DefaultContainer(pod *corev1.Pod) string {
	return pickContainer(pod, func(string) v1alpha1.Presence { return "" })
}

// pickContainer prefers the first candidate, unless it is known or likely that the JVM is in another.
func pickContainer(pod *corev1.Pod, presence func(container string) v1alpha1.Presence) string {
	candidates := Candidates(pod)
	if len(candidates) < 2 {
		return cmp.Or(candidates...)
	}
	first := candidates[0]
	hasJVM := func(name string) bool { return presence(name) == v1alpha1.JVMPresent }
	mayHaveJVM := func(name string) bool { return presence(name) != v1alpha1.JVMNone }
	runsJava := func(name string) bool { return mayHaveJVM(name) && look.RunsJava(look.Container(pod, name)) }
	mentionsJava := func(name string) bool { return mayHaveJVM(name) && look.MentionsJava(look.Container(pod, name)) }

	isDefault := first == pod.Annotations[request.AnnotationDefaultContainer] && mayHaveJVM(first)
	if isDefault || hasJVM(first) || runsJava(first) {
		return first
	}
	// The strongest sign comes first. A JVM in another container counts only once the first container has been inspected too.
	signs := []func(string) bool{runsJava, mentionsJava, mayHaveJVM}
	if presence(first) != "" {
		signs = slices.Insert(signs, 0, hasJVM)
	}
	for _, sign := range signs {
		if i := slices.IndexFunc(candidates, sign); i >= 0 {
			return candidates[i]
		}
	}
	return first
}

func containerNames(containers []corev1.Container) []string {
	names := make([]string, len(containers))
	for i := range containers {
		names[i] = containers[i].Name
	}
	return names
}

// Containers checks the containers that a server's pod names, and picks the default one if it names none.
func Containers(pod *corev1.Pod, asked []string) ([]string, *reason.Problem) {
	return chooseContainers(pod, asked, containerNames(pod.Spec.Containers), DefaultContainer(pod))
}

// containers is Containers for an agent, which may also go to an init container, and follows the workload's report.
func (p *Plan) containers(pod *corev1.Pod, asked request.Request) ([]string, *reason.Problem) {
	presence := func(name string) v1alpha1.Presence { return p.known(pod, name).JVM }
	all := append(containerNames(pod.Spec.Containers), containerNames(pod.Spec.InitContainers)...)
	chosen, problem := chooseContainers(pod, asked.Containers, all, pickContainer(pod, presence))
	if problem == nil && len(asked.Containers) == 0 && asked.Mode != request.ModeMount && presence(chosen[0]) == v1alpha1.JVMNone &&
		!slices.ContainsFunc(Candidates(pod), func(name string) bool { return presence(name) != v1alpha1.JVMNone }) {
		return nil, reason.NoJVM.With("no JVM runs in container %s of %s", strings.Join(Candidates(pod), " or "), p.Workload)
	}
	return chosen, problem
}

func chooseContainers(pod *corev1.Pod, asked, all []string, byDefault string) ([]string, *reason.Problem) {
	switch {
	case isWindows(pod):
		return nil, reason.WindowsPod.With("the pod runs on Windows")
	case len(asked) == 0 && byDefault == "":
		return nil, reason.UnknownContainer.With("the pod has no container but known sidecars (%s)", strings.Join(containerNames(pod.Spec.Containers), ", "))
	case len(asked) == 0:
		return []string{byDefault}, nil
	}
	for _, name := range asked {
		if !slices.Contains(all, name) {
			return nil, reason.UnknownContainer.With("the pod has no container %.80q, only %s", name, strings.Join(all, ", "))
		}
	}
	return asked, nil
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

// portSet maps each TCP port of a pod to what uses it.
type portSet map[int32]string

func declaredPorts(pod *corev1.Pod) portSet {
	ports := portSet{}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if (port.Protocol == "" || port.Protocol == corev1.ProtocolTCP) && !isAgentPort(port.Name) {
					ports[port.ContainerPort] = "container " + containers[i].Name
				}
			}
		}
	}
	return ports
}

// isAgentPort lets users declare the agent's own port, for a Service or a monitor.
func isAgentPort(name string) bool {
	return slices.ContainsFunc([]string{"agent", "remora", "jolokia", "cryostat"}, func(word string) bool { return strings.Contains(name, word) })
}

// take reserves a port. An agent that bound the app's port first would keep the app from starting.
func (s portSet) take(port int32, agent string) *reason.Problem {
	if user, taken := s[port]; taken {
		return reason.PortClash.With("agent %s would listen on port %d, which %s uses", agent, port, user)
	}
	if port > 65535 {
		return reason.PortClash.With("agent %s would need port %d, which does not exist", agent, port)
	}
	s[port] = "agent " + agent
	return nil
}
