package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TracingInstanceSpec is the values of the tracing-instance chart.
type TracingInstanceSpec struct{}

// TracingInstanceStatus is what the operator saw last.
type TracingInstanceStatus struct {
	ReleaseStatus `json:",inline"`
}

// TracingInstance runs a Jaeger, or points at an existing collector.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=remora
type TracingInstance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   TracingInstanceSpec   `json:"spec,omitzero"`
	Status TracingInstanceStatus `json:"status,omitzero"`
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
