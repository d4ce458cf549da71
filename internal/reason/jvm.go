package reason

// Finding the JVM.
var (
	NoJVM = declare("NoJVM",
		"The container, or the process that was named, runs no JVM.",
		"Name the container that runs Java in remora.dev/containers, or the JVM's own PID. A native image cannot take an agent.")
	NotAJVM = declare("NotAJVM",
		"A process is named java but has no JVM in it.",
		"If it is a wrapper, wait until it has started the JVM. A native image cannot take an agent.")
	SeveralJVMs = declare("SeveralJVMs",
		"Several JVMs run in the container, and nothing says which is meant.",
		"Name one main class or JAR in remora.dev/main-class.")
	MainClassNotFound = declare("MainClassNotFound",
		"No JVM in the container runs the main class that was named.",
		"Set remora.dev/main-class to the main class or JAR of a JVM that runs there.")
	AgentInOtherJVM = declare("AgentInOtherJVM",
		"Another JVM of the container got the agent, whose port can serve only one.",
		"Name the server's main class or JAR in remora.dev/main-class, and restart the pod.")
	EmbeddedJVM = declare("EmbeddedJVM",
		"The JVM is embedded in another program, which may take the attach's signal as an order to quit.",
		"Give the JVM -XX:+StartAttachListener, or restart it so that it gets the agent at start.")
	JVMUserMismatch = declare("JVMUserMismatch",
		"A JVM accepts agents only from its own user and group.",
		"Attach as that user or as root. In a pod, set runAsUser and runAsGroup to the JVM's.")
	LocalAttachUnsupported = declare("LocalAttachUnsupported",
		"Attaching to a process on this machine works only on Linux.",
		"Run Remora on Linux, or attach to a pod.")
)

// The state of the JVM and its container.
var (
	JVMStarting = declare("JVMStarting",
		"The JVM is not yet ready for an attach, and a signal could end it.",
		"Try again when it has started. In a cluster, Remora retries by itself.")
	JVMStopped = declare("JVMStopped",
		"The JVM is stopped by a signal or a debugger.",
		"Let it continue (kill -CONT), then try again.")
	JVMNotAnswering = declare("JVMNotAnswering",
		"The JVM did not answer on its attach channel in time.",
		"Check that it is not starved of CPU or stuck in garbage collection, then try again.")
	JVMDied = declare("JVMDied",
		"The JVM ended while the agent was loading.",
		"Read the app's log before you load this agent again: it may exit on bad settings, or need more memory.")
	AttachDisabled = declare("AttachDisabled",
		"The JVM was started with its attach mechanism off.",
		"Remove that option, or restart the JVM so that it gets the agent at start.")
	DynamicLoadingDisabled = declare("DynamicLoadingDisabled",
		"The JVM was started with -XX:-EnableDynamicAgentLoading.",
		"Remove that option, or restart the JVM so that it gets the agent at start.")
	AttachSocketLost = declare("AttachSocketLost",
		"The JVM's attach socket is gone from /tmp, and this JVM does not make it again.",
		"Restart the JVM, and keep cleaners and other containers away from /tmp/.java_pid*.")
	TmpNotWritable = declare("TmpNotWritable",
		"The JVM's /tmp is read-only or missing, so it cannot open its attach socket.",
		"Mount an emptyDir at /tmp, or restart the JVM so that it gets the agent at start.")
	DiskFull = declare("DiskFull",
		"There is no room for the agent's files.",
		"Free some space there, or raise the volume's size limit.")
	LowMemory = declare("LowMemory",
		"The agent does not fit into the container beside a heap that is at its maximum, or into the JVM's heap or metaspace.",
		"Raise that limit, or make the heap smaller. If the agent needs less, lower its settings memory or heap. An app that has not been measured yet is taken to use 128 MiB outside its heap.")
	StartIncompatible = declare("StartIncompatible",
		"With -javaagent this JVM would not start, or would lose its cache, so its pods start unchanged.",
		"Such pods get the agent live, where they can. To have it at start, remove what the message names.")
	NoInstrumentModule = declare("NoInstrumentModule",
		"The Java runtime lacks the java.instrument module, which every agent needs.",
		"Add java.instrument to the image's jlink --add-modules.")
	JavaTooOld = declare("JavaTooOld",
		"The agent needs a newer Java than the JVM's.",
		"Use an older release of the agent, or a newer Java.")
	AgentPortInUse = declare("AgentPortInUse",
		"Something already listens on the agent's port.",
		"Give the agent a free port with remora.dev/port.")
)

// The agent's files.
var (
	JARMissing = declare("JARMissing",
		"The agent's JAR is not where it was said to be.",
		"Correct the JAR's path (spec.agent.path in a JavaAgent).")
	JARUnreadable = declare("JARUnreadable",
		"The app's user may not read the agent's JAR.",
		"Make the JAR readable by all (0644), and its directories searchable by all (0755).")
	JARInvalid = declare("JARInvalid",
		"The file is not a Java agent.",
		"Name a JAR whose manifest has a Premain-Class or an Agent-Class.")
	JARTooLarge = declare("JARTooLarge",
		"The agent's JAR is over the size limit.",
		"Check that the path names the agent, not the app.")
	AgentTreeInvalid = declare("AgentTreeInvalid",
		"A path or a link leaves the agent's directory, or the directory is over a limit.",
		"Name a directory that holds the agent's files and no more: spec.agent.dir in a JavaAgent, or --dir.")
	AgentFilesMissing = declare("AgentFilesMissing",
		"A file of spec.agent.files did not reach the container, so the agent was not loaded.",
		"Read the AgentCarrier's conditions. The JVM gets the agent live once the file is there, or in a new pod.")
	JARDigestMismatch = declare("JARDigestMismatch",
		"The agent's JAR is not the one that was checked.",
		"Try again. If the digests still differ, the file or the image's tag was changed: pin it.")
	NoAgentClass = declare("NoAgentClass",
		"The agent has no Agent-Class, so it loads only at start.",
		"Restart the JVM so that it gets the agent at start.")
	NoPremainClass = declare("NoPremainClass",
		"The agent has no Premain-Class, so it loads only into a running JVM.",
		"Set remora.dev/attach-mode to auto or live.")
	AgentSecretsMissing = declare("AgentSecretsMissing",
		"A certificate or credential that the agent needs was not there, so the agent was not loaded.",
		"Check that its Secret exists. Then the JVM can get the agent live, or at its next start.")
	AgentSettingsInvalid = declare("AgentSettingsInvalid",
		"The agent's settings cannot be handed to the JVM.",
		"Correct the setting that is named.")
)

const ownOption = "An agent that looks for its own -javaagent option needs remora.dev/attach-mode=mount."

// Loading the agent.
var (
	AgentLoading = declare("AgentLoading",
		"The agent is being loaded.",
		"Look again in a moment.")
	AgentThrew = declare("AgentThrew",
		"The agent threw an exception as it started. The app runs on.",
		"Correct the agent's settings, then restart the JVM: the operator never starts an agent twice in one JVM. "+ownOption)
	AgentExited = declare("AgentExited",
		"The agent asked the JVM to exit as it started. Remora stopped that, and the app runs on.",
		"Correct the agent's settings, then restart the JVM: the operator never starts an agent twice in one JVM.")
	AgentHung = declare("AgentHung",
		"The agent's start has not returned. The app runs on.",
		"Run remora jcmd pod/NAME Thread.print and look at the thread named after the agent; it may be waiting for its server.")
	AgentConflict = declare("AgentConflict",
		"The JVM already has this agent: in another build, with other settings or from its own options. It cannot unload it.",
		"Restart the JVM without the other copy.")
	AgentNotWorking = declare("AgentNotWorking",
		"The agent loaded, but failed its check.",
		"Read the app's log for the agent's own error. "+ownOption)
	AgentHoldsJVM = declare("AgentHoldsJVM",
		"The app has finished, but threads of the agent keep its JVM alive, and Remora cannot tell which status the JVM would exit with. The workload's later pods start without the agent.",
		"Delete the pod, and have the agent use daemon threads.")
	AgentOutlivedApp = declare("AgentOutlivedApp",
		"The app had finished, and only threads of the agent kept its JVM alive. Remora ended the JVM with the app's own status.",
		"Have the agent use daemon threads, so that the pod ends ten seconds sooner.")
	AgentOff = declare("AgentOff",
		"The agent was switched off in the pod when this JVM started: for a pause, a halt, a removal or the guard's experiment.",
		"Once it is on again, the JVM gets it live or at its next start.")
	ServerNotReached = declare("ServerNotReached",
		"The agent runs, but has not reached its server. Nothing is halted.",
		"Check the server's address, the network policies on the way, and the server's log.")
	AttachRejected = declare("AttachRejected",
		"The JVM answered the attach with an error.",
		"Read the app's log, or restart the JVM so that it gets the agent at start.")
)
