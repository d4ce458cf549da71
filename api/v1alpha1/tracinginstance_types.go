package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OwnTracingInstance names the TracingInstance, in the operator's namespace, that gets Remora's spans.
const OwnTracingInstance = "default"

// Condition types of a TracingInstance.
const (
	// ConditionJaegerReady is true when Jaeger runs, or the collector is external.
	ConditionJaegerReady = "JaegerReady"
	// ConditionSpanExport is true when this instance took the operator's last spans. Only the operator's own instance has it.
	ConditionSpanExport = "SpanExport"
)

// TracingInstanceSpec is the values of the tracing-instance chart.
type TracingInstanceSpec struct {
	// External points at an existing collector. Nothing runs then, and the other fields have no effect.
	External *ExternalCollector `json:"external,omitempty"`
	// Image is a Jaeger v2 image. The default follows the operator's version.
	// +kubebuilder:validation:Pattern=`^\S*$`
	Image string `json:"image,omitempty"`
	// ImagePullSecrets name Secrets in this namespace for pulling the image.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// MaxTraces is how many traces Jaeger keeps in memory. The default is 1000. It keeps at least 20, since it refuses a search for more than it keeps.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxTraces int32 `json:"maxTraces,omitempty"`
	// ExposeQuery serves the UI and the query API to the pod network, where any pod can read every trace.
	// Otherwise they listen on loopback, for kubectl port-forward.
	ExposeQuery bool `json:"exposeQuery,omitempty"`
	// Resources replace Jaeger's requests and limits. The default limits are 256 MiB and half a core.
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

// ExternalCollector is a collector that takes OTLP over gRPC. Its Secrets are in the instance's
// namespace, and only the operator reads them.
type ExternalCollector struct {
	// Endpoint is HOST:PORT, or a URL. With https:// or the tls field, the connection uses TLS.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="!self.matches(':683[12]/?$')",message="ports 6831 and 6832 belong to Jaeger's old Thrift protocol; use OTLP over gRPC, usually port 4317"
	Endpoint string `json:"endpoint"`
	// UIURL is where people read the traces. It is only repeated in the status.
	// +kubebuilder:validation:Pattern=`^(https?://\S+)?$`
	UIURL string `json:"uiURL,omitempty"`
	// TLS turns TLS on. Empty, it trusts the system's CAs.
	TLS *CollectorTLS `json:"tls,omitempty"`
	// HeadersSecretRef names a Secret whose every key is sent as a header, such as authorization.
	HeadersSecretRef corev1.LocalObjectReference `json:"headersSecretRef,omitzero"`
}

// CollectorTLS configures TLS to an external collector.
type CollectorTLS struct {
	// CASecretRef names a Secret whose ca.crt replaces the system's CAs.
	CASecretRef corev1.LocalObjectReference `json:"caSecretRef,omitzero"`
	// ClientCertSecretRef names a Secret whose tls.crt and tls.key the operator presents.
	ClientCertSecretRef corev1.LocalObjectReference `json:"clientCertSecretRef,omitzero"`
	// ServerName is the name that the collector's certificate must have. The default is the endpoint's host.
	ServerName string `json:"serverName,omitempty"`
}

// SecretNames lists the Secrets that the operator reads for this spec.
func (s *TracingInstanceSpec) SecretNames() []string {
	if s.External == nil {
		return nil
	}
	refs := []corev1.LocalObjectReference{s.External.HeadersSecretRef}
	if tls := s.External.TLS; tls != nil {
		refs = append(refs, tls.CASecretRef, tls.ClientCertSecretRef)
	}
	var names []string
	for _, ref := range refs {
		if ref.Name != "" {
			names = append(names, ref.Name)
		}
	}
	return names
}

// TracingInstanceStatus is what the operator saw last.
type TracingInstanceStatus struct {
	ReleaseStatus `json:",inline"`

	// OTLPAddress is the HOST:PORT that takes spans over gRPC.
	OTLPAddress string `json:"otlpAddress,omitempty"`
	// UIAddress is the URL of the UI. That of an instance's own Jaeger is for kubectl port-forward or, with exposeQuery, for the cluster's pods.
	UIAddress string `json:"uiAddress,omitempty"`
}

// TracingInstance runs a Jaeger, or points at an existing collector. Remora's own spans go to the
// one named default in the operator's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=remora
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="OTLP",type=string,JSONPath=`.status.otlpAddress`
// +kubebuilder:printcolumn:name="UI",type=string,JSONPath=`.status.uiAddress`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TracingInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   TracingInstanceSpec   `json:"spec,omitzero"`
	Status TracingInstanceStatus `json:"status,omitzero"`

	Damage `json:"-"`
}

// ReleaseStatus returns the part of the status that describes the Helm release.
func (t *TracingInstance) ReleaseStatus() *ReleaseStatus { return &t.Status.ReleaseStatus }

// TracingInstanceList is a list of TracingInstances.
//
// +kubebuilder:object:root=true
type TracingInstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []TracingInstance `json:"items"`
}
