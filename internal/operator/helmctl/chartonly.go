package helmctl

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
)

// chartOnly is a resource of a kind that has no Go. Only its chart reads its spec.
type chartOnly struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	v1alpha1.Damage   `json:"-"`

	Status v1alpha1.ReleaseStatus `json:"status"`
}

func (c *chartOnly) DeepCopyObject() runtime.Object {
	return &chartOnly{TypeMeta: c.TypeMeta, ObjectMeta: *c.ObjectMeta.DeepCopy(), Status: *c.Status.DeepCopy()}
}

func (*chartOnly) EmptySpec() any { return &runtime.RawExtension{} }

func (c *chartOnly) ReleaseStatus() *v1alpha1.ReleaseStatus { return &c.Status }

// registerChartOnly adds a kind to the scheme, so that its status can be written.
func registerChartOnly(scheme *runtime.Scheme, kind schema.GroupVersionKind) (Kind[*chartOnly], error) {
	if scheme.Recognizes(kind) {
		return Kind[*chartOnly]{}, errors.New("the operator knows this kind, and its spec is not a chart's values")
	}
	scheme.AddKnownTypeWithName(kind, &chartOnly{})
	metav1.AddToGroupVersion(scheme, kind.GroupVersion())
	return Kind[*chartOnly]{
		GVK:         kind,
		New:         func() *chartOnly { return &chartOnly{} },
		ReleaseName: func(name string) string { return names.Release(strings.ToLower(kind.Kind), name) },
	}, nil
}
