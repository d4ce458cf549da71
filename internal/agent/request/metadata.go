package request

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of others that Remora reads.
const (
	// AnnotationDefaultContainer names the container that kubectl picks.
	AnnotationDefaultContainer = "kubectl.kubernetes.io/default-container"
	// AnnotationAssignedUIDs marks a namespace in which OpenShift picks the UIDs.
	AnnotationAssignedUIDs = "openshift.io/sa.scc.uid-range"
	// resourcePrefix begins those that the opentelemetry preset takes as resource attributes.
	resourcePrefix = "resource.opentelemetry.io/"
)

// IsRemoraKey reports whether a label or an annotation is under remora.dev or one of its subdomains.
func IsRemoraKey(key string) bool {
	return strings.HasPrefix(key, "remora.dev/") || strings.Contains(key, ".remora.dev/")
}

// Trim returns the part of an object's metadata that Remora reads, for a cache to keep. Trimming twice changes nothing.
func Trim(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Annotations = only(meta.Annotations, func(key string) bool {
		return IsRemoraKey(key) || key == AnnotationDefaultContainer || key == AnnotationAssignedUIDs || strings.HasPrefix(key, resourcePrefix)
	})
	// Namespaces, the only objects here outside a namespace, keep their labels for selectors.
	if meta.Namespace != "" {
		meta.Labels = only(meta.Labels, IsRemoraKey)
	}
	changed := LastChanged(&meta)
	meta.Finalizers, meta.ManagedFields = nil, nil
	if meta.Annotations != nil {
		meta.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: changed}}}
	}
	return meta
}

// TrimPod is Trim for a pod, which keeps its labels for rules.
func TrimPod(meta metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := Trim(meta)
	trimmed.Labels = meta.Labels
	return trimmed
}

// LastChanged is when an annotated object's spec or metadata was last written.
func LastChanged(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

func only(all map[string]string, keep func(key string) bool) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if keep(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
