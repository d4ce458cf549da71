package rollout

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"remora.dev/remora/internal/agent/request"
)

// Controller is what the kinds of request.Workloads have in common.
type Controller struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         struct {
		Replicas *int32                 `json:"replicas"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
	Status struct {
		// ObservedGeneration is a string in an Argo Rollout.
		ObservedGeneration     intstr.IntOrString `json:"observedGeneration"`
		UpdatedReplicas        int32              `json:"updatedReplicas"`
		UpdateRevision         string             `json:"updateRevision"`
		DesiredNumberScheduled int32              `json:"desiredNumberScheduled"`
		UpdatedNumberScheduled int32              `json:"updatedNumberScheduled"`
	} `json:"status"`
}

// Count compares the pods that one controller of a workload has, and is not deleting, with what it wants.
func (w *Workload) Count(c *Controller, pods []*corev1.Pod, consent request.Consent) {
	want, updated := int(ptr.Deref(c.Spec.Replicas, 1)), int(c.Status.UpdatedReplicas)
	count := func(current func(*corev1.Pod) bool) int {
		return len(slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !current(pod) }))
	}
	switch c.Kind {
	case request.KindDaemonSet:
		want, updated = int(c.Status.DesiredNumberScheduled), int(c.Status.UpdatedNumberScheduled)
	case request.KindStatefulSet:
		// Under OnDelete an eviction would upgrade the app, and the status's currentRevision can be stale.
		updated = count(func(pod *corev1.Pod) bool {
			return pod.Labels[appsv1.ControllerRevisionHashLabelKey] == c.Status.UpdateRevision
		})
	case request.KindReplicaSet, request.KindReplicationController:
		updated = count(func(pod *corev1.Pod) bool { return hasImages(pod, c.Spec.Template.Spec.Containers) })
	}
	name, obstacle := c.Kind+" "+c.Name, ""
	switch {
	case c.DeletionTimestamp != nil:
		obstacle = name + " is being deleted"
	case c.Status.ObservedGeneration.String() != strconv.FormatInt(c.Generation, 10):
		obstacle = name + " has a change that its controller has not seen"
	case len(pods) != want:
		obstacle = fmt.Sprintf("%s has %d pods, and wants %d", name, len(pods), want)
	case updated != want:
		obstacle = fmt.Sprintf("%s has %d of %d pods on its current template", name, updated, want)
	}
	if w.Counted, w.Obstacle = true, cmp.Or(w.Obstacle, obstacle); want == 1 && consent != request.ConsentAllow {
		w.Exempt = cmp.Or(w.Exempt, "a single replica"+needsConsent)
	}
}

// hasImages leaves out the registry, which a webhook may have changed.
func hasImages(pod *corev1.Pod, template []corev1.Container) bool {
	return !slices.ContainsFunc(template, func(wanted corev1.Container) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return c.Name == wanted.Name && path.Base(c.Image) == path.Base(wanted.Image)
		})
	})
}
