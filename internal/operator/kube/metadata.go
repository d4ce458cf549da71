package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
)

func gvk(kind string) schema.GroupVersionKind {
	if resource, ok := request.Workloads[kind]; ok {
		return resource.GroupVersion().WithKind(kind)
	}
	return corev1.SchemeGroupVersion.WithKind(kind)
}

// Metadata returns an empty object of one of the request.SourceKinds.
func Metadata(kind string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(gvk(kind))
	return object
}

// List returns the objects of one of the request.SourceKinds. They are the cache's own: do not change them.
func List(ctx context.Context, reader client.Reader, kind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk(kind).GroupVersion().WithKind(kind + "List"))
	if err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list %ss: %w", kind, err)
	}
	return list.Items, nil
}

// Report returns a workload's JVMReport, or nil. It is the cache's own: do not change it.
func Report(ctx context.Context, reader client.Reader, namespace string, workload request.Source) (*v1alpha1.JVMReport, error) {
	if workload.Bare {
		return nil, nil
	}
	report := &v1alpha1.JVMReport{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: names.Report(workload.Kind, workload.Name)}, report, client.UnsafeDisableDeepCopy)
	if err != nil || !look.Belongs(report, workload) {
		return nil, client.IgnoreNotFound(err)
	}
	return report, nil
}

// Reports returns a namespace's JVMReports. They are the cache's own: do not change them.
func Reports(ctx context.Context, reader client.Reader, namespace string) ([]v1alpha1.JVMReport, error) {
	var list v1alpha1.JVMReportList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list JVMReports: %w", err)
	}
	return list.Items, nil
}

// Lookup asks each reader in turn for an owner or a namespace, so that a live read can follow a cache's miss.
func Lookup(readers ...client.Reader) request.Lookup {
	return func(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
		for _, reader := range readers {
			object := Metadata(kind)
			err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object, client.UnsafeDisableDeepCopy)
			if err == nil {
				return object, nil
			}
			if !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
				return nil, err
			}
		}
		return nil, nil
	}
}

// Annotated is an object with remora.dev annotations of its own.
type Annotated struct {
	Kind   string
	Object metav1.Object
}

// Counts reports whether an object's own annotations can reach a pod.
func (a Annotated) Counts() bool {
	return request.Own(a.Object.GetAnnotations()) != nil && a.Object.GetDeletionTimestamp() == nil && !request.IsCopy(a.Kind, a.Object)
}

// AnnotatedIn returns the annotated objects of a namespace, the namespace included.
func AnnotatedIn(ctx context.Context, reader client.Reader, namespace string) ([]Annotated, error) {
	var all []Annotated
	for _, kind := range request.SourceKinds() {
		objects, err := inNamespace(ctx, reader, kind, namespace)
		if err != nil {
			return nil, err
		}
		for i := range objects {
			if found := (Annotated{Kind: kind, Object: &objects[i]}); found.Counts() {
				all = append(all, found)
			}
		}
	}
	return all, nil
}

func inNamespace(ctx context.Context, reader client.Reader, kind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	if kind != request.KindNamespace {
		return List(ctx, reader, kind, namespace)
	}
	return Containing(ctx, reader, namespace)
}

// Containing returns the metadata of a namespace if it exists, or with an empty name, of all.
func Containing(ctx context.Context, reader client.Reader, namespace string) ([]metav1.PartialObjectMetadata, error) {
	if namespace == "" {
		return List(ctx, reader, request.KindNamespace, "")
	}
	object := Metadata(request.KindNamespace)
	if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return []metav1.PartialObjectMetadata{*object}, nil
}

// NamespaceOf is the namespace that an object of one of the request.SourceKinds is in, or is.
func NamespaceOf(object metav1.Object) string {
	if object.GetNamespace() == "" {
		return object.GetName()
	}
	return object.GetNamespace()
}

// ListRunningPods asks the API server for the trimmed metadata of users' pods that have not ended.
func ListRunningPods(ctx context.Context, live client.Reader, namespace string) ([]metav1.PartialObjectMetadata, error) {
	running := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)), fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))
	var pods []metav1.PartialObjectMetadata
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		err := live.List(ctx, page, client.InNamespace(namespace), client.MatchingFieldsSelector{Selector: running}, client.Limit(pageSize), client.Continue(next))
		if err != nil {
			return nil, err
		}
		for _, pod := range page.Items {
			if _, ours := pod.Labels[v1alpha1.LabelComponent]; !ours {
				pod.ObjectMeta = request.TrimPod(pod.ObjectMeta)
				pods = append(pods, pod)
			}
		}
		if next = page.Continue; next == "" {
			return pods, nil
		}
	}
}

// AgentsIn returns a function that lists a namespace's JavaAgents. They are the cache's own: do not change them.
func AgentsIn(reader client.Reader, namespace string) func(context.Context) ([]v1alpha1.JavaAgent, error) {
	return func(ctx context.Context) ([]v1alpha1.JavaAgent, error) {
		var list v1alpha1.JavaAgentList
		err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
		return list.Items, err
	}
}
