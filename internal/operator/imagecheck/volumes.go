package imagecheck

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// stuckAfter gives a registry's hiccup time to pass.
const stuckAfter = time.Minute

// Mount tries a checked revision's images as volumes, the way an app's pod would have them. It runs in Remora's image, where a link
// that leaves the agent's finds nothing. It returns reason.Checking until it has an outcome.
func (r *Run) Mount(ctx context.Context, checked v1alpha1.CheckedCarrier) (*v1alpha1.ImageVolumeCheck, error) {
	failure, err := r.mount(ctx, checked)
	if err != nil {
		return nil, err
	}
	return &v1alpha1.ImageVolumeCheck{Failure: fmt.Sprintf("%.700s", failure), Time: metav1.NewTime(clock.Now())}, nil
}

func (r *Run) mount(ctx context.Context, checked v1alpha1.CheckedCarrier) (failure string, err error) {
	for _, image := range []string{checked.Pinned, checked.HelperPinned} {
		if !images.HasDigest(image) {
			return "image " + image + " has no digest in a registry, so nothing would vouch for its files", nil
		}
	}
	values, err := r.PodValues(ctx, r.carrier, 1)
	if err != nil {
		return "", err
	}
	jar, dir := patch.MountedJAR(r.carrier.Name, &checked)
	if checked.Dir == "" && checked.Root != agentjar.BuiltDir {
		dir = ""
	}
	container := patch.Sandbox{Resources: values.Resources, SecurityContext: values.SecurityContext}.InCarrier(checkContainer, checked.HelperPinned, "check", "--dir="+dir, jar)
	volumes, mounts := patch.ImageVolumes(checked.HelperPinned, patch.AgentImage{Name: r.carrier.Name, Image: checked.Pinned})
	// The time makes another pod for each try, and none for a recheck of the images.
	if container.VolumeMounts, checked.Time, checked.Revision.Name = mounts, (metav1.Time{}), ""; checked.ImageVolumes != nil {
		checked.Time = checked.ImageVolumes.Time
	}
	pod, err := r.podOf(values, checked, corev1.PodSpec{Volumes: volumes, Containers: []corev1.Container{container}})
	if err != nil {
		return "", err
	}
	r.running = append(r.running, pod.Name)
	switch err := r.ensure(ctx, pod); {
	case reason.CheckBlocked.Is(err):
		return "a pod with image volumes is refused: " + reason.Of(err).Detail, nil
	case err != nil:
		return "", err
	case !patch.HasImageVolumes(&pod.Spec):
		return "the API server drops image volumes, since its feature gate ImageVolume is off", nil
	}
	return r.mountResult(ctx, pod, &checked)
}

func (r *Run) mountResult(ctx context.Context, pod *corev1.Pod, checked *v1alpha1.CheckedCarrier) (failure string, err error) {
	for _, status := range pod.Status.ContainerStatuses {
		if problem := stuck(pod, status); problem != nil {
			return problem.Detail, nil
		}
		var found settings.JAR
		switch ended := status.State.Terminated; {
		case ended == nil:
		case json.Unmarshal([]byte(ended.Message), &found) != nil:
			return "pod " + pod.Name + " left no result", nil
		case found.Problem != nil:
			return "as a volume, the image does not give the agent, as with an absolute link: " + found.Problem.Detail, nil
		case found.Tree != checked.Tree:
			return "as a volume, the image gives other files, as with an absolute link", nil
		default:
			return "", nil
		}
	}
	if failure, _, err = r.Stuck(ctx, pod, checked); failure != "" || err != nil {
		return failure, err
	}
	problem := pending(pod, *checked)
	if !reason.Checking.Is(problem) {
		return problem.Detail, nil
	}
	return "", problem
}

// Stuck says why a pod cannot start on its image volumes. It is empty for any other wait. Lasting is false if a pull has failed.
func (c Checker) Stuck(ctx context.Context, pod *corev1.Pod, checked *v1alpha1.CheckedCarrier) (cause string, lasting bool, err error) {
	if !patch.HasImageVolumes(&pod.Spec) || pod.Status.StartTime == nil || clock.Since(pod.Status.StartTime.Time) < stuckAfter {
		return "", false, nil
	}
	on := "pod " + pod.Name + " is stuck on node " + pod.Spec.NodeName + ": "
	if message := cannotPullVolume(pod, checked); message != "" {
		return on + message, false, nil
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason == "CreateContainerError" && slices.ContainsFunc(runtimeSigns, func(sign string) bool {
			return strings.Contains(strings.ToLower(waiting.Message), sign)
		}) {
			return on + waiting.Message, true, nil
		}
	}
	// A kubelet with no support tells only in an Event.
	var events corev1.EventList
	err = c.Live.List(ctx, &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "FailedMount"}, client.Limit(10))
	for _, event := range events.Items {
		if strings.Contains(event.Message, `"remora`) && strings.Contains(event.Message, "no volume plugin matched") {
			return on + "its kubelet has no plugin for image volumes", true, nil
		}
	}
	return "", false, err
}

// runtimeSigns are in the errors of a runtime that cannot mount an image. containerd before 2.1 takes the mount for one with no path.
var runtimeSigns = []string{`failed to mkdir ""`, "image volume", "image mount", settings.Dir}

func cannotPullVolume(pod *corev1.Pod, checked *v1alpha1.CheckedCarrier) (message string) {
	if !patch.HasImageVolumes(&pod.Spec) {
		return ""
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(pullFailures, waiting.Reason) &&
			slices.ContainsFunc([]string{checked.Pinned, checked.HelperPinned}, func(image string) bool {
				digest := images.Split(image).Digest
				return digest != "" && strings.Contains(waiting.Message, digest)
			}) {
			return waiting.Message
		}
	}
	return ""
}
