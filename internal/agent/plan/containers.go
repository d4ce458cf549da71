package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// sidecars are containers that meshes and other injectors add, often in first place.
var sidecars = []string{
	"istio-proxy", "linkerd-proxy", "envoy", "envoy-sidecar", "consul-dataplane", "kuma-sidecar", "daprd",
	"queue-proxy", "vault-agent", "cloud-sql-proxy", "cloudsql-proxy", "oauth-proxy", "oauth2-proxy",
	"kube-rbac-proxy", "otc-container", "jaeger-agent", "fluent-bit", "fluentd", "filebeat",
}

// DefaultContainer is the container that kubectl would pick, or else the first that is no known sidecar.
// It is empty for a pod of sidecars only.
func DefaultContainer(pod *corev1.Pod) string {
	candidates := slices.DeleteFunc(containerNames(pod), func(name string) bool { return slices.Contains(sidecars, name) })
	if name := pod.Annotations[request.AnnotationDefaultContainer]; slices.Contains(candidates, name) {
		return name
	}
	if len(candidates) == 0 {
		return ""
	}
	return candidates[0]
}

func containerNames(pod *corev1.Pod) []string {
	names := make([]string, len(pod.Spec.Containers))
	for i := range pod.Spec.Containers {
		names[i] = pod.Spec.Containers[i].Name
	}
	return names
}

// Containers checks the containers that a pod names, and picks the default one if it names none.
func Containers(pod *corev1.Pod, asked []string) ([]string, *reason.Problem) {
	if isWindows(pod) {
		return nil, reason.WindowsPod.With("the pod runs on Windows")
	}
	names := containerNames(pod)
	if len(asked) == 0 {
		if name := DefaultContainer(pod); name != "" {
			return []string{name}, nil
		}
		return nil, reason.UnknownContainer.With("the pod has no container but known sidecars (%s)", strings.Join(names, ", "))
	}
	for _, name := range asked {
		if !slices.Contains(names, name) {
			return nil, reason.UnknownContainer.With("the pod has no container %.80q, only %s", name, strings.Join(names, ", "))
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
