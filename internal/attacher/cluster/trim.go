package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
)

// The caches keep only what the attacher reads. Trimming only ever drops fields, and trimming twice changes nothing.

// trimming is the trim of a store that keeps the type that it is sent.
func trimming[T object](trim func(T) T) func(runtime.Object) T {
	return func(item runtime.Object) T { return trim(item.(T)) }
}

func trimMetadata(object *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: request.Trim(object.ObjectMeta)}
}

func trimAgent(agent *v1alpha1.JavaAgent) *v1alpha1.JavaAgent {
	return &v1alpha1.JavaAgent{
		ObjectMeta: request.Trim(agent.ObjectMeta),
		Spec:       v1alpha1.JavaAgentSpec{Paused: agent.Spec.Paused},
		Status:     v1alpha1.JavaAgentStatus{PauseRequested: agent.Status.PauseRequested},
	}
}

func trimCarrier(carrier *v1alpha1.AgentCarrier) *v1alpha1.AgentCarrier {
	trimmed := &v1alpha1.AgentCarrier{ObjectMeta: request.Trim(carrier.ObjectMeta), Spec: carrier.Spec, Status: carrier.Status, Damage: carrier.Damage}
	trimmed.Status.ReleaseStatus = v1alpha1.ReleaseStatus{}
	trimmed.Status.Pods = v1alpha1.PodCounts{}
	trimmed.Status.Namespace = nil
	return trimmed
}

func trimReport(report *v1alpha1.JVMReport) *v1alpha1.JVMReport {
	return &v1alpha1.JVMReport{ObjectMeta: request.Trim(report.ObjectMeta), Spec: report.Spec, Status: report.Status}
}

// TrimPod keeps what a session and the guard read. A plan reads the pod's metadata, and the look.Facts of the whole pod.
func TrimPod(pod *corev1.Pod) *corev1.Pod {
	spec, status := &pod.Spec, &pod.Status
	trimmed := &corev1.Pod{
		ObjectMeta: request.TrimPod(pod.ObjectMeta),
		Spec: corev1.PodSpec{
			Containers: trimContainers(spec.Containers), InitContainers: trimContainers(spec.InitContainers), EphemeralContainers: spec.EphemeralContainers,
			RestartPolicy: spec.RestartPolicy, SecurityContext: spec.SecurityContext, HostNetwork: spec.HostNetwork,
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector,
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, Reason: status.Reason, PodIP: status.PodIP, HostIP: status.HostIP, StartTime: status.StartTime,
			ContainerStatuses: trimStatuses(status.ContainerStatuses), InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
			EphemeralContainerStatuses: trimStatuses(status.EphemeralContainerStatuses),
		},
	}
	trimmed.ManagedFields = nil
	for _, volume := range spec.Volumes {
		if volume.EmptyDir != nil || volume.PersistentVolumeClaim != nil || patch.IsSwitch(volume) {
			trimmed.Spec.Volumes = append(trimmed.Spec.Volumes, volume)
		} else if volume.Ephemeral != nil {
			// The claim's template is of no interest.
			volume.Ephemeral = &corev1.EphemeralVolumeSource{}
			trimmed.Spec.Volumes = append(trimmed.Spec.Volumes, volume)
		}
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.DisruptionTarget {
			trimmed.Status.Conditions = append(trimmed.Status.Conditions, condition)
		}
	}
	return trimmed
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	trimmed := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		trimmed[i] = corev1.Container{Name: c.Name, Image: c.Image, RestartPolicy: c.RestartPolicy, VolumeMounts: c.VolumeMounts}
		trimmed[i].Resources.Limits = c.Resources.Limits
		if patch.IsOurs(c) {
			// The command tells which agent the container serves.
			trimmed[i].Command = c.Command
		} else {
			trimmed[i].SecurityContext = c.SecurityContext
			trimmed[i].ReadinessProbe = c.ReadinessProbe
			trimmed[i].StartupProbe = c.StartupProbe
		}
	}
	return trimmed
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	trimmed := slices.Clone(statuses)
	for i := range trimmed {
		s := &trimmed[i]
		s.Image, s.Resources, s.AllocatedResources, s.VolumeMounts = "", nil, nil, nil
	}
	return trimmed
}
