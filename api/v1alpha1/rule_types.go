package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Rule gives the agent to pods by their labels. An annotation's setting outranks the rule's.
type Rule struct {
	// Name is how remora explain and remora inject refer to the rule.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Selector matches a pod's labels. {} matches every pod.
	// +required
	Selector *metav1.LabelSelector `json:"selector"`
	// Inject false keeps the later rules from the pods that this one matches. The default is true.
	Inject *bool `json:"inject,omitempty"`
	// Containers is remora.dev/containers.
	// +kubebuilder:validation:MaxItems=32
	Containers []string `json:"containers,omitempty"`
	// AttachMode is remora.dev/attach-mode.
	// +kubebuilder:validation:Enum=auto;startup;live;mount
	AttachMode string `json:"attachMode,omitempty"`
	// TLS is remora.dev/inject-tls-cert.
	TLS bool `json:"tls,omitempty"`
	// Properties is remora.dev/properties. That annotation outranks it key by key.
	Properties map[string]string `json:"properties,omitempty"`
}

// Injects reports whether the rule gives the agent.
func (r Rule) Injects() bool { return r.Inject == nil || *r.Inject }
