package carrier

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed"}

// checkResult reads the check's pod.
func checkResult(pod *corev1.Pod, wanted v1alpha1.CheckedCarrier) (*v1alpha1.CheckedCarrier, *reason.Problem) {
	statuses := map[string]corev1.ContainerStatus{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if problem := stuck(pod, status); problem != nil {
			return nil, problem
		}
		statuses[status.Name] = status
	}
	ended := statuses[checkContainer].State.Terminated
	if ended == nil {
		return nil, pending(pod, wanted)
	}
	var jar settings.JAR
	if err := json.Unmarshal([]byte(ended.Message), &jar); err != nil {
		return nil, reason.CheckBlocked.With("pod %s left no result: %v", pod.Name, err)
	}
	if jar.Problem != nil {
		return nil, &reason.Problem{Code: jar.Problem.Code, Detail: "in image " + wanted.Image + ", " + jar.Problem.Detail}
	}
	checked := wanted
	checked.Pinned = pin(wanted.Pinned, statuses[checkContainer].ImageID)
	checked.HelperPinned = pin(cmp.Or(wanted.HelperPinned, wanted.HelperImage), statuses[patch.InstallContainer].ImageID)
	checked.SHA256, checked.Size, checked.NoAgentClass = jar.SHA256, jar.Size, jar.AgentClass == ""
	checked.ImagePullSecrets = pod.Spec.ImagePullSecrets
	return &checked, nil
}

func stuck(pod *corev1.Pod, status corev1.ContainerStatus) *reason.Problem {
	waiting, ended := status.State.Waiting, status.State.Terminated
	switch {
	case waiting != nil && slices.Contains(pullFailures, waiting.Reason):
		// The kubelet alternates between two wordings of one failure, and the condition should not.
		_, cause, _ := strings.Cut(waiting.Message, "ErrImagePull: ")
		return reason.ImagePullFailed.With("image %s cannot be pulled in namespace %s: %s", status.Image, pod.Namespace, cmp.Or(cause, waiting.Message))
	case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
		return reason.CheckBlocked.With("container %s of pod %s cannot start: %s", status.Name, pod.Name, waiting.Message)
	case ended != nil && ended.ExitCode != 0:
		return reason.CheckBlocked.With("container %s of pod %s ended with code %d: %s",
			status.Name, pod.Name, ended.ExitCode, cmp.Or(ended.Message, ended.Reason))
	}
	return nil
}

func pending(pod *corev1.Pod, wanted v1alpha1.CheckedCarrier) *reason.Problem {
	if pod.Status.Phase == corev1.PodFailed {
		return reason.CheckBlocked.With("pod %s failed: %s", pod.Name, cmp.Or(pod.Status.Message, pod.Status.Reason))
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return reason.CheckBlocked.With("pod %s cannot be scheduled: %s", pod.Name, condition.Message)
		}
	}
	return reason.Checking.With("pod %s is checking image %s", pod.Name, wanted.Image)
}

// pin adds the digest that the node pulled. An image that was loaded onto the node has none in its repository,
// and keeps its name; the JAR's own digest still guards it.
func pin(image, imageID string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil || images.Split(image).Digest != "" {
		return image
	}
	pulled, err := reference.ParseNormalizedNamed(strings.TrimPrefix(imageID, "docker-pullable://"))
	if digested, ok := pulled.(reference.Digested); err == nil && ok && pulled.Name() == named.Name() {
		return image + "@" + digested.Digest().String()
	}
	return image
}

// pinAnyway gives each image that pin left without a digest the one that the check's pod reports, from any repository.
func pinAnyway(checked v1alpha1.CheckedCarrier, pod *corev1.Pod) v1alpha1.CheckedCarrier {
	pinned := map[string]*string{checkContainer: &checked.Pinned, patch.InstallContainer: &checked.HelperPinned}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		digest := images.Split(status.ImageID).Digest
		if image := pinned[status.Name]; digest != "" && image != nil && images.Split(*image).Digest == "" {
			*image += "@" + digest
		}
	}
	return checked
}
