// Package v1alpha1 holds Remora's custom resources and annotations.
//
// +kubebuilder:object:generate=true
// +groupName=remora.dev
// +kubebuilder:validation:Optional
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "remora.dev", Version: "v1alpha1"}

// The kinds of this package.
const (
	KindJavaAgent       = "JavaAgent"
	KindAgentCarrier    = "AgentCarrier"
	KindJVMReport       = "JVMReport"
	KindTracingInstance = "TracingInstance"
)

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&JavaAgent{}, &JavaAgentList{},
		&AgentCarrier{}, &AgentCarrierList{},
		&JVMReport{}, &JVMReportList{},
		&TracingInstance{}, &TracingInstanceList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
