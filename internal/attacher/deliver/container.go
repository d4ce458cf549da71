package deliver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

const (
	// MaxEphemeral caps Remora's ephemeral containers in one pod. Each run of a container takes one,
	// and a first run takes two when the pod does not state the JVM's user.
	MaxEphemeral = 8

	ephemeralPrefix = "remora-attach-"
	// nonRoot is the user of Remora's image and of distroless images.
	nonRoot = 65532
)

type user struct{ uid, gid int64 }

// guessUser prefers what an earlier session or a shell found out to what the pod states.
func guessUser(pod *corev1.Pod, app *corev1.Container, containerID string, seen *user) user {
	for _, e := range slices.Backward(pod.Spec.EphemeralContainers) {
		if isOurs(e) && e.TargetContainerName == app.Name && (seen == nil || serves(e, containerID)) {
			return userOf(e)
		}
	}
	if seen != nil {
		return *seen
	}
	if reported := StatusOf(pod, app.Name).User; reported != nil && reported.Linux != nil {
		return user{uid: reported.Linux.UID, gid: reported.Linux.GID}
	}
	own, shared := ptr.Deref(app.SecurityContext, corev1.SecurityContext{}), ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	stated := user{uid: ptr.Deref(cmp.Or(own.RunAsUser, shared.RunAsUser), nonRoot)}
	// A runtime gives group 0 to a user that the image does not list.
	if stated.uid == nonRoot {
		stated.gid = nonRoot
	}
	stated.gid = ptr.Deref(cmp.Or(own.RunAsGroup, shared.RunAsGroup), stated.gid)
	return stated
}

func isOurs(e corev1.EphemeralContainer) bool { return strings.HasPrefix(e.Name, ephemeralPrefix) }

func serves(e corev1.EphemeralContainer, containerID string) bool {
	return isOurs(e) && slices.Contains(e.Command, containerID)
}

func userOf(e corev1.EphemeralContainer) user {
	context := ptr.Deref(e.SecurityContext, corev1.SecurityContext{})
	return user{uid: ptr.Deref(context.RunAsUser, nonRoot), gid: ptr.Deref(context.RunAsGroup, nonRoot)}
}

func hasEphemeral(pod *corev1.Pod, containerID string) bool {
	return slices.ContainsFunc(pod.Spec.EphemeralContainers, func(e corev1.EphemeralContainer) bool { return serves(e, containerID) })
}

func countEphemeral(pod *corev1.Pod) (count int) {
	for _, e := range pod.Spec.EphemeralContainers {
		if isOurs(e) {
			count++
		}
	}
	return count
}

// ephemeralName names the container to reuse, or else the one to add. Two attachers that add at once agree on it.
func ephemeralName(pod *corev1.Pod, containerID string, as user, unusable ...string) (name string, exists bool) {
	for attempt := 0; ; attempt++ {
		name = ephemeralPrefix + names.Hash(containerID, fmt.Sprint(as.uid, as.gid, attempt))
		exists = slices.ContainsFunc(pod.Spec.EphemeralContainers, func(e corev1.EphemeralContainer) bool { return e.Name == name })
		if !exists || (StatusOf(pod, name).State.Terminated == nil && !slices.Contains(unusable, name)) {
			return name, exists
		}
	}
}

// ephemeralContainer passes every Pod Security level that the app's own container passes.
func ephemeralContainer(app *corev1.Container, name, image, containerID string, as user) corev1.EphemeralContainer {
	own := ptr.Deref(app.SecurityContext, corev1.SecurityContext{})
	context := &corev1.SecurityContext{
		RunAsUser:                &as.uid,
		RunAsGroup:               &as.gid,
		RunAsNonRoot:             ptr.To(as.uid != 0),
		ReadOnlyRootFilesystem:   ptr.To(true),
		AllowPrivilegeEscalation: ptr.To(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SELinuxOptions:           own.SELinuxOptions,
		AppArmorProfile:          own.AppArmorProfile,
		SeccompProfile:           own.SeccompProfile,
	}
	if as.uid == 0 {
		// The kernel opens /proc/PID/root only to a process with all of the JVM's capabilities.
		context.Capabilities, context.Privileged, context.AllowPrivilegeEscalation = own.Capabilities, own.Privileged, own.AllowPrivilegeEscalation
	}
	return corev1.EphemeralContainer{
		TargetContainerName: app.Name,
		EphemeralContainerCommon: corev1.EphemeralContainerCommon{
			Name:            name,
			Image:           image,
			ImagePullPolicy: corev1.PullIfNotPresent,
			Command:         []string{settings.ImageHelperPath, wire.IdleCommand, containerID},
			SecurityContext: context,
		},
	}
}

// nothingWritable spares a pod an ephemeral container that could only find its /tmp read-only.
func nothingWritable(app *corev1.Container) bool {
	return app.SecurityContext != nil && ptr.Deref(app.SecurityContext.ReadOnlyRootFilesystem, false) &&
		!slices.ContainsFunc(app.VolumeMounts, func(m corev1.VolumeMount) bool { return !m.ReadOnly })
}
