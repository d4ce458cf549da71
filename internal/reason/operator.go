package reason

// Reasons in the conditions of Remora's resources.
var (
	InvalidSpec = declare("InvalidSpec",
		"A resource has a field that is unknown or has a value that cannot work.",
		"Correct the field.")
	NotAllowed = declare("NotAllowed",
		"The author of a resource lacks a right that Remora would use on their behalf.",
		"Ask someone with that right to apply the resource.")
	ReleaseFailed = declare("ReleaseFailed",
		"Helm could not install, upgrade or repair the resource's release.",
		"Remove the cause that the message names; Remora retries.")
	OverrideValuesInUse = declare("OverrideValuesInUse",
		"The operator was built with overrideValues, which win over the resource's spec.",
		"To set those values in the spec, remove them from watches.yaml.")
	Clash = declare("Clash",
		"An object or Helm release that Remora needs exists and belongs to someone else. Remora leaves it alone.",
		"Rename or remove that object, or give the resource another name.")
	Checking = declare("Checking",
		"The carrier image is being pulled and checked.",
		"Wait for the check pod to finish.")
	ImagePullFailed = declare("ImagePullFailed",
		"An image cannot be pulled in the target namespace.",
		"Correct the image's name, or name a pull secret of that namespace in spec.carrier.imagePullSecrets.")
	CheckBlocked = declare("CheckBlocked",
		"The pod that checks the carrier image cannot be created or run.",
		"Remove the cause that the message names; spec.carrier.attacher sets the pod's resources and scheduling.")
	ImageVolumesUnusable = declare("ImageVolumesUnusable",
		"The cluster, a policy or the agent's image does not allow image volumes. New pods get the agent by init containers.",
		"Remove the cause that the message names, or set carrier.delivery to InitContainer. Remora tries again each hour, and after a stuck pod only when agent.refresh changes.")
	AttacherUnavailable = declare("AttacherUnavailable",
		"The attacher is not running, so no running JVM gets an agent and no pod is guarded.",
		"If this lasts, describe the attacher's Deployment and its pod, in the operator's namespace.")
	AgentFilesPending = declare("AgentFilesPending",
		"The attacher is getting the agent's files from the pod that holds them.",
		"Wait for it.")
	AgentFilesUnavailable = declare("AgentFilesUnavailable",
		"The attacher cannot get the agent's files, so running JVMs wait. New pods still get the agent at start.",
		"Remove the cause that the message names; spec.carrier.attacher sets the resources and scheduling of the pod that holds the files.")
	WebhookUnreachable = declare("WebhookUnreachable",
		"The API server does not get an answer from the pod webhook, so new pods get agents only live.",
		"Let the API server reach port 9443 of the operator's pods, and check that the webhook's namespaceSelector covers the namespace.")
	NamespaceMissing = declare("NamespaceMissing",
		"A target namespace does not exist.",
		"Create it, or remove it from targetNamespaces.")
	NamespaceTerminating = declare("NamespaceTerminating",
		"A target namespace is being deleted.",
		"Remove it from targetNamespaces.")
	NamespaceUnwatched = declare("NamespaceUnwatched",
		"A target namespace is outside the namespaces that the operator watches.",
		"Add it to WATCH_NAMESPACE (or the OperatorGroup), or remove it from the targets.")
	NamespaceForbidden = declare("NamespaceForbidden",
		"The operator lacks its Role in a target namespace.",
		"Install the operator's Role and RoleBinding there, or remove it from the targets.")
	NotPublisher = declare("NotPublisher",
		"The JavaAgent targets other namespaces, and its own is no publisher. It serves only its own, and leaves the AgentCarriers that it has elsewhere as they are.",
		"Add its namespace to the chart's publisherNamespaces (PUBLISHER_NAMESPACES), or move it to the operator's namespace.")
	DefaultTaken = declare("DefaultTaken",
		"The JavaAgent has spec.default, and another that had it first is the default of a target namespace.",
		"Remove spec.default from one of the two.")
	NoTargets = declare("NoTargets",
		"The namespace selector matches no namespace.",
		"Label a namespace, or change namespaceSelector.")
	CarrierPending = declare("CarrierPending",
		"A target namespace's AgentCarrier has not caught up with its spec.",
		"Wait for it.")
	JavaAgentNotFound = declare("JavaAgentNotFound",
		"The operator cannot read the JavaAgent that made the AgentCarrier. No more pods get the agent.",
		"Have the operator watch the JavaAgent's namespace, with its Role there, or delete the AgentCarrier.")
	PausePending = declare("PausePending",
		"The agent is paused, and an attach that began before the pause has not ended.",
		"Wait for it.")
	NotChecked = declare("NotChecked",
		"Remora has had no occasion to check the condition yet.",
		"Wait for it.")
	ConfigMapUnusable = declare("ConfigMapUnusable",
		"A ConfigMap of spec.agent.files is missing, lacks its key, or is over the limit. Pods keep the revision before.",
		"Correct the ConfigMap, or the reference to it.")
	SourceChanged = declare("SourceChanged",
		"A ConfigMap was edited, or an image's tag was moved, since the revision was made. Pods still get the revision.",
		"To roll the change out, set spec.agent.refresh to a new value.")
	TagUnknown = declare("TagUnknown",
		"An image's tag cannot be looked up beside the JavaAgent. Until it can, each target resolves it by itself, and a move goes unseen.",
		"Let that namespace run a pod that pulls the image, or name the image by digest.")
	RevisionLost = declare("RevisionLost",
		"The revision's snapshot was deleted or replaced, and its ConfigMaps have changed since. Targets keep the copies that they have.",
		"Set spec.agent.refresh to a new value.")
	ServerNotFound = declare("ServerNotFound",
		"The workload in server.workloadRef cannot be read.",
		"Correct server.workloadRef, or set agent.image.")
)
