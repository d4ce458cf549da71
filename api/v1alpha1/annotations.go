package v1alpha1

// Annotations that users put on a pod, a workload or a namespace. The nearest one wins.
const (
	// AnnotationPrefix starts the name of each annotation that users set.
	AnnotationPrefix = "remora.dev/"
	// AnnotationInjectAgent is true, false or a comma-separated list of agent names.
	AnnotationInjectAgent = AnnotationPrefix + "inject-agent"
	// AnnotationInjectTLSCert is true or false.
	AnnotationInjectTLSCert = AnnotationPrefix + "inject-tls-cert"
	// AnnotationAttachMode is auto, startup, live or mount.
	AnnotationAttachMode = AnnotationPrefix + "attach-mode"
	// AnnotationContainers is a comma-separated list of container names.
	AnnotationContainers = AnnotationPrefix + "containers"
	// AnnotationJavaOptionsVar names the variable that gets -javaagent.
	AnnotationJavaOptionsVar = AnnotationPrefix + "java-options-var"
	// AnnotationMainClass picks among several JVMs in one container.
	AnnotationMainClass = AnnotationPrefix + "main-class"
	// AnnotationPort is the port that the agent listens on.
	AnnotationPort = AnnotationPrefix + "port"
	// AnnotationProperties holds key=value lines for this workload's agent.
	AnnotationProperties = AnnotationPrefix + "properties"
	// AnnotationTrustAgents, on a server's workload, names the JavaAgents whose trust files it gets.
	AnnotationTrustAgents = AnnotationPrefix + "trust-agents"
	// AnnotationResume ends a halt when it is set to a new value.
	AnnotationResume = AnnotationPrefix + "resume"
	// AnnotationRevision is latest for a rollout's canary, or auto.
	AnnotationRevision = AnnotationPrefix + "revision"
	// AnnotationRestart is never, allow or auto, and says whether a rollout may evict the pod.
	AnnotationRestart = AnnotationPrefix + "restart"
	// AnnotationEphemeralContainer is never, allow or auto, and says whether the attacher may add an ephemeral container to the pod.
	AnnotationEphemeralContainer = AnnotationPrefix + "ephemeral-container"
	// AnnotationCrashFiles is the size of a volume for the JVM's crash log and heap dump, or false. It needs no agent.
	AnnotationCrashFiles = AnnotationPrefix + "crash-files"
)

// Annotations on a JavaAgent that steer its rollout. `remora rollout` writes them.
const (
	// AnnotationRolloutPaused, if true, stops the steps and the evictions.
	AnnotationRolloutPaused = "rollout.remora.dev/paused"
	// AnnotationRolloutResumed, set to a new value, passes over the workloads that have failed.
	AnnotationRolloutResumed = "rollout.remora.dev/resumed"
	// AnnotationRolloutUndone names a revision that no workload is to have.
	AnnotationRolloutUndone = "rollout.remora.dev/undone"
)

// Annotations and labels that Remora writes.
const (
	// StatusAnnotationPrefix, followed by an agent's name, holds a pod's state for that agent.
	StatusAnnotationPrefix = "status.remora.dev/"
	// OffAnnotationPrefix, followed by an agent's name, keeps that agent out of the JVMs that start in a pod.
	OffAnnotationPrefix = "off.remora.dev/"
	// AttachedAnnotationPrefix, with a hash, holds on a pod what `remora attach` did to one of its containers.
	AttachedAnnotationPrefix = "attached.remora.dev/"
	// ReportAnnotationPrefix, followed by an agent's name, holds for a pod with no workload what a JVMReport would.
	ReportAnnotationPrefix = "report.remora.dev/"
	// AnnotationInputs holds the ContainerReport.Inputs that an injected pod's containers had before the injection.
	AnnotationInputs = "look.remora.dev/inputs"
	// AnnotationImageKeys names the entries of the namespace's report of images that a pod's inspections belong to.
	AnnotationImageKeys = "look.remora.dev/images"
	// AnnotationProbes holds what admission changed in a pod's probes, with the original values.
	AnnotationProbes = "start.remora.dev/probes"
	// AnnotationCrashFileNames lists the files that a pod's JVMs were told to write to its volume for crash files.
	AnnotationCrashFileNames = "crash.remora.dev/files"
	// TrustedAnnotationPrefix, followed by an agent's name, marks a server's pod that has that agent's trust files.
	TrustedAnnotationPrefix = "trusted.remora.dev/"
	// TLSLabelPrefix, followed by an agent's name, puts a pod behind that agent's headless Service.
	TLSLabelPrefix = "tls.remora.dev/"
	// LabelComponent is on every object that Remora renders or creates.
	LabelComponent = "remora.dev/component"
	// LabelAgentName names the JavaAgent that an object belongs to.
	LabelAgentName = "remora.dev/agent-name"
	// LabelAgentNamespace is the namespace of that JavaAgent.
	LabelAgentNamespace = "remora.dev/agent-namespace"
	// LabelAgentUID is the UID of that JavaAgent, which tells it from a later one of the same name.
	LabelAgentUID = "remora.dev/agent-uid"
	// LabelCarrier names the AgentCarrier of a pod that checks its images or holds its files.
	LabelCarrier = "remora.dev/carrier"
	// ContentLabelPrefix, with a digest, labels a files pod with each set of files that it holds.
	ContentLabelPrefix = "content.remora.dev/"
	// ComponentFiles is the LabelComponent of such a pod.
	ComponentFiles = "files"
)

// Condition types.
const (
	// ConditionReady is true when the resource does its job. Otherwise it repeats the first condition that fails.
	ConditionReady = "Ready"
	// ConditionDeployed is true when the Helm release matches the spec.
	ConditionDeployed = "Deployed"
	// ConditionImageChecked is true when the wanted carrier image was pulled and holds an agent.
	ConditionImageChecked = "ImageChecked"
	// ConditionImageVolumes is present with that delivery, and true while new pods get image volumes. Ready does not depend on it.
	ConditionImageVolumes = "ImageVolumes"
	// ConditionAttacherReady is true when the attacher runs and can get the agent's files, or the carrier does not use it.
	ConditionAttacherReady = "AttacherReady"
	// ConditionWebhookReachable is true when the API server calls the pod webhook for the namespace.
	ConditionWebhookReachable = "WebhookReachable"
	// ConditionAgentResolved is true when the agent's image and settings are known.
	ConditionAgentResolved = "AgentResolved"
	// ConditionUpToDate is true when no ConfigMap or tag has changed since the revision was made. Ready does not depend on it.
	ConditionUpToDate = "UpToDate"
	// ConditionFilesCopied is true when the namespace has the text of the revision's ConfigMaps.
	ConditionFilesCopied = "FilesCopied"
	// ConditionTargetsReady is true when each target namespace has a ready AgentCarrier.
	ConditionTargetsReady = "TargetsReady"
	// ConditionDefault is true when an agent with spec.default is the default in each target. Ready does not depend on it.
	ConditionDefault = "Default"
	// ConditionDefaultRecorded is true when a carrier knows its namespace's default agent.
	ConditionDefaultRecorded = "DefaultRecorded"
	// ConditionSecretsCopied is true when the namespace has the agent's current certificates and credentials.
	ConditionSecretsCopied = "SecretsCopied"
	// ConditionTLSReady is true when each target's certificate and the server's verify each other. Ready does not depend on it.
	// While nothing uses TLS it is never false.
	ConditionTLSReady = "TLSReady"
	// ConditionRolledOut is present with spec.rollout, and true once the last step is done. Ready does not depend on it.
	ConditionRolledOut = "RolledOut"
	// ConditionPaused is present while an agent is paused, and true once no attach is under way. Ready does not depend on it.
	ConditionPaused = "Paused"
	// ConditionJavaAgentFound is true when the operator can read the JavaAgent that made a carrier.
	ConditionJavaAgentFound = "JavaAgentFound"
)
