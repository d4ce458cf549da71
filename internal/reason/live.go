package reason

// Reaching a container.
var (
	ContainerNotRunning = declare("ContainerNotRunning",
		"The container is not running, so it has no JVM yet.",
		"If this lasts, read the pod's own Events. In a cluster, Remora attaches once it runs.")
	NoContainerChosen = declare("NoContainerChosen",
		"remora attach was given a container that the pod lacks, or the pod has only known sidecars.",
		"Name the JVM's container with --container.")
	ExecForbidden = declare("ExecForbidden",
		"The API server or an admission policy refused to run a command in the pod.",
		"Allow create on pods/exec, or restart the pod so that it gets the agent at start.")
	ExecFailed = declare("ExecFailed",
		"A command in the container could not be started, broke off or ran out of time.",
		"Check that kubectl exec works on this pod, then try again. In a cluster, Remora retries by itself.")
	UnsupportedArchitecture = declare("UnsupportedArchitecture",
		"The node's processor is neither amd64 nor arm64.",
		"Run the workload on an amd64 or arm64 node.")
	EphemeralForbidden = declare("EphemeralForbidden",
		"The helper cannot run in the container itself, and an ephemeral container was refused.",
		"Allow patch on pods/ephemeralcontainers, or restart the pod so that it gets the agent at start.")
	EphemeralFailed = declare("EphemeralFailed",
		"The ephemeral container that carries the helper did not start.",
		"Make Remora's image available to this pod (its imagePullSecrets count), or restart the pod so that it gets the agent at start.")
	EphemeralLimit = declare("EphemeralLimit",
		"Ephemeral containers cannot be removed, and the pod has as many of Remora's as it may get.",
		"Delete the pod, so that its replacement gets the agent at start.")
)

// The attacher's own reports.
var (
	AgentLoaded = declare("AgentLoaded",
		"The agent is in the JVM.",
		"")
	AgentRetained = declare("AgentRetained",
		"The pod no longer asks for the agent, but a JVM cannot unload one.",
		"New pods start without it. Restart this pod to be rid of it.")
	OnePodFirst = declare("OnePodFirst",
		"Another pod of the workload gets the agent first, to show that its JVM survives.",
		"Look again in a moment.")
	StartedWithoutAgent = declare("StartedWithoutAgent",
		"The pod was injected, but its JVM never saw the -javaagent option: an entry script may replace the variable.",
		"Name a variable that reaches the JVM in remora.dev/java-options-var.")
	CrashLoop = declare("CrashLoop",
		"A pod that got the agent at start keeps crashing, or is stuck on Remora's init containers.",
		"Read the container's log with kubectl logs --previous, and the pod's Events.")
	InjectedPodEvicted = declare("InjectedPodEvicted",
		"After a halt, Remora evicted a pod that had the agent and never became ready.",
		"Its replacement starts without the agent.")
	EvictionRefused = declare("EvictionRefused",
		"After a halt, a pod that has the agent and never became ready could not be evicted.",
		"Delete the pod, so that its replacement starts without the agent.")
	LoadedWithoutTLS = declare("LoadedWithoutTLS",
		"The pod asks for a certificate, but its agent was loaded without one and cannot be loaded again.",
		"Restart the workload. Set remora.dev/inject-tls-cert before or with remora.dev/inject-agent.")
	CallbackUnresolved = declare("CallbackUnresolved",
		"Cluster DNS does not know the name that the pod's certificate covers, so the server cannot call the agent.",
		"Have cluster DNS name a headless Service's endpoints by their dashed IP, as CoreDNS does by default.")
)
