package reason

// Reasons why a pod's request for an agent is not carried out.
var (
	BadAnnotation = declare("BadAnnotation",
		"A remora.dev annotation has a value that Remora cannot read, or that is over its limit.",
		"Correct the annotation.")
	UnknownAnnotation = declare("UnknownAnnotation",
		"An annotation starts with remora.dev/ but is none that Remora knows, so it has no effect.",
		"Correct its name or remove it.")
	UnknownAgent = declare("UnknownAgent",
		"The annotation names an agent that has no AgentCarrier in the pod's namespace.",
		"Correct remora.dev/inject-agent, or add this namespace to a JavaAgent's targetNamespaces.")
	DefaultAgentGone = declare("DefaultAgentGone",
		"The annotation is true, and the namespace's default agent is no longer offered there.",
		"Name an agent in remora.dev/inject-agent, or set spec.default on a JavaAgent that targets the namespace.")
	UnknownTrust = declare("UnknownTrust",
		"remora.dev/trust-agents names no JavaAgent of the server's namespace.",
		"Correct the annotation, or create the JavaAgent beside the server, then restart the server.")
	UnknownContainer = declare("UnknownContainer",
		"The pod has no container of the given name, or only known sidecars.",
		"Set remora.dev/containers to the name of the JVM's container.")
	WindowsPod = declare("WindowsPod",
		"The pod runs on Windows.",
		"Remora serves Linux pods only: set remora.dev/inject-agent=false on this workload.")
	SystemNamespace = declare("SystemNamespace",
		"The pod is in a namespace of the platform, whose pods the webhook never changes.",
		"Run the workload in another namespace, or set remora.dev/attach-mode=live.")
	Paused = declare("Paused",
		"The agent is paused.",
		"Set spec.paused to false on the JavaAgent, as remora resume does.")
	CarrierNotChecked = declare("CarrierNotChecked",
		"No carrier image has passed the check in this namespace yet.",
		"If this lasts, read the ImageChecked condition of the AgentCarrier.")
	Halted = declare("Halted",
		"The agent has harmed a JVM of the workload, so Remora stopped giving it there.",
		"Fix the cause, then set the workload's remora.dev/resume annotation to a new value.")
	BadSetting = declare("BadSetting",
		"An agent's setting has a placeholder that is unknown or has no value.",
		"Correct the setting, or give the value that it needs.")
	PortClash = declare("PortClash",
		"The agent's port is declared by the pod, or would be used twice in it.",
		"Choose a free port with remora.dev/port or the JavaAgent's agent.port.")
	NeedsRestart = declare("NeedsRestart",
		"The pod is running, and its agent or attach mode works only at start.",
		"Run remora restart, or set rollout.restart: Evict on the JavaAgent.")
	OptionsUnsafe = declare("OptionsUnsafe",
		"No variable can take -javaagent without the risk of losing one of the app's JVM options.",
		"Name another variable with remora.dev/java-options-var, or set remora.dev/attach-mode=live.")
	ImageNotInspected = declare("ImageNotInspected",
		"Remora's variable might hide one that the app has from its image or envFrom, or stop its JVM, and this pod could not be replaced if it did. It starts without the agent, and gets it live if the agent allows that.",
		"Later pods of this image get the agent at start. If their imagePullPolicy is Always, or their envFrom sources keep changing, they also need JAVA_TOOL_OPTIONS in their spec, with the app's own value or none.")
	VariableWasUnset = declare("VariableWasUnset",
		"The variable in remora.dev/java-options-var is not in the pod's spec. A start script may apply its own defaults only while it is unset.",
		"If the script has such defaults, set the variable to them in the pod's spec.")
	OtherInjector = declare("OtherInjector",
		"Datadog's injector has put its tracer into the container, and that tracer does not start beside a second -javaagent. The pod starts unchanged.",
		"Such pods get the agent live, where they can. To have both at start, set DD_INJECT_FORCE=true in the container.")
	NameClash = declare("NameClash",
		"The pod already uses a volume name, container name or mount path that Remora needs.",
		"Rename it, or set remora.dev/attach-mode=live.")
	AnnotationsFull = declare("AnnotationsFull",
		"The pod's annotations are so near the limit of 256 KiB that Remora's own do not fit.",
		"Shorten the pod's annotations.")
	InjectionRefused = declare("InjectionRefused",
		"A policy, a quota or another webhook refuses the pod with Remora's changes, and admits it without. It starts unchanged.",
		"Allow what the message names. Until then such pods get the agent live, where they can.")
	ImageUnavailable = declare("ImageUnavailable",
		"The carrier image, or Remora's, passed its check once and fails it now. New pods start without the agent.",
		"Restore the image or its pull Secret, or change agent.image. Delete any pod that is stuck pulling it.")
	StorageLimit = declare("StorageLimit",
		"The agent's files would take more than half of the pod's ephemeral-storage limit, which risks eviction.",
		"Raise the container's ephemeral-storage limit.")
)
