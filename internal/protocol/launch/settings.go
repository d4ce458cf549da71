package launch

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"crypto/sha256"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Entry tells the launcher to load one agent. Paths are as the JVM sees them.
type Entry struct {
	Agent   settings.Agent
	PodInfo settings.PodInfo
	// NoPodInfo leaves those placeholders to the launcher, which reads them from its variables.
	NoPodInfo bool
	Dirs      settings.Dirs
	// JAR is the agent's JAR. At start, the receipt gives its place in Dirs.Agent.
	JAR string
	// InPlace says that Dirs.Agent is not a copy, and may also hold the app's files.
	InPlace bool
	// Records is, at start, the directory that gets a record for each JVM. In a live attach it is the record itself.
	Records string
	// Receipt, at start, is the file that holds the JAR's verified digest.
	Receipt string
	// Off, at start, is the file that switches the agent off while it is not empty.
	Off string
	// Session marks a live attach, and comes back in the record if this attach is the one that loads the agent.
	Session string
	// Again lets a live attach replace the properties that an earlier load of the same JAR set.
	Again bool
	// Tree, in a live attach, lists the files that were sent.
	Tree settings.Tree
	// Lease, in a live attach, is a file that the JVM locks for life. Its directory is deleted when the JVM exits.
	Lease string
}

// Timeout is how long an agent's start may take before it counts as hung.
func Timeout(agent settings.Agent) time.Duration {
	return time.Duration(cmp.Or(max(agent.TimeoutSeconds, 0), settings.DefaultTimeoutSeconds)) * time.Second
}

// expand fills in placeholders, and leaves ${secret:FILE} to the launcher.
func expand(text string, values map[string]string) string {
	expanded := settings.Expand(text, func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	})
	// A pod's name must not complete a ${secret:FILE} that the plan did not see.
	if strings.Count(expanded, settings.SecretPlaceholder) > strings.Count(text, settings.SecretPlaceholder) {
		return text
	}
	return expanded
}

// Text returns the content of one of the agent's files.
func (e Entry) Text(file settings.TextFile) []byte {
	text := file.Text
	if file.Key != "" {
		text = expand(text, e.Agent.Values)
	}
	return []byte(expand(text, e.PodInfo.Placeholders(e.Dirs)))
}

// TextPath is where the helper writes Text. A file with a secret is a template, of which the launcher makes the real one.
func (e Entry) TextPath(file settings.TextFile) string {
	if holdsSecret(file) {
		return path.Join(e.Dirs.Agent, file.Path+".remora-template")
	}
	return path.Join(e.Dirs.Agent, file.Path)
}

func holdsSecret(file settings.TextFile) bool {
	return strings.Contains(file.Text, settings.SecretPlaceholder)
}

// Encode returns the entry's part of a settings file. The agent must have passed Validate, and its files must have their text.
func (e Entry) Encode() []byte {
	var f fields
	f.add("name", e.Agent.Name)
	f.add("jar", e.JAR)
	f.add("dir", e.Dirs.Agent)
	f.add("secretsDir", e.Dirs.Secrets)
	f.add("records", e.Records)
	f.add("timeoutMillis", strconv.FormatInt(Timeout(e.Agent).Milliseconds(), 10))
	f.addIfSet("receipt", e.Receipt)
	f.addIfSet("session", e.Session)
	f.addIfSet("fingerprint", strings.Join(Fingerprints(e.Agent, e.Tree), " "))
	f.addIfSet("lease", e.Lease)
	f.addIfSet("sha256", e.Agent.SHA256)
	f.addIfSet("mainClass", e.Agent.MainClass)
	f.addIfSet("minJava", positive(e.Agent.MinJava))
	f.addIfSet("off", e.Off)
	f.addIfSet("startWaitMillis", positive(e.Agent.StartWaitSeconds*1000))
	f.addIfSet("memory", positive(e.Agent.MemoryBytes))
	f.addIfSet("heap", positive(e.Agent.HeapBytes))
	f.addIfSet("metaspace", positive(e.Agent.Need().Metaspace()))
	f.addIfSet("appMemory", positive(e.Agent.AppMemoryBytes))
	f.addIf("listens", e.Agent.Port != 0)
	f.addIf("again", e.Again)
	f.addIf("finite", e.Agent.Finite)
	f.addIf("inPlace", e.InPlace)
	f.addIf("needsTmp", e.Agent.NeedsTmp)
	f.addIf("usesJMX", e.Agent.UsesJMX)
	e.encodeOptions(&f)
	e.encodeCheck(&f)
	return f
}

func (e Entry) encodeOptions(f *fields) {
	values := e.PodInfo.Placeholders(e.Dirs)
	if e.NoPodInfo {
		maps.DeleteFunc(values, func(name, _ string) bool { return !strings.HasSuffix(name, ".dir") })
		f.add("work", e.Dirs.Work)
	}
	f.addIfSet("args", expand(e.Agent.Args, values))
	for _, key := range slices.Sorted(maps.Keys(e.Agent.Properties)) {
		f.add("property:"+key, expand(e.Agent.Properties[key], values))
	}
	for _, condition := range slices.Sorted(maps.Keys(e.Agent.When)) {
		for _, key := range slices.Sorted(maps.Keys(e.Agent.When[condition])) {
			f.add("when:"+condition+"="+key, expand(e.Agent.When[condition][key], values))
		}
	}
	f.addAll("merge:", e.Agent.Merge)
	f.addAll("secret:", e.Agent.Secrets)
	for _, address := range e.Agent.Addresses {
		f.add("address:"+address.Property, expand(address.Server, values))
	}
	for _, file := range e.Agent.Files {
		if holdsSecret(file) {
			f.add("template:"+path.Join(e.Dirs.Agent, file.Path), e.TextPath(file))
		}
		if file.Key != "" {
			f.add("private:"+file.Path, e.TextPath(file))
		}
	}
	if file := e.Agent.ConfigFile; file != nil {
		f.addIfSet("configProperty", file.Property)
		f.addIfSet("configArg", file.Arg)
		f.addIfSet("configPrefix", file.Prefix)
	}
}

func (e Entry) encodeCheck(f *fields) {
	f.addIfSet("checkPort", positive(e.Agent.CheckPort))
	f.addIfSet("checkProperty", e.Agent.CheckProperty)
	f.addAll("checkThread:", e.Agent.CheckThreads)
	contact := e.Agent.Contact
	f.addIfSet("urlProperty", contact.URLProperty)
	f.addIfSet("contactThread", contact.Thread)
	f.addIfSet("logProperty", contact.LogProperty)
	f.addIfSet("logReached", contact.Log.Reached)
	f.addAll("logLost:", contact.Log.Lost)
	f.addIfSet("logFailed", contact.Log.Failed)
	f.addIfSet("logHidden", contact.Log.Hidden)
}

// Fingerprints has a digest for an agent's arguments, for each of its properties, and for the files beside its JAR.
func Fingerprints(agent settings.Agent, tree settings.Tree) (all []string) {
	add := func(parts ...string) {
		all = append(all, fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00")))))
	}
	if agent.Args != "" {
		add("args", agent.Args)
	}
	for key, value := range agent.Properties {
		add("property", key, value)
	}
	if len(tree) > 1 {
		add("files", tree[1:].Digest())
	}
	slices.Sort(all)
	return all
}

func positive[N int | int64](n N) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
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
	for _, file := range agent.Files {
		if !settings.IsTreePath(file.Path) || (file.Key != "" && !IsFileName(file.Key)) {
			return reason.AgentSettingsInvalid.With("the file %q is not inside the agent's directory", file.Path)
		}
	}
	if strings.Contains(fmt.Sprint(agent.Args, agent.MainClass, agent.CheckProperty, agent.CheckThreads, agent.SHA256, agent.Merge, agent.When, agent.Contact), "\x00") {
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

// Receipt encodes the outcome of copying a tree: its JAR's digest and path, or why it is not there.
// The launcher trusts it, so that no JVM spends its start on hashing.
func Receipt(jar settings.JAR) []byte {
	var f fields
	f.add("sha256", jar.SHA256)
	f.add("file", jar.Name)
	if problem := jar.Problem; problem != nil {
		f.add("code", problem.Code)
		f.add("detail", problem.Detail)
	}
	return f
}

// ReceiptProblem returns the problem in a Receipt, or nil.
func ReceiptProblem(receipt []byte) *reason.Problem {
	if values := parseFields(receipt); values["code"] != "" {
		return &reason.Problem{Code: values["code"], Detail: values["detail"]}
	}
	return nil
}

// Position counts from 1 where a settings file has an agent's entry. It is 0 if there is none.
func Position(content []byte, agent string) int {
	before, _, found := strings.Cut("\x00"+string(content), "\x00name\x00"+agent+"\x00jar\x00")
	if !found {
		return 0
	}
	return 1 + strings.Count(before, "\x00timeoutMillis\x00")
}

// Variable turns a settings file into the value of settings.EnvAgents. That is ASCII, which a JVM reads alike in every locale, and has
// no $ for the kubelet to expand.
func Variable(content []byte) string {
	var text strings.Builder
	for _, b := range content {
		if b < ' ' || b > '~' || b == '%' || b == '$' {
			fmt.Fprintf(&text, "%%%02X", b)
		} else {
			text.WriteByte(b)
		}
	}
	return text.String()
}

// FromVariable undoes Variable. A value that it cannot have made gives nothing.
func FromVariable(value string) []byte {
	content, _ := url.PathUnescape(value)
	return []byte(content)
}

// Home is the directory of a container's settings and records under dir, which settings.JavaOption names.
func Home(dir, container string) string { return path.Join(dir, "containers", container) }

// Records is the directory under a Home that holds an agent's records, one for each JVM.
func Records(home, agent string) string { return path.Join(home, "records", agent) }

// Work is an agent's writable directory under a Home.
func Work(home, agent string) string { return path.Join(home, "work", agent) }
