package v1alpha1

import (
	"time"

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
	// Paused stops every new injection and attach. A JavaAgent's carriers follow the JavaAgent's own spec.paused.
	Paused bool `json:"paused,omitempty"`
	// SourceOnly marks the carrier beside a JavaAgent whose own namespace is no target. It checks the images and holds the files
	// for the targets, and gives the agent to no pod.
	SourceOnly bool `json:"sourceOnly,omitempty"`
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
	// Attacher configures live attach, and the pods that check the agent's images and hold its files.
	Attacher Attacher `json:"attacher,omitzero"`
}

// The values of CarrierOptions.Delivery.
const (
	DeliveryInitContainer = "InitContainer"
	DeliveryImageVolume   = "ImageVolume"
)

// Attacher says how the attacher serves one agent, and how the pods that Remora runs for that agent are scheduled.
type Attacher struct {
	// Enabled false grants the attacher no right in the targets: pods get the agent at start only, with no report and no guard.
	Enabled *bool `json:"enabled,omitempty"`
	// Concurrency is how many pods of one namespace are attached at a time. The default is 4.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	Concurrency int32 `json:"concurrency,omitempty"`
	// DirectCopy lets a pod fetch the JAR from the attacher over the pod network, encrypted and checked by digest.
	// False sends it through the API server, as happens anyway when the pod cannot reach the attacher. The default is true.
	DirectCopy *bool `json:"directCopy,omitempty"`
	// Resources replace the requests and limits of the agent's check and files pods, which by default are small and fit the namespace's LimitRanges.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
	// NodeSelector is the node selector of the agent's check and files pods.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Tolerations are the tolerations of the agent's check and files pods.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// PriorityClassName is the priority class of the agent's check and files pods.
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// PodLabels are added to the agent's check and files pods.
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// PodAnnotations are added to the agent's check and files pods.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
}

// ReleaseStatus is the status that every Helm-backed kind has.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Deployed and one for each hook, such as ImageChecked and AttacherReady.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Release is the name of the Helm release.
	Release string `json:"release,omitempty"`
	// Revision is the release's deployed revision.
	Revision int32 `json:"revision,omitempty"`
}

// AgentCarrierStatus is what the operator saw last.
type AgentCarrierStatus struct {
	ReleaseStatus `json:",inline"`

	// Checked is the last carrier that passed the check. Pods get no other, but for Previous.
	Checked *CheckedCarrier `json:"checked,omitempty"`
	// Previous is spec.previous, once it has passed the check.
	Previous *CheckedCarrier `json:"previous,omitempty"`
	// StartOnly says that nothing attaches to running JVMs here, or looks at them.
	StartOnly bool `json:"startOnly,omitempty"`
	// AttacherBound says that the namespace has the Role that lets the attacher work there.
	AttacherBound bool `json:"attacherBound,omitempty"`
	// Secrets changes when one of the carrier's Secrets does, and has the attacher read them again.
	Secrets string `json:"secrets,omitempty"`
	// Credentials changes when the namespace's copy of the credentials does. It tells nothing of them.
	Credentials string `json:"credentials,omitempty"`
	// Pods counts this namespace's pods.
	Pods PodCounts `json:"pods"`
	// Halts is the operator's summary of the agent's halts, which the workloads' JVMReports hold.
	Halts []Halt `json:"halts,omitempty"`
	// Namespace is a copy of the namespace's annotations, for the commands of a user who may not read the namespace.
	Namespace *NamespaceRequest `json:"namespace,omitempty"`
	// Default is a copy of the operator's record of this namespace's default agent.
	Default *DefaultAgent `json:"default,omitempty"`
	// PauseRequested is a pause that the webhook was not there to admit. It counts at once, and the operator moves it to spec.paused.
	PauseRequested bool `json:"pauseRequested,omitempty"`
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

// CheckedCarrier is a revision whose images can be pulled in this namespace, and hold an agent.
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
	// Shared says that the check ran beside the JavaAgent, from where the attacher also gets the files.
	Shared bool `json:"shared,omitempty"`
	// Time is when the check last passed, or for a shared one, when it had passed as this namespace took it over.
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

// Stands reports whether a failure is final, or younger than the time after which it is checked again. It is false for nil.
func (c *ImageVolumeCheck) Stands(now time.Time, retryAfter time.Duration) bool {
	if c == nil || c.Failure == "" {
		return false
	}
	age := now.Sub(c.Time.Time).Abs()
	return c.Final || age <= retryAfter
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
	// AgentState is what a reader has found of the carrier's JavaAgent. It is never stored.
	AgentState AgentState `json:"-"`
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
