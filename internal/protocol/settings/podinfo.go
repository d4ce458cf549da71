package settings

import "strings"

// PodInfo holds the facts that admission cannot know yet.
type PodInfo struct {
	PodName  string `json:"podName,omitempty"`
	PodUID   string `json:"podUID,omitempty"`
	PodIP    string `json:"podIP,omitempty"`
	NodeName string `json:"nodeName,omitempty"`
	NodeIP   string `json:"nodeIP,omitempty"`
}

// The variables through which the downward API gives PodInfo to `remora-helper install`.
const (
	EnvPodName  = "POD_NAME"
	EnvPodUID   = "POD_UID"
	EnvPodIP    = "POD_IP"
	EnvNodeName = "NODE_NAME"
	EnvNodeIP   = "NODE_IP"
)

// Dirs are an agent's directories in a container.
type Dirs struct {
	// Agent is its tree, and Work is writable.
	Agent, Work, Secrets string
}

// Placeholders maps the name of each such ${placeholder} to its value.
func (p PodInfo) Placeholders(dirs Dirs) map[string]string {
	ipv4 := p.PodIP
	if strings.Contains(ipv4, ":") {
		ipv4 = ""
	}
	return map[string]string{
		"pod.name":     p.PodName,
		"pod.uid":      p.PodUID,
		"pod.ip":       p.PodIP,
		"pod.ipv4":     ipv4,
		"pod.host":     urlHost(p.PodIP),
		"pod.dashedIP": strings.NewReplacer(".", "-", ":", "-").Replace(p.PodIP),
		"node.name":    p.NodeName,
		"node.host":    urlHost(p.NodeIP),
		"secrets.dir":  dirs.Secrets,
		"agent.dir":    dirs.Agent,
		"work.dir":     dirs.Work,
	}
}

func urlHost(ip string) string {
	if strings.Contains(ip, ":") {
		return "[" + ip + "]"
	}
	return ip
}

// Expand replaces each ${name} that lookup knows. Other text stays, and values are not expanded again.
func Expand(text string, lookup func(name string) (string, bool)) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			if out.Len() == 0 {
				return text
			}
			return out.String() + text
		}
		// Only the innermost opening can be a placeholder's. Trying each in turn would take quadratic time.
		if inner := strings.LastIndex(name, "${"); inner >= 0 {
			before, name = text[:len(before)+len("${")+inner], name[inner+len("${"):]
		}
		out.WriteString(before)
		if value, ok := lookup(name); ok {
			out.WriteString(value)
		} else {
			out.WriteString("${" + name + "}")
		}
		text = after
	}
}
