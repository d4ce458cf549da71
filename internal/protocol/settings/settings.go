// Package settings is the contract between a plan and the helper that carries it out in a container.
//
// The helper links this package, so it imports only the standard library.
package settings

import "remora.dev/remora/internal/reason"

// Agent is all that the helper and the launcher need to load one agent into one container's JVM.
//
// Args and property values may still hold the placeholders of PodInfo, which the helper fills in, and
// ${secret:FILE}, which the launcher replaces with that file of the secrets directory, less a final newline.
type Agent struct {
	Name string `json:"name"`
	// SHA256 is the hex digest that the JAR must have. Empty means unchecked.
	SHA256 string `json:"sha256,omitempty"`
	Args   string `json:"args,omitempty"`
	// Properties become system properties. The app's own value wins, whether it is a system property or, for
	// a key with a dot, the environment variable of that name in upper case with underscores.
	Properties map[string]string `json:"properties,omitempty"`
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
	// MainClass picks among several JVMs.
	MainClass   string `json:"mainClass,omitempty"`
	MinJava     int    `json:"minJava,omitempty"`
	MemoryBytes int64  `json:"memoryBytes,omitempty"`
	// CheckPort and CheckProperty tell a working agent from one that merely loaded.
	CheckPort     int    `json:"checkPort,omitempty"`
	CheckProperty string `json:"checkProperty,omitempty"`
	// TimeoutSeconds is how long the agent's start may take before it counts as hung. 0 means DefaultTimeoutSeconds.
	TimeoutSeconds int `json:"timeoutSeconds,omitempty"`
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
	// Problem says why the JAR is of no use.
	Problem *reason.Problem `json:"problem,omitempty"`
}

// The layout of an injected pod.
const (
	// Dir is where the shared volume is mounted.
	Dir = "/remora"
	// HelperPath is the helper's copy on the shared volume.
	HelperPath = Dir + "/remora-helper"
	// ImageHelperPath is the helper in Remora's image.
	ImageHelperPath = "/usr/local/bin/remora-helper"
	// EnvSettings holds a Pod.
	EnvSettings = "REMORA_SETTINGS"
)

// JARPath is where an agent's JAR lies on the shared volume.
func JARPath(agent string) string { return Dir + "/agents/" + agent + "/agent.jar" }

// SecretsDir is where an injected container finds an agent's certificates and credentials.
func SecretsDir(agent string) string { return Dir + "-secrets/" + agent }

// JavaOption is the one JVM option that loads all of a container's agents.
func JavaOption(container string) string {
	return "-javaagent:" + Dir + "/launcher.jar=" + Dir + "/containers/" + container
}
