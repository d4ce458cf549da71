package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JavaAgentSpec says which agent, which server and which namespaces.
type JavaAgentSpec struct {
	// Preset names a built-in agent: cryostat, datadog, elastic, jmx-exporter, jolokia, newrelic, opentelemetry, pyroscope or custom (the default).
	Preset string `json:"preset,omitempty"`
	// Server is the server that the agent talks to.
	Server Server `json:"server,omitzero"`
	// TargetNamespaces lists namespaces whose workloads may ask for the agent.
	// With no list and no selector, the target is the JavaAgent's own namespace.
	// Only a JavaAgent in one of the operator's publisher namespaces reaches others.
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	TargetNamespaces []string `json:"targetNamespaces,omitempty"`
	// NamespaceSelector adds the namespaces whose labels match.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Default makes this the agent that inject-agent: "true" stands for in its targets. Of two, the first keeps that.
	Default bool `json:"default,omitempty"`
	// Rules give the agent to pods that no annotation asks it for. The first match counts.
	// +kubebuilder:validation:MaxItems=64
	Rules []Rule `json:"rules,omitempty"`
	// Rollout takes a new revision to the workloads by steps. Without it, new pods get the newest at once, and nothing restarts.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Agent is required for the custom preset. Otherwise it overrides the preset.
	Agent Agent `json:"agent,omitzero"`
	// TLS configures the certificates for two-way TLS.
	TLS *TLS `json:"tls,omitempty"`
	// Paused stops every new injection and attach.
	Paused bool `json:"paused,omitempty"`
	// Carrier holds values for the agent-carrier chart.
	Carrier CarrierOptions `json:"carrier,omitzero"`
}

// Server is the server that an agent talks to.
type Server struct {
	// URL is the address that agents use.
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@]+(/\S*)?)?$`
	URL string `json:"url,omitempty"`
	// WorkloadRef names the server's workload in this namespace. The agent's version follows its image tag.
	WorkloadRef *WorkloadRef `json:"workloadRef,omitempty"`
	// CASecretRef names the CA that signed the server, when that is not the agents' CA. The default key is ca.crt.
	CASecretRef SecretKeyRef `json:"caSecretRef,omitzero"`
	// CredentialsSecretRef names what the agent presents to the server.
	CredentialsSecretRef SecretKeyRef `json:"credentialsSecretRef,omitzero"`
}

// WorkloadRef names a workload in the same namespace.
type WorkloadRef struct {
	// Kind is the workload's kind. The default is Deployment.
	// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet
	Kind string `json:"kind,omitempty"`
	// Name is the workload's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Container names the server's container, when the preset cannot tell.
	Container string `json:"container,omitempty"`
}

// SecretKeyRef names a Secret in the same namespace. An empty name means none.
type SecretKeyRef struct {
	// Name is the Secret's name.
	Name string `json:"name,omitempty"`
	// Key picks one entry of the Secret.
	Key string `json:"key,omitempty"`
}

// JavaAgentStatus is what the operator saw last.
type JavaAgentStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, AgentResolved, TargetsReady, TLSReady, UpToDate, Default with spec.default, RolledOut with spec.rollout, ImageVolumes with that delivery, and Paused with spec.paused.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Image is the carrier image that the targets are given.
	Image string `json:"image,omitempty"`
	// Revision names the newest revision.
	Revision string `json:"revision,omitempty"`
	// Snapshot says what that revision was made of.
	Snapshot Snapshot `json:"snapshot,omitzero"`
	// LastGood is the revision that the next rollout starts from.
	LastGood *RevisionSpec `json:"lastGood,omitempty"`
	// Rollout is present with spec.rollout.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// ServerVersion is the version read from the server's workload.
	ServerVersion string `json:"serverVersion,omitempty"`
	// Targets counts the target namespaces.
	Targets int32 `json:"targets"`
	// ReadyTargets counts those whose AgentCarrier is ready.
	ReadyTargets int32 `json:"readyTargets"`
	// Pods sums the counts of every target.
	Pods PodCounts `json:"pods"`
	// Halted counts the workloads for which the agent is halted.
	Halted int32 `json:"halted"`
	// TLS describes the certificates.
	TLS *TLSStatus `json:"tls,omitempty"`
	// PauseRequested is a pause that the webhook was not there to admit. The operator moves it to spec.paused.
	PauseRequested bool `json:"pauseRequested,omitempty"`
}

// JavaAgent offers one Java agent to the workloads of its target namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=remora
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name must have at most 63 characters, since it is part of an annotation's name"
// +kubebuilder:validation:XValidation:rule="!(self.metadata.name in ['true', 'false'])",message="the name must not be true or false, which remora.dev/inject-agent reads as booleans"
// +kubebuilder:printcolumn:name="Preset",type=string,JSONPath=`.spec.preset`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Targets",type=integer,JSONPath=`.status.targets`
// +kubebuilder:printcolumn:name="Loaded",type=integer,JSONPath=`.status.pods.loaded`
// +kubebuilder:printcolumn:name="Outdated",type=integer,JSONPath=`.status.pods.outdated`
// +kubebuilder:printcolumn:name="Needs-Restart",type=integer,JSONPath=`.status.pods.needsRestart`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.pods.failed`
// +kubebuilder:printcolumn:name="Halted",type=integer,JSONPath=`.status.halted`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.progress`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.status.image`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type JavaAgent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	// +kubebuilder:validation:XValidation:rule="(has(self.preset) && !(self.preset in ['', 'custom'])) || (has(self.agent) && has(self.agent.image) && size(self.agent.image) > 0)",message="agent.image is required for the custom preset"
	Spec   JavaAgentSpec   `json:"spec"`
	Status JavaAgentStatus `json:"status,omitzero"`

	Damage `json:"-"`
}

// JavaAgentList is a list of JavaAgents.
//
// +kubebuilder:object:root=true
type JavaAgentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []JavaAgent `json:"items"`
}
