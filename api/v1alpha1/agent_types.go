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
	// Dir is an absolute directory of the image, all of which travels with the JAR. By default the JAR takes only what its manifest names.
	// +kubebuilder:validation:Pattern=`^(/.*)?$`
	Dir string `json:"dir,omitempty"`
	// Files are laid over the agent's directory, which ${agent.dir} names.
	// +kubebuilder:validation:MaxItems=32
	Files []AgentFile `json:"files,omitempty"`
	// Refresh, set to any new string, makes a revision with the ConfigMaps and the images' tags as they are now.
	// +kubebuilder:validation:MaxLength=256
	Refresh string `json:"refresh,omitempty"`
	// Args is the agent's option string. It may hold placeholders.
	// +kubebuilder:validation:MaxLength=16384
	Args string `json:"args,omitempty"`
	// Properties become system properties, at start and live. They may hold placeholders.
	Properties map[string]string `json:"properties,omitempty"`
	// TLSProperties are added to Properties in pods that ask for a certificate.
	TLSProperties map[string]string `json:"tlsProperties,omitempty"`
	// Env is added to the app's container, at start only. A variable that the app has, from its spec, its image or envFrom, is left alone.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// Port is the port that the agent listens on.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// MinJavaVersion is the oldest Java feature release that the agent runs on.
	// +kubebuilder:validation:Minimum=8
	MinJavaVersion int32 `json:"minJavaVersion,omitempty"`
	// Memory is what the agent needs outside the JVM's heap. It has to fit beside a heap that is at its maximum, at start and live.
	Memory *resource.Quantity `json:"memory,omitempty"`
	// Heap is what the agent needs in the JVM's heap. The default is the preset's, or for a custom agent that states its memory, as much again.
	Heap *resource.Quantity `json:"heap,omitempty"`
	// StartFactor is how many times as long the agent may make a JVM's start. A new pod's probes allow for that. It is from 1 to 100. The default is 4, and 1 leaves them alone.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	StartFactor int32 `json:"startFactor,omitempty"`
	// Live says whether the agent can load into a running JVM. The default is true.
	Live *bool `json:"live,omitempty"`
	// ReloadsCertificates says whether the agent reads renewed certificates. The default is false.
	ReloadsCertificates *bool `json:"reloadsCertificates,omitempty"`
	// Check tells a working agent from one that merely loaded.
	Check *Check `json:"check,omitempty"`
}

// AgentFile is one file, from content, a ConfigMap or an image. Text may hold placeholders.
type AgentFile struct {
	// Path is relative to the agent's directory.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Path string `json:"path"`
	// Content is the file's text. It shows in the spec of each pod.
	Content string `json:"content,omitempty"`
	// ConfigMapRef names text in a ConfigMap beside the JavaAgent.
	ConfigMapRef *ConfigMapKeyRef `json:"configMapRef,omitempty"`
	// Image is an image that holds the file.
	// +kubebuilder:validation:Pattern=`^[^\s]*$`
	Image string `json:"image,omitempty"`
	// From is the file's absolute path in that image.
	From string `json:"from,omitempty"`
}

// ConfigMapKeyRef names one entry of a ConfigMap in the same namespace.
type ConfigMapKeyRef struct {
	// Name is the ConfigMap's name.
	// +required
	Name string `json:"name"`
	// Key picks one entry of its data.
	// +required
	Key string `json:"key"`
}

// Check names the signs of a working agent.
type Check struct {
	// Port demands that the agent's port is listening.
	Port bool `json:"port,omitempty"`
	// Property demands that this system property is set.
	Property string `json:"property,omitempty"`
	// Thread demands a new thread whose name begins with this.
	Thread string `json:"thread,omitempty"`
}

// PodCounts counts the pods that ask for an agent, or still have it. A finished pod stops counting once the attacher has seen it end.
type PodCounts struct {
	// Loaded counts the pods that have the agent.
	Loaded int32 `json:"loaded"`
	// Pending counts the pods that should get it soon.
	Pending int32 `json:"pending"`
	// NeedsRestart counts the pods that get it only at their next start.
	NeedsRestart int32 `json:"needsRestart"`
	// Failed counts the pods that cannot get it, or where it failed.
	Failed int32 `json:"failed"`
	// Outdated counts the loaded pods that would get other files, settings or credentials today.
	Outdated int32 `json:"outdated"`
}
