package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Agent describes a Java agent. Each field overrides the preset's.
type Agent struct {
	// Image is the carrier: an image that holds the agent's JAR. It may be FROM scratch.
	// +kubebuilder:validation:Pattern=`^[^\s]*$`
	Image string `json:"image,omitempty"`
	// Path is the JAR's absolute path in the image. The default is /agent.jar.
	// +kubebuilder:validation:Pattern=`^(/.*)?$`
	Path string `json:"path,omitempty"`
	// Args is the agent's option string. It may hold placeholders.
	// +kubebuilder:validation:MaxLength=16384
	Args string `json:"args,omitempty"`
	// Properties become system properties, at start and live. They may hold placeholders.
	Properties map[string]string `json:"properties,omitempty"`
	// TLSProperties are added to Properties in pods that ask for a certificate.
	TLSProperties map[string]string `json:"tlsProperties,omitempty"`
	// Env is added to the app's container, at start only. A variable that the container sets is left alone.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// Port is the port that the agent listens on.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// MinJavaVersion is the oldest Java feature release that the agent runs on.
	// +kubebuilder:validation:Minimum=8
	MinJavaVersion int32 `json:"minJavaVersion,omitempty"`
	// Memory is the headroom that a container needs before a live attach.
	Memory *resource.Quantity `json:"memory,omitempty"`
	// Live says whether the agent can load into a running JVM. The default is true.
	Live *bool `json:"live,omitempty"`
	// ReloadsCertificates says whether the agent reads renewed certificates. The default is false.
	ReloadsCertificates *bool `json:"reloadsCertificates,omitempty"`
	// Check tells a working agent from one that merely loaded.
	Check *Check `json:"check,omitempty"`
}

// Check names the signs of a working agent.
type Check struct {
	// Port demands that the agent's port is listening.
	Port bool `json:"port,omitempty"`
	// Property demands that this system property is set.
	Property string `json:"property,omitempty"`
}

// PodCounts counts the pods that ask for an agent, or still have it. A finished pod stops counting once an attacher has seen it end.
type PodCounts struct {
	// Loaded counts the pods that have the agent.
	Loaded int32 `json:"loaded"`
	// Pending counts the pods that should get it soon.
	Pending int32 `json:"pending"`
	// NeedsRestart counts the pods that get it only at their next start.
	NeedsRestart int32 `json:"needsRestart"`
	// Failed counts the pods that cannot get it, or where it failed.
	Failed int32 `json:"failed"`
	// Outdated counts the loaded pods whose agent is not the current one.
	Outdated int32 `json:"outdated"`
}
