package look

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/jvmopts"
)

// Image is what a namespace knows of the variables of one image, whichever workload it was inspected in. A Job's report is deleted with
// the Job, and a bare pod has none, so the next one of that image could learn from neither.
type Image struct {
	Known

	// Key names the image's entry. It is empty if the image's variables cannot be kept track of.
	Key string
}

// ImagesOwner stands for the workload of the report that holds an agent's Images. That report is deleted with the carrier.
func ImagesOwner(carrier *v1alpha1.AgentCarrier) request.Source {
	return request.Source{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindAgentCarrier, Name: carrier.Name, UID: carrier.UID}
}

// ImageKey is a digest of all that an inspection of a container's image sees, and its spec does not show. Versions must change
// with each source of envFrom.
func ImageKey(container *corev1.Container, versions []string) string {
	var sourced []corev1.EnvVar
	for _, variable := range optionVariables(container) {
		// An inspection also sees the JVM's own variables where the spec sets them. Admission reads those values itself.
		if variable.ValueFrom != nil || variable.Name == jvmopts.ToolOptions || variable.Name == jvmopts.JavaOptions {
			sourced = append(sourced, corev1.EnvVar{Name: variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	text, _ := json.Marshal([]any{container.Image, container.EnvFrom, sourced, versions}) //nolint:errchkjson // A pod's spec always encodes.
	return names.LongHash(string(text))[:inputsLength]
}

// ImageIn gathers the entries of a key from the reports of each ImagesOwner.
func ImageIn(reports []v1alpha1.JVMReportStatus, key string) Image {
	var entries []v1alpha1.ContainerReport
	for _, report := range reports {
		for _, entry := range report.Containers {
			if entry.Name == key {
				entries = append(entries, entry)
			}
		}
	}
	return Image{Known: newestOf(entries, ""), Key: key}
}

// ImageKeyIn returns the key that admission noted for one of a pod's containers, or "".
func ImageKeyIn(pod *corev1.Pod, container string) string {
	return digestIn(pod.Annotations[v1alpha1.AnnotationImageKeys], container)
}

// digestIn reads a list of CONTAINER=DIGEST entries.
func digestIn(list, container string) string {
	for entry := range strings.SplitSeq(list, ",") {
		if digest, found := strings.CutPrefix(entry, container+"="); found && len(digest) == inputsLength {
			return digest
		}
	}
	return ""
}
