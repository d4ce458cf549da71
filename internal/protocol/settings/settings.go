// Package settings is the contract between a plan and the helper that carries it out in a container.
//
// The helper links this package, so it imports only the standard library.
package settings

import (
	"remora.dev/remora/internal/reason"
)

// Agent is all that the helper and the launcher need to load one agent into one container's JVM.
//
// Args, property values and files may still hold the placeholders of PodInfo and Dirs, which the helper fills in, and
// ${secret:FILE}, which the launcher replaces with that file of the secrets directory, less a final newline.
type Agent struct {
	Name string `json:"name"`
	// SHA256 is the hex digest that the JAR must have. Empty means unchecked.
	SHA256 string `json:"sha256,omitempty"`
	Args   string `json:"args,omitempty"`
	// Properties become system properties. The app's own value wins, whether it is a system property or, for
	// a key with a dot, the environment variable of that name in upper case with underscores.
	Properties map[string]string `json:"properties,omitempty"`
	// When maps a property to those that change if the app sets it. An empty value removes one.
	When map[string]map[string]string `json:"when,omitempty"`
	// Files are laid over the agent's tree.
	Files []TextFile `json:"files,omitempty"`
	// Values holds the plan's placeholders, for the files whose text the plan has not seen.
	Values map[string]string `json:"values,omitempty"`
	// Merge names the properties that are comma-separated lists: the app's own entries follow ours.
	Merge []string `json:"merge,omitempty"`
	// Secrets names the files of the secrets directory without which the agent must not load.
	// A JVM that starts without them runs clean, and can get the agent live.
	Secrets []string `json:"secrets,omitempty"`
	// Addresses names the properties that say where the agent sends its data. If the app or its workload points one of
	// them away from the server, the agent starts without the credentials.
	Addresses []Address `json:"addresses,omitempty"`
	// ConfigFile, if set, takes the properties that hold a secret. JMX and many logs show system properties.
	ConfigFile *ConfigFile `json:"configFile,omitempty"`
	// FilesOnly keeps the launcher from starting the agent, which is only mounted.
	FilesOnly bool `json:"filesOnly,omitempty"`
	// MainClass picks among several JVMs.
	MainClass string `json:"mainClass,omitempty"`
	MinJava   int    `json:"minJava,omitempty"`
	// MemoryBytes is what the agent needs outside the heap, and HeapBytes what it needs in the heap.
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
	HeapBytes   int64 `json:"heapBytes,omitempty"`
	// AppMemoryBytes, at start, is what the app itself is expected to use outside its heap.
	AppMemoryBytes int64 `json:"appMemoryBytes,omitempty"`
	// Port is where the agent listens, or 0. An agent with none can serve several JVMs.
	Port int `json:"port,omitempty"`
	// Finite says that the app is meant to end, so the agent's threads must not hold its JVM.
	Finite bool `json:"finite,omitempty"`
	// CheckPort, CheckProperty and CheckThreads tell a working agent from one that merely loaded.
	// One of the prefixes in CheckThreads must begin the name of a new thread.
	CheckPort     int      `json:"checkPort,omitempty"`
	CheckProperty string   `json:"checkProperty,omitempty"`
	CheckThreads  []string `json:"checkThreads,omitempty"`
	// Contact tells whether the agent has reached its server.
	Contact Contact `json:"contact,omitzero"`
	// NeedsTmp keeps the agent out of a JVM whose /tmp is read-only.
	NeedsTmp bool `json:"needsTmp,omitempty"`
	// UsesJMX is set for an agent that starts the platform's MBeans, and with them java.util.logging. WildFly has to do that first.
	UsesJMX bool `json:"usesJMX,omitempty"`
	// TimeoutSeconds is how long the agent's start may take before it counts as hung. 0 means DefaultTimeoutSeconds.
	TimeoutSeconds int `json:"timeoutSeconds,omitempty"`
	// StartWaitSeconds is how long a starting app waits for all of its agents together. 0 means a minute.
	StartWaitSeconds int `json:"startWaitSeconds,omitempty"`
}

// TextFile is a file of the agent's tree that may hold placeholders.
type TextFile struct {
	// Path is relative to the tree.
	Path string `json:"path"`
	Text string `json:"text,omitempty"`
	// Key is set if the text is from a ConfigMap. It names a file of FilesDir, and no report may quote the text.
	Key string `json:"key,omitempty"`
}

// Contact holds the signs that an agent has reached its server. Each is optional.
type Contact struct {
	// URLProperty names the property with the server's URL, to which the helper tries to connect.
	URLProperty string `json:"urlProperty,omitempty"`
	// Thread begins the name of a thread that starts with the first contact.
	Thread string `json:"thread,omitempty"`
	// Log is for an agent that tells only on standard output or error. LogProperty is the property that makes it do so.
	Log         Log    `json:"log,omitzero"`
	LogProperty string `json:"logProperty,omitempty"`
}

// Log holds parts of the lines that an agent prints.
type Log struct {
	Reached string   `json:"reached,omitempty"`
	Lost    []string `json:"lost,omitempty"`
	Failed  string   `json:"failed,omitempty"`
	// Hidden marks the lines that are printed only for Remora, and are kept out of the app's log.
	Hidden string `json:"hidden,omitempty"`
}

// SecretPlaceholder starts each ${secret:FILE}.
const SecretPlaceholder = "${secret:"

// Address is a property that names a server, with the URL that the JavaAgent's author gave it. Paths below that count too.
type Address struct {
	Property string `json:"property"`
	Server   string `json:"server,omitempty"`
}

// ConfigFile says how an agent is given a properties file. The launcher writes one, which includes any that was named there.
type ConfigFile struct {
	// Property names the file. The settings in a file of the app's then count as the app's own.
	Property string `json:"property,omitempty"`
	// Arg names it instead, among the agent's comma-separated KEY=VALUE arguments.
	Arg string `json:"arg,omitempty"`
	// Prefix is what a system property's name has before its key in the file.
	Prefix string `json:"prefix,omitempty"`
}

// DefaultTimeoutSeconds leaves a large agent time to start on a fraction of a core.
const DefaultTimeoutSeconds = 60

// Pod is the JSON in the EnvSettings variable of `remora-helper install`.
type Pod struct {
	// Containers maps a container's name to its agents, in loading order.
	Containers map[string][]Agent `json:"containers,omitempty"`
}

// JAR is the JSON that `remora-helper check` leaves as its termination message.
type JAR struct {
	SHA256       string `json:"sha256,omitempty"`
	Size         int64  `json:"size,omitempty"`
	PremainClass string `json:"premainClass,omitempty"`
	AgentClass   string `json:"agentClass,omitempty"`
	// Name is the JAR's path in its tree. Tree and TreeSize are the digest and the size of the whole tree.
	Name     string `json:"name,omitempty"`
	Tree     string `json:"tree,omitempty"`
	TreeSize int64  `json:"treeSize,omitempty"`
	// Root is where the tree was found, with no link in its path.
	Root string `json:"root,omitempty"`
	// FromFile is the value of EnvFileCheck in the container of the check.
	FromFile string `json:"fromFile,omitempty"`
	// Problem says why the JAR is of no use.
	Problem *reason.Problem `json:"problem,omitempty"`
}

// OffLine begins the line that the launcher prints in an app's JVM for an agent that is switched off, and ToolLine is what it
// prints in any other JVM then. The guard reads in them how far a start got.
const (
	OffLine  = "remora: switched off: "
	ToolLine = "remora: a tool's JVM has started"
)

// EndedLine begins the termination message of a container whose finished JVM the launcher has ended.
const EndedLine = "remora: the app has finished, and threads of agent "

// The layout of an injected pod.
const (
	// Dir is where the shared volume is mounted.
	Dir = "/remora"
	// HelperPath is the helper's copy on the shared volume.
	HelperPath = Dir + "/remora-helper"
	// LauncherPath is the launcher's.
	LauncherPath = Dir + "/launcher.jar"
	// ImageHelperPath is the helper in Remora's image.
	ImageHelperPath = "/usr/local/bin/remora-helper"
	// EnvSettings holds a Pod.
	EnvSettings = "REMORA_SETTINGS"
)

// With image volumes, Remora's image is mounted at Dir.
const (
	// HomesDir is where an emptyDir is then mounted, inside that.
	HomesDir = Dir + "/containers"
	// EnvAgents gives an app's container what `remora-helper install` would have written.
	EnvAgents = EnvPrefix + "AGENTS"
	// EnvPrefix also comes before each variable of PodInfo there.
	EnvPrefix = "REMORA_"
)

// ImageDir is where an agent's image is mounted.
func ImageDir(agent string) string { return Dir + "-agents/" + agent }

// JARPath is a link to an agent's JAR on the shared volume. Each container's tree lies beside it, under the container's name.
func JARPath(agent string) string { return Dir + "/agents/" + agent + "/agent.jar" }

// SecretsDir is where an injected container finds an agent's certificates and credentials.
func SecretsDir(agent string) string { return Dir + "-secrets/" + agent }

// OffDir has a file for each agent of an injected container. While it is not empty, the agent is switched off.
const OffDir = Dir + "-off"

// FilesDir is where `remora-helper install` finds the text of an agent's ConfigMaps.
func FilesDir(agent string) string { return Dir + "-files/" + agent }

// JavaOption is the one JVM option that loads all of a container's agents.
func JavaOption(container string) string {
	return "-javaagent:" + LauncherPath + "=" + Dir + "/containers/" + container
}
