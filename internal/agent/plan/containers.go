package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
func Candidates(pod metav1.Object, facts look.Facts) []string {
	candidates := slices.DeleteFunc(facts.Names(false), func(name string) bool { return slices.Contains(sidecars, name) })
	if i := slices.Index(candidates, pod.GetAnnotations()[request.AnnotationDefaultContainer]); i > 0 {
		return slices.Concat(candidates[i:i+1], candidates[:i], candidates[i+1:])
	}
	return candidates
}

// DefaultContainer picks a container by the pod's spec alone. It is empty for a pod of sidecars only.
func DefaultContainer(pod *corev1.Pod) string {
	return pickContainer(pod, look.FactsOf(pod), func(string) v1alpha1.Presence { return "" })
}

// pickContainer prefers the first candidate, unless it is known or likely that the JVM is in another.
func pickContainer(pod metav1.Object, facts look.Facts, presence func(container string) v1alpha1.Presence) string {
	candidates := Candidates(pod, facts)
	if len(candidates) < 2 {
		return cmp.Or(candidates...)
	}
	first := candidates[0]
	hasJVM := func(name string) bool { return presence(name) == v1alpha1.JVMPresent }
	mayHaveJVM := func(name string) bool { return presence(name) != v1alpha1.JVMNone }
	runsJava := func(name string) bool { return mayHaveJVM(name) && facts.Container(name).RunsJava }
	mentionsJava := func(name string) bool { return mayHaveJVM(name) && facts.Container(name).MentionsJava }

	isDefault := first == pod.GetAnnotations()[request.AnnotationDefaultContainer] && mayHaveJVM(first)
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

// Containers checks the containers that a server's pod names, and picks the default one if it names none.
func Containers(pod *corev1.Pod, asked []string) ([]string, *reason.Problem) {
	facts := look.FactsOf(pod)
	return chooseContainers(facts, asked, facts.Names(false), DefaultContainer(pod))
}

// containers is Containers for an agent, which may also go to an init container, and follows the workload's report.
func (p *Plan) containers(pod metav1.Object, facts look.Facts, asked request.Request) ([]string, *reason.Problem) {
	presence := func(name string) v1alpha1.Presence { return p.known(pod, facts.Container(name)).JVM }
	chosen, problem := chooseContainers(facts, asked.Containers, facts.Names(true), pickContainer(pod, facts, presence))
	if problem == nil && len(asked.Containers) == 0 && asked.Mode != request.ModeMount && presence(chosen[0]) == v1alpha1.JVMNone &&
		!slices.ContainsFunc(Candidates(pod, facts), func(name string) bool { return presence(name) != v1alpha1.JVMNone }) {
		return nil, reason.NoJVM.With("no JVM runs in container %s of %s", strings.Join(Candidates(pod, facts), " or "), p.Workload)
	}
	return chosen, problem
}

func chooseContainers(facts look.Facts, asked, all []string, byDefault string) ([]string, *reason.Problem) {
	switch {
	case facts.Windows:
		return nil, reason.WindowsPod.With("the pod runs on Windows")
	case len(asked) == 0 && byDefault == "":
		return nil, reason.UnknownContainer.With("the pod has no container but known sidecars (%s)", strings.Join(facts.Names(false), ", "))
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

// portSet maps each TCP port of a pod to what uses it.
type portSet map[int32]string

func declaredPorts(facts look.Facts) portSet {
	ports := portSet{}
	for _, container := range facts.Containers {
		for _, port := range container.Ports {
			ports[port] = "container " + container.Name
		}
	}
	return ports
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
