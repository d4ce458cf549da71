package attacher

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
)

// The caches keep only what packages plan and deliver, and the guard, read.
// Stripping a stripped object changes nothing.

func stripWorkload(workload *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: request.Trim(workload.ObjectMeta)}
}

func stripSecret(secret *corev1.Secret) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: request.Trim(secret.ObjectMeta), Data: secret.Data}
}

func stripCarrier(carrier *v1alpha1.AgentCarrier) *v1alpha1.AgentCarrier {
	status := carrier.Status
	status.ReleaseStatus, status.Pods = v1alpha1.ReleaseStatus{}, v1alpha1.PodCounts{}
	return &v1alpha1.AgentCarrier{ObjectMeta: request.Trim(carrier.ObjectMeta), Spec: carrier.Spec, Status: status, Damage: carrier.Damage}
}

func stripReport(report *v1alpha1.JVMReport) *v1alpha1.JVMReport {
	return &v1alpha1.JVMReport{ObjectMeta: request.Trim(report.ObjectMeta), Spec: report.Spec, Status: report.Status}
}

func stripPod(pod *corev1.Pod) *corev1.Pod {
	spec, status := &pod.Spec, &pod.Status
	slim := &corev1.Pod{
		ObjectMeta: request.TrimPod(pod.ObjectMeta),
		Spec: corev1.PodSpec{
			Containers: stripContainers(spec.Containers), InitContainers: stripContainers(spec.InitContainers), EphemeralContainers: spec.EphemeralContainers,
			RestartPolicy: spec.RestartPolicy, SecurityContext: spec.SecurityContext, HostNetwork: spec.HostNetwork,
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, OS: spec.OS,
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, Reason: status.Reason, PodIP: status.PodIP, HostIP: status.HostIP, StartTime: status.StartTime,
			ContainerStatuses: stripStatuses(status.ContainerStatuses), InitContainerStatuses: stripStatuses(status.InitContainerStatuses),
			EphemeralContainerStatuses: stripStatuses(status.EphemeralContainerStatuses),
		},
	}
	metav1.SetMetaDataAnnotation(&slim.ObjectMeta, v1alpha1.AnnotationInputs, look.AllInputs(pod))
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		slim.Spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	for _, volume := range spec.Volumes {
		if volume.EmptyDir != nil || volume.PersistentVolumeClaim != nil || patch.IsSwitch(volume) {
			slim.Spec.Volumes = append(slim.Spec.Volumes, volume)
		} else if volume.Ephemeral != nil {
			// The claim's template is of no interest.
			volume.Ephemeral = &corev1.EphemeralVolumeSource{}
			slim.Spec.Volumes = append(slim.Spec.Volumes, volume)
		}
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.DisruptionTarget {
			slim.Status.Conditions = append(slim.Status.Conditions, condition)
		}
	}
	slim.ManagedFields = nil
	return slim
}

var (
	javaCommand  = []string{"java"}
	javaVariable = []corev1.EnvVar{{Name: "JAVA_HOME"}}
	someProbe    = &corev1.Probe{}
)

func stripContainers(containers []corev1.Container) []corev1.Container {
	slim := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		slim[i] = corev1.Container{
			Name: c.Name, Image: c.Image, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
			SecurityContext: c.SecurityContext, VolumeMounts: c.VolumeMounts,
		}
		switch {
		case patch.IsOurs(c):
		case look.RunsJava(c):
			slim[i].Command = javaCommand
		case look.MentionsJava(c):
			slim[i].Env = javaVariable
		}
		for _, word := range slices.Concat(c.Command, c.Args) {
			if isJARPath(word) {
				slim[i].Args = append(slim[i].Args, word)
			}
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if limit, limited := c.Resources.Limits[name]; limited && !patch.IsOurs(c) {
				if slim[i].Resources.Limits == nil {
					slim[i].Resources.Limits = corev1.ResourceList{}
				}
				slim[i].Resources.Limits[name] = limit
			}
		}
		if c.ReadinessProbe != nil || c.StartupProbe != nil {
			slim[i].ReadinessProbe = someProbe
		}
	}
	return slim
}

func stripStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	slim := slices.Clone(statuses)
	for i := range slim {
		s := &slim[i]
		s.Image, s.Resources, s.AllocatedResources, s.VolumeMounts = "", nil, nil, nil
	}
	return slim
}
