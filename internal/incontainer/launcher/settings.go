package launcher

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Entry tells the launcher to load one agent. Paths are as the JVM sees them.
type Entry struct {
	Agent      settings.Agent
	PodInfo    settings.PodInfo
	JAR        string
	SecretsDir string
	// Records is, at start, the directory that gets a record for each JVM. In a live attach it is the record itself.
	Records string
	// Receipt, at start, is the file that holds the JAR's verified digest.
	Receipt string
	// Session marks a live attach, and comes back in the record if this attach is the one that loads the agent.
	Session string
	// Lease, in a live attach, is a file that the JVM locks for life. Its directory is deleted when the JVM exits.
	Lease string
}

// Timeout is how long an agent's start may take before it counts as hung.
func Timeout(agent settings.Agent) time.Duration {
	return time.Duration(cmp.Or(max(agent.TimeoutSeconds, 0), settings.DefaultTimeoutSeconds)) * time.Second
}

// Encode returns the entry's part of a settings file. The agent must have passed Validate.
func (e Entry) Encode() []byte {
	placeholders := e.PodInfo.Placeholders(e.SecretsDir)
	expand := func(text string) string {
		expanded := settings.Expand(text, func(name string) (string, bool) {
			value, ok := placeholders[name]
			return value, ok
		})
		// A pod's name must not complete a ${secret:FILE} that the plan did not see.
		if strings.Count(expanded, settings.SecretPlaceholder) > strings.Count(text, settings.SecretPlaceholder) {
			return text
		}
		return expanded
	}
	var f fields
	f.add("name", e.Agent.Name)
	f.add("jar", e.JAR)
	f.add("secretsDir", e.SecretsDir)
	f.add("records", e.Records)
	f.add("timeoutMillis", strconv.FormatInt(Timeout(e.Agent).Milliseconds(), 10))
	f.addIfSet("receipt", e.Receipt)
	f.addIfSet("session", e.Session)
	f.addIfSet("lease", e.Lease)
	f.addIfSet("sha256", e.Agent.SHA256)
	f.addIfSet("args", expand(e.Agent.Args))
	f.addIfSet("mainClass", e.Agent.MainClass)
	f.addIfSet("minJava", positive(e.Agent.MinJava))
	f.addIfSet("checkPort", positive(e.Agent.CheckPort))
	f.addIfSet("checkProperty", e.Agent.CheckProperty)
	for key, value := range e.Agent.Properties {
		f.add("property:"+key, expand(value))
	}
	for _, key := range e.Agent.Merge {
		f.add("merge:"+key, key)
	}
	for _, name := range e.Agent.Secrets {
		f.add("secret:"+name, name)
	}
	for _, address := range e.Agent.Addresses {
		f.add("address:"+address.Property, expand(address.Server))
	}
	if file := e.Agent.ConfigFile; file != nil {
		f.addIfSet("configProperty", file.Property)
		f.addIfSet("configArg", file.Arg)
		f.addIfSet("configPrefix", file.Prefix)
	}
	return f
}

func positive(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// Validate says why an agent's settings cannot be handed to the launcher, or returns nil.
func Validate(agent settings.Agent) *reason.Problem {
	if !IsFileName(agent.Name) {
		return reason.AgentSettingsInvalid.With("the agent's name %q is not a plain file name", agent.Name)
	}
	for _, name := range agent.Secrets {
		if !IsFileName(name) {
			return reason.AgentSettingsInvalid.With("the secret %q is not a plain file name", name)
		}
	}
	for key, value := range agent.Properties {
		if key == "" || strings.Contains(key+value, "\x00") {
			return reason.AgentSettingsInvalid.With("the property %q has no name or holds a NUL", key)
		}
	}
	for _, address := range agent.Addresses {
		if strings.Contains(address.Property+address.Server, "\x00") {
			return reason.AgentSettingsInvalid.With("the address in %q holds a NUL", address.Property)
		}
	}
	if strings.Contains(agent.Args+agent.MainClass+agent.CheckProperty+agent.SHA256+strings.Join(agent.Merge, ""), "\x00") {
		return reason.AgentSettingsInvalid.With("the agent's arguments or other settings hold a NUL")
	}
	return nil
}

// IsFileName reports whether name can stand for one entry of a directory.
func IsFileName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= 255 && !strings.ContainsAny(name, "/\x00")
}

// ReceiptPath is where the receipt of a JAR lies.
func ReceiptPath(jar string) string { return jar + ".receipt" }

// Receipt encodes the outcome of copying a JAR: its digest, or why it is not there.
// The launcher trusts it, so that no JVM spends its start on hashing.
func Receipt(sha256 string, problem *reason.Problem) []byte {
	var f fields
	f.add("sha256", sha256)
	if problem != nil {
		f.add("code", problem.Code)
		f.add("detail", problem.Detail)
	}
	return f
}

// Names reports whether a settings file has an entry for an agent.
func Names(content []byte, agent string) bool {
	return strings.Contains("\x00"+string(content), "\x00name\x00"+agent+"\x00jar\x00")
}
