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
	EphemeralNeeded = declare("EphemeralNeeded",
		"Only an ephemeral container could look at the container's processes, and it would stay in the pod for good.",
		"To add one, run remora scan --ephemeral.")
	EphemeralNotAllowed = declare("EphemeralNotAllowed",
		"Only an ephemeral container could load the agent, and the pod is not to get one. Velero cannot restore such a pod, and then skips the data of its volumes.",
		"Restart the pod, so that it gets the agent at start, or set remora.dev/ephemeral-container=allow on its workload.")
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
	AgentSuspected = declare("AgentSuspected",
		"A container with the agent keeps crashing, or ran out of memory. Remora switches the agent off in one pod, to see whether it is the cause.",
		"Wait for the container's next run.")
	AgentCleared = declare("AgentCleared",
		"The container fails without the agent too, so the agent is not the cause.",
		"Read the container's log with kubectl logs --previous. Once the app runs, it gets the agent.")
	CrashLoop = declare("CrashLoop",
		"A container ran with the agent switched off and failed again with it, or a pod is stuck on Remora's init containers.",
		"Read the halt in the workload's JVMReport, the container's log with kubectl logs --previous, and the pod's Events.")
	VariableHidden = declare("VariableHidden",
		"The app has a variable, from its image or envFrom, that the injection replaced. Its workload's later pods keep it.",
		"Remora replaces the pod before its app starts. If the app does run, another image was pushed under a tag that Remora knew: delete the pod, and give each image a tag of its own.")
	InjectedPodEvicted = declare("InjectedPodEvicted",
		"Remora evicted a pod that could not run as it was injected.",
		"Its replacement is admitted by what Remora has learned.")
	EvictionRefused = declare("EvictionRefused",
		"A pod that cannot run as it was injected could not be evicted.",
		"Delete the pod. Its replacement is admitted by what Remora has learned.")
	LoadedWithoutTLS = declare("LoadedWithoutTLS",
		"The pod asks for a certificate, but its agent was loaded without one and cannot be loaded again.",
		"Restart the workload. Set remora.dev/inject-tls-cert before or with remora.dev/inject-agent.")
	CallbackUnresolved = declare("CallbackUnresolved",
		"Cluster DNS does not know the name that the pod's certificate covers, so the server cannot call the agent.",
		"Have cluster DNS name a headless Service's endpoints by their dashed IP, as CoreDNS does by default.")
)
