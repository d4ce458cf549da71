package imagecheck

import (
	"cmp"
	"encoding/json"
	"maps"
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
	read := func(container, image string) (found settings.JAR, problem *reason.Problem) {
		ended := statuses[container].State.Terminated
		if ended == nil {
			return found, pending(pod, wanted)
		}
		if err := json.Unmarshal([]byte(ended.Message), &found); err != nil {
			return found, reason.CheckBlocked.With("pod %s left no result: %v", pod.Name, err)
		}
		if found.Problem != nil {
			return found, &reason.Problem{Code: found.Problem.Code, Detail: "in image " + image + ", " + found.Problem.Detail}
		}
		return found, nil
	}
	jar, problem := read(checkContainer, wanted.Image)
	if problem != nil {
		return nil, problem
	}
	checked := wanted.DeepCopy()
	checked.Pinned = pin(wanted.Pinned, statuses[checkContainer].ImageID)
	checked.HelperPinned = pin(cmp.Or(wanted.HelperPinned, wanted.HelperImage), statuses[patch.InstallContainer].ImageID)
	checked.SHA256, checked.Size, checked.NoAgentClass = jar.SHA256, jar.Size, jar.AgentClass == ""
	checked.Root, checked.JAR, checked.Tree, checked.TreeSize, checked.PremainClass = jar.Root, jar.Name, jar.Tree, jar.TreeSize, jar.PremainClass
	checked.VariableFile = fileCheckResult(jar.FromFile, pod.Spec.NodeName)
	checked.ImagePullSecrets = nil
	if !slices.Equal(pod.Spec.ImagePullSecrets, noPullSecrets) {
		checked.ImagePullSecrets = pod.Spec.ImagePullSecrets
	}
	total := jar.TreeSize
	for i := range checked.Files {
		file := &checked.Files[i]
		found, problem := read(fileContainer(i), file.Image)
		if problem != nil {
			return nil, problem
		}
		file.Pinned, file.SHA256, file.Size = pin(file.Pinned, statuses[fileContainer(i)].ImageID), found.SHA256, found.Size
		if total += found.Size; total > settings.MaxTreeBytes {
			return nil, reason.AgentTreeInvalid.With("with %s the agent's files are over the limit of %d MiB", file.Path, settings.MaxTreeBytes>>20)
		}
	}
	return checked, nil
}

// CannotPull reports whether a pod waits in vain for one of the checked images.
func CannotPull(pod *corev1.Pod, checked *v1alpha1.CheckedCarrier) bool {
	ours := slices.AppendSeq([]string{checked.HelperPinned}, maps.Values(checked.Pins()))
	ours = slices.AppendSeq(ours, maps.Values(checked.Rewritten))
	return cannotPullVolume(pod, checked) != "" || slices.ContainsFunc(pod.Status.InitContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Waiting != nil && slices.Contains(pullFailures, status.State.Waiting.Reason) &&
			slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
				return c.Name == status.Name && slices.Contains(ours, c.Image)
			})
	})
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
	if err != nil || images.HasDigest(image) {
		return image
	}
	pulled, err := reference.ParseNormalizedNamed(strings.TrimPrefix(imageID, "docker-pullable://"))
	if digested, ok := pulled.(reference.Digested); err == nil && ok && pulled.Name() == named.Name() {
		return image + "@" + digested.Digest().String()
	}
	return image
}

// pinAnyway gives each image that pin left without a digest the one that the check's pod reports, from any repository.
func pinAnyway(checked v1alpha1.CheckedCarrier, pod *corev1.Pod) (_ v1alpha1.CheckedCarrier, changed bool) {
	checked.Files = slices.Clone(checked.Files)
	pinned := map[string]*string{checkContainer: &checked.Pinned, patch.InstallContainer: &checked.HelperPinned}
	for i := range checked.Files {
		pinned[fileContainer(i)] = &checked.Files[i].Pinned
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		digest := images.Split(status.ImageID).Digest
		if image := pinned[status.Name]; digest != "" && image != nil && !images.HasDigest(*image) {
			*image, changed = *image+"@"+digest, true
		}
	}
	return checked, changed
}
