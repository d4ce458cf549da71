package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AgentCarrierSpec is the values of the agent-carrier chart.
type AgentCarrierSpec struct {
	// Preset names a built-in agent: cryostat, datadog, elastic, jmx-exporter, jolokia, newrelic, opentelemetry, pyroscope or custom (the default).
	Preset string `json:"preset,omitempty"`
	// Agent is required for the custom preset. Otherwise it overrides the preset.
	Agent Agent `json:"agent,omitzero"`
	// Server is the server that the agent talks to.
	Server CarrierServer `json:"server,omitzero"`
	// Paused stops every new injection and attach.
	Paused bool `json:"paused,omitempty"`
	// Revision is that of the JavaAgent, whose controller sets it.
	Revision Revision `json:"revision,omitzero"`
	// Previous is the revision for the workloads that a rollout has not reached, and for those in which the newest is halted.
	Previous *RevisionSpec `json:"previous,omitempty"`
	// Reach names the workloads that the rollout has reached.
	Reach Reach `json:"reach,omitzero"`
	// Rules give the agent to pods that no annotation asks it for. The first match counts.
	// +kubebuilder:validation:MaxItems=64
	Rules []Rule `json:"rules,omitempty"`

	CarrierOptions `json:",inline"`
}

// CarrierServer is what a target namespace knows of the agent's server.
type CarrierServer struct {
	// URL is the address that agents use.
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@]+(/\S*)?)?$`
	URL string `json:"url,omitempty"`
	// Credentials says that the agent needs the carrier's credentials Secret.
	Credentials bool `json:"credentials,omitempty"`
}

// CarrierOptions are the chart values that a JavaAgent passes on unchanged.
type CarrierOptions struct {
	// ImagePullSecrets name Secrets in the target namespace for pulling the carrier image.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Delivery is how a new pod gets the agent's files: InitContainer or ImageVolume. The default is the operator's, which is InitContainer.
	// +kubebuilder:validation:Enum=InitContainer;ImageVolume
	Delivery string `json:"delivery,omitempty"`
	// Attacher configures the attacher's pod. The image check is scheduled the same way.
	Attacher Attacher `json:"attacher,omitzero"`
	// NetworkPolicy renders a policy that lets the attacher out of a default-deny namespace.
	NetworkPolicy bool `json:"networkPolicy,omitempty"`
}

// The values of CarrierOptions.Delivery.
const (
	DeliveryInitContainer = "InitContainer"
	DeliveryImageVolume   = "ImageVolume"
)

// Attacher configures the pod that attaches agents to running JVMs.
type Attacher struct {
	// Enabled false runs no attacher and grants no exec right: pods get the agent at start only, with no report and no guard.
	Enabled *bool `json:"enabled,omitempty"`
	// Concurrency is how many pods are attached at a time. The default is 4.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	Concurrency int32 `json:"concurrency,omitempty"`
	// Linger is how long the attacher stays after the last thing that needed it. The default is 10m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 10m"
	Linger *metav1.Duration `json:"linger,omitempty"`
	// DirectCopy lets a pod fetch the JAR from the attacher over the pod network, encrypted and checked by digest.
	// False sends it through the API server, as happens anyway when the pod cannot reach the attacher. The default is true.
	DirectCopy *bool `json:"directCopy,omitempty"`
	// Resources replace the attacher's requests and limits.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// NodeSelector is the pod's node selector.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Tolerations are the pod's tolerations.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// PriorityClassName is the pod's priority class.
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// PodLabels are added to the pod.
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// PodAnnotations are added to the pod.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
}

// ReleaseStatus is the status that every Helm-backed kind has.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Deployed and one for each hook.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Release is the name of the Helm release.
	Release string `json:"release,omitempty"`
	// Revision is the release's deployed revision.
	Revision int32 `json:"revision,omitempty"`
}

// AgentCarrierStatus is what the operator and the attacher saw last.
type AgentCarrierStatus struct {
	ReleaseStatus `json:",inline"`

	// Checked is the last carrier that passed the check. Pods get no other, but for Previous.
	Checked *CheckedCarrier `json:"checked,omitempty"`
	// Previous is spec.previous, once it has passed the check.
	Previous *CheckedCarrier `json:"previous,omitempty"`
	// StartOnly says that nothing attaches to running JVMs here, or looks at them.
	StartOnly bool `json:"startOnly,omitempty"`
	// AttacherRunning says that the attacher is there to release a pod that its inspection blocks.
	AttacherRunning bool `json:"attacherRunning,omitempty"`
	// Credentials changes when the namespace's copy of the credentials does. It tells nothing of them.
	Credentials string `json:"credentials,omitempty"`
	// Pods counts this namespace's pods.
	Pods PodCounts `json:"pods"`
	// Halts is the operator's summary of the agent's halts, which the workloads' JVMReports hold.
	Halts []Halt `json:"halts,omitempty"`
	// Namespace passes the namespace's annotations to the attacher, whose Role cannot watch them.
	Namespace *NamespaceRequest `json:"namespace,omitempty"`
	// Default is a copy of the operator's record of this namespace's default agent.
	Default *DefaultAgent `json:"default,omitempty"`
	// Heartbeat is when an operator last confirmed the carrier. Ten minutes later its attacher stops attaching.
	Heartbeat metav1.Time `json:"heartbeat,omitzero"`
	// PauseRequested is a pause that the webhook was not there to admit. It counts at once, and the operator moves it to spec.paused.
	PauseRequested bool `json:"pauseRequested,omitempty"`
	// PausedGeneration is the paused generation at which the attacher has no attach under way. The attacher writes it.
	PausedGeneration int64 `json:"pausedGeneration,omitempty"`
}

// DefaultAgent names the agent that inject-agent: "true" stands for in one namespace. That agent may be gone.
type DefaultAgent struct {
	// Name is the agent's name.
	Name string `json:"name"`
	// Namespace is that of its JavaAgent. It is empty for an AgentCarrier that has none.
	Namespace string `json:"namespace,omitempty"`
	// Serial rises each time that the default moves, so that a stale copy is known as one.
	Serial int64 `json:"serial,omitempty"`
}

// Is reports whether a carrier is the default agent's.
func (d *DefaultAgent) Is(carrier *AgentCarrier) bool {
	return d != nil && d.Name == carrier.Name && d.Namespace == carrier.Labels[LabelAgentNamespace]
}

// NamespaceRequest is what a namespace asks for.
type NamespaceRequest struct {
	// UID is the namespace's UID.
	UID types.UID `json:"uid,omitempty"`
	// Annotations are the namespace's remora.dev annotations.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// CheckedCarrier is a revision whose images were pulled in this namespace, and hold an agent.
type CheckedCarrier struct {
	// Revision names the revision.
	Revision Revision `json:"revision,omitzero"`
	// Preset is the revision's preset.
	Preset string `json:"preset,omitempty"`
	// Agent is the revision's spec.agent. Without it, the carrier's spec counts.
	Agent *Agent `json:"agent,omitempty"`
	// Image is the image as it was named.
	Image string `json:"image"`
	// Pinned is the image by digest.
	Pinned string `json:"pinned"`
	// Path is the JAR's path in the image.
	Path string `json:"path"`
	// SHA256 is the JAR's hex digest.
	SHA256 string `json:"sha256,omitempty"`
	// Size is the JAR's size in bytes.
	Size int64 `json:"size,omitempty"`
	// Dir is the directory that travels with the JAR.
	Dir string `json:"dir,omitempty"`
	// JAR is the JAR's path in the agent's directory.
	JAR string `json:"jar,omitempty"`
	// Root is that directory's path in the image, with no link in it.
	Root string `json:"root,omitempty"`
	// Tree is the hex digest of the JAR and what travels with it.
	Tree string `json:"tree,omitempty"`
	// TreeSize is their size in bytes.
	TreeSize int64 `json:"treeSize,omitempty"`
	// Files are those that come from other images.
	// +kubebuilder:validation:MaxItems=32
	Files []CheckedFile `json:"files,omitempty"`
	// PremainClass is the JAR's, by which an app's own copy of the agent is known.
	PremainClass string `json:"premainClass,omitempty"`
	// NoAgentClass says that the JAR cannot load into a running JVM.
	NoAgentClass bool `json:"noAgentClass,omitempty"`
	// HelperImage is Remora's own image, which the check pulled too.
	HelperImage string `json:"helperImage,omitempty"`
	// HelperPinned is that image by digest.
	HelperPinned string `json:"helperPinned,omitempty"`
	// ImagePullSecrets are those that the check ran with, the default ServiceAccount's included.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Time is when the check last passed.
	Time metav1.Time `json:"time,omitzero"`
	// Unavailable says why a later check failed. While it is set, new pods start without the agent.
	Unavailable string `json:"unavailable,omitempty"`
	// ImageVolumes is the outcome of trying the images as volumes. It is absent until then, and with delivery by init containers.
	ImageVolumes *ImageVolumeCheck `json:"imageVolumes,omitempty"`
	// VariableFile is present if the check's pod got a variable from a file, which takes the feature gate EnvFiles.
	VariableFile *VariableFileCheck `json:"variableFile,omitempty"`
	// Rewritten maps each of these images that another webhook replaced in the check's pod, as with a mirror's, to its replacement.
	// Init containers get the replacement, since that webhook may run before Remora's.
	Rewritten map[string]string `json:"rewritten,omitempty"`
}

// VariableFileCheck says how a kubelet read a variable from a file.
type VariableFileCheck struct {
	// Node is the one that the check ran on.
	Node string `json:"node,omitempty"`
	// Unquoted says that its kubelet takes quotes as part of the value, as in Kubernetes 1.34.
	Unquoted bool `json:"unquoted,omitempty"`
	// Usable says that every node's kubelet does the same, so that new pods get their variables that way.
	Usable bool `json:"usable,omitempty"`
}

// AsAdmitted returns the name by which the namespace's pods pull one of the checked images.
func (c *CheckedCarrier) AsAdmitted(image string) string {
	if rewritten := c.Rewritten[image]; rewritten != "" {
		return rewritten
	}
	return image
}

// ImageVolumeCheck says whether pods can mount a revision's images.
type ImageVolumeCheck struct {
	// Failure says why pods get init containers. Without one they get image volumes.
	Failure string `json:"failure,omitempty"`
	// Final says that another check would prove nothing, as when only some nodes lack support.
	Final bool `json:"final,omitempty"`
	// Time is when that was found.
	Time metav1.Time `json:"time,omitzero"`
}

// Mountable reports whether new pods get the images as volumes.
func (c *CheckedCarrier) Mountable() bool {
	return c != nil && c.ImageVolumes != nil && c.ImageVolumes.Failure == ""
}

// AgentCarrier makes one agent available in its own namespace. Its spec is Helm chart values.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=remora
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters, since it is part of an annotation's name"
// +kubebuilder:validation:XValidation:rule="!(self.metadata.name in ['true', 'false'])",message="the name must not be true or false, which remora.dev/inject-agent reads as booleans"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Loaded",type=integer,JSONPath=`.status.pods.loaded`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.pods.failed`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.status.checked.image`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AgentCarrier struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	// +kubebuilder:validation:XValidation:rule="(has(self.preset) && !(self.preset in ['', 'custom'])) || (has(self.agent) && has(self.agent.image) && size(self.agent.image) > 0)",message="agent.image is required for the custom preset"
	Spec   AgentCarrierSpec   `json:"spec"`
	Status AgentCarrierStatus `json:"status,omitzero"`

	Damage `json:"-"`
}

// ReleaseStatus returns the part of the status that describes the Helm release.
func (c *AgentCarrier) ReleaseStatus() *ReleaseStatus { return &c.Status.ReleaseStatus }

// AgentCarrierList is a list of AgentCarriers.
//
// +kubebuilder:object:root=true
type AgentCarrierList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentCarrier `json:"items"`
}
