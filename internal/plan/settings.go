package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/preset"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/request"
	"remora.dev/remora/internal/settings"
)

// facts are what placeholders stand for in one container.
type facts struct {
	namespace string
	workload  request.Source
	container string
	carrier   *v1alpha1.AgentCarrier
	tls       bool
	port      int32
}

var (
	latePlaceholders = settings.Late{}.Placeholders("")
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
	case "callback.host":
		return f.callbackHost(), true
	case "callback.url":
		return f.callbackURL(), true
	}
	return "", false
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
}

func (e *expander) expand(setting, text string) string {
	return settings.Expand(text, func(name string) (string, bool) {
		value, known := e.value(name)
		_, late := latePlaceholders[name]
		switch {
		case e.problem != nil || late:
		case known && value == "":
			e.problem = reason.BadSetting.With("%s of agent %s uses ${%s}, but %s is not set", setting, e.carrier.Name, name, sourceOf(name))
		case !known && slices.ContainsFunc(ourPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			e.problem = reason.BadSetting.With("%s of agent %s uses ${%s}, which is no placeholder", setting, e.carrier.Name, name)
		}
		return value, known
	})
}

func sourceOf(placeholder string) string {
	if placeholder == "server.url" {
		return "spec.server.url"
	}
	return "spec.agent.port or " + v1alpha1.AnnotationPort
}

// maxSettingsBytes keeps one agent's settings well within what an environment variable can hold.
const maxSettingsBytes = 64 << 10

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
	}
	size := len(agent.Args)
	for _, properties := range []map[string]string{resolved.Properties, asked.Properties} {
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			value := e.expand(key, properties[key])
			agent.Properties[e.expand(key, key)] = value
			size += len(key) + len(value)
		}
	}
	if size > maxSettingsBytes {
		return agent, reason.BadSetting.With("the settings of agent %s take %d bytes, and the limit is %d", agent.Name, size, maxSettingsBytes)
	}
	if resolved.Memory != nil {
		agent.MemoryBytes = resolved.Memory.Value()
	}
	if check := resolved.Check; check != nil {
		agent.CheckProperty = check.Property
		if check.Port {
			agent.CheckPort = int(f.port)
		}
	}
	return agent, e.problem
}

func usesPort(resolved preset.Resolved) bool {
	mentions := func(text string) bool {
		return strings.Contains(text, "${agent.port}") || strings.Contains(text, "${callback.url}")
	}
	return mentions(resolved.Args) || (resolved.Check != nil && resolved.Check.Port) ||
		slices.ContainsFunc(slices.Collect(maps.Values(resolved.Properties)), mentions)
}
