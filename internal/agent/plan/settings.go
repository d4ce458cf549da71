package plan

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// facts are what placeholders stand for in one container.
type facts struct {
	namespace string
	workload  request.Source
	container string
	carrier   *v1alpha1.AgentCarrier
	tls       bool
	port      int32
	// annotations are the pod's.
	annotations map[string]string
}

var (
	latePlaceholders = settings.PodInfo{}.Placeholders(settings.Dirs{})
	// ourPrefixes tell a mistyped placeholder from one that the agent expands itself.
	ourPrefixes = []string{"pod.", "node.", "workload.", "container.", "callback.", "secrets."}
)

// value returns what a placeholder stands for. An empty value means that the user has not given it.
func (f facts) value(name string) (value string, known bool) {
	switch name {
	case "pod.namespace":
		return f.namespace, true
	case "workload.name":
		if f.workload.Kind == request.KindPod {
			return "${pod.name}", true
		}
		return f.workload.Name, true
	case "workload.kind":
		return f.workload.Kind, true
	case "workload.lowerKind":
		return strings.ToLower(f.workload.Kind), true
	case "container.name":
		return f.container, true
	case "agent.name":
		return f.carrier.Name, true
	case "agent.port":
		if f.port == 0 {
			return "", true
		}
		return strconv.Itoa(int(f.port)), true
	case "server.url":
		return f.carrier.Spec.Server.URL, true
	case "server.host", "server.port":
		return serverPart(f.carrier.Spec.Server.URL, name == "server.port"), true
	case "callback.podHost":
		return "${pod.dashedIP}." + names.PodDomain(f.namespace), true
	case "callback.host":
		return f.callbackHost(), true
	case "callback.url":
		return f.callbackURL(), true
	}
	return "", false
}

// placeholders lists the names that value knows.
var placeholders = []string{
	"pod.namespace", "workload.name", "workload.kind", "workload.lowerKind", "container.name", "agent.name", "agent.port",
	"server.url", "server.host", "server.port", "callback.podHost", "callback.host", "callback.url",
}

func serverPart(server string, port bool) string {
	switch address, err := url.Parse(server); {
	case err != nil || server == "":
		return ""
	case !port:
		return address.Hostname()
	case address.Scheme == "http":
		return cmp.Or(address.Port(), "80")
	default:
		return cmp.Or(address.Port(), "443")
	}
}

// callbackHost is a name that the leaf covers under TLS. Otherwise it is the IP, which needs no DNS.
func (f facts) callbackHost() string {
	if f.tls {
		return "${pod.dashedIP}." + names.AgentDomain(f.carrier.Name, f.namespace)
	}
	return "${pod.host}"
}

func (f facts) callbackURL() string {
	if f.port == 0 {
		return ""
	}
	scheme := "http://"
	if f.tls {
		scheme = "https://"
	}
	return scheme + f.callbackHost() + ":" + strconv.Itoa(int(f.port))
}

// expander fills in placeholders and keeps the first problem.
type expander struct {
	facts
	problem *reason.Problem
	// filled counts the bytes that placeholders have given.
	filled int
}

func (e *expander) expand(setting, text string) string {
	return settings.Expand(text, func(name string) (string, bool) {
		value, known := e.value(name)
		_, late := latePlaceholders[name]
		switch e.filled += len(value); {
		case e.filled > maxSettingsBytes:
			e.problem = e.tooLarge()
			return "", true
		case e.problem != nil || late:
		case known && value == "":
			e.problem = reason.BadSetting.With("%s of agent %s uses ${%s}, but %s is not set", setting, e.carrier.Name, name, sourceOf(name))
		case !known && mistyped(name):
			e.problem = reason.BadSetting.With("%s of agent %s uses ${%s}, which is no placeholder", setting, e.carrier.Name, name)
		}
		return value, known
	})
}

// mistyped reports whether an unknown placeholder was meant to be ours. Agents have their own under agent. and server., so
// there it must be one slip away from ours.
func mistyped(name string) bool {
	if slices.ContainsFunc(ourPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return true
	}
	return strings.Contains(name, ".") && slices.ContainsFunc(slices.AppendSeq(slices.Clone(placeholders), maps.Keys(latePlaceholders)), func(ours string) bool {
		return request.OneSlip(name, ours)
	})
}

func (e *expander) expandInto(expanded, properties map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		expanded[e.expand(key, key)] = e.expand(key, properties[key])
	}
}

func sourceOf(placeholder string) string {
	if strings.HasPrefix(placeholder, "server.") {
		return "spec.server.url"
	}
	return "spec.agent.port or " + v1alpha1.AnnotationPort
}

// The limits of one agent's settings and of a pod's keep them within what an environment variable can hold.
const (
	maxSettingsBytes    = 64 << 10
	maxPodSettingsBytes = 120 << 10
)

func (f facts) tooLarge() *reason.Problem {
	return reason.BadSetting.With("the settings of agent %s are over the limit of %d KiB", f.carrier.Name, maxSettingsBytes>>10)
}

func sizeOf(agent settings.Agent) int {
	size := len(agent.Args)
	for key, value := range agent.Properties {
		size += len(key) + len(value)
	}
	for _, file := range agent.Files {
		size += len(file.Path) + len(file.Text)
	}
	return size
}

func (f facts) settings(resolved preset.Resolved, asked request.Request) (settings.Agent, *reason.Problem) {
	e := expander{facts: f}
	agent := settings.Agent{
		Name:       f.carrier.Name,
		SHA256:     f.carrier.Status.Checked.SHA256,
		Args:       e.expand("args", resolved.Args),
		Properties: make(map[string]string, len(resolved.Properties)+len(asked.Properties)),
		Merge:      resolved.Merge,
		Secrets:    resolved.Secrets,
		MainClass:  asked.MainClass,
		MinJava:    int(resolved.MinJavaVersion),
		When:       resolved.When, CheckThreads: resolved.Threads, Contact: resolved.Contact, NeedsTmp: resolved.NeedsTmp, UsesJMX: resolved.UsesJMX,
	}
	agent.Files, agent.Values = e.files(resolved.Files)
	e.expandInto(agent.Properties, resolved.Properties)
	// The author's addresses are those that stand before a workload has had its say.
	agent.Addresses = e.addresses(resolved, agent.Properties)
	agent.ConfigFile = resolved.ConfigFile
	own := make(map[string]string, len(asked.Properties))
	e.expandInto(own, asked.Properties)
	for key, value := range own {
		if strings.Contains(value, settings.SecretPlaceholder) {
			return agent, reason.BadSetting.With("%.80s in %s uses ${secret:FILE}, which only the JavaAgent may", key, v1alpha1.AnnotationProperties)
		}
		agent.Properties[key] = value
	}
	addAttributes(agent.Properties, resolved.Attributes, f.annotations)
	if sizeOf(agent) > maxSettingsBytes {
		return agent, f.tooLarge()
	}
	agent.MemoryBytes, agent.HeapBytes = resolved.Memory.Value(), resolved.Heap.Value()
	if check := resolved.Check; check != nil {
		agent.CheckProperty = check.Property
		if check.Port {
			agent.CheckPort = int(f.port)
		}
	}
	return agent, e.problem
}

// addresses is empty for an agent with no credentials to keep from other servers.
func (e *expander) addresses(resolved preset.Resolved, properties map[string]string) (addresses []settings.Address) {
	if !slices.Contains(resolved.Secrets, preset.CredentialsFile) {
		return nil
	}
	for _, key := range resolved.Addresses {
		address := settings.Address{Property: e.expand(key, key)}
		address.Server = properties[address.Property]
		name := strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(address.Property))
		if i := slices.IndexFunc(resolved.Env, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
			address.Server = resolved.Env[i].Value
		}
		// The first stands for any other that the author left out.
		if len(addresses) > 0 {
			address.Server = cmp.Or(address.Server, addresses[0].Server)
		}
		addresses = append(addresses, address)
	}
	return addresses
}

func usesPort(resolved preset.Resolved) bool {
	return resolved.Mentions("${agent.port}") || resolved.Mentions("${callback.url}") || (resolved.Check != nil && resolved.Check.Port)
}

// addAttributes puts the entries of a pod's annotations in place of those with the same key. Percent-encoding keeps them text.
func addAttributes(properties map[string]string, from preset.Attributes, annotations map[string]string) {
	if from.Prefix == "" {
		return
	}
	var added []string
	keys := map[string]bool{}
	for name, value := range annotations {
		if key, ok := strings.CutPrefix(name, from.Prefix); ok && value != "" {
			added, keys[key] = append(added, key+"="+strings.ReplaceAll(url.QueryEscape(value), "+", "%20")), true
		}
	}
	if slices.Sort(added); len(added) > 0 {
		kept := slices.DeleteFunc(strings.Split(properties[from.Property], ","), func(entry string) bool {
			key, _, _ := strings.Cut(entry, "=")
			return entry == "" || keys[key]
		})
		properties[from.Property] = strings.Join(append(added, kept...), ",")
	}
}
