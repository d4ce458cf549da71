package patch

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
)

const (
	// VolumeName names the volume that Remora's containers share with the app.
	VolumeName = "remora"
	// InstallContainer names the init container that marks a pod as injected.
	InstallContainer = "remora-install"
	// FallbackUID runs an added container when no one else names a user.
	FallbackUID = 65532

	tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount" //nolint:gosec // A path, not a credential.
)

// Sandbox is what an added container runs with.
type Sandbox struct {
	Resources       corev1.ResourceRequirements
	SecurityContext *corev1.SecurityContext
}

// Restricted passes the restricted Pod Security level. With a nil uid, the pod or the platform names the user.
func Restricted(uid *int64) *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsUser:                uid,
		RunAsNonRoot:             ptr.To(ptr.Deref(uid, FallbackUID) != 0),
		AllowPrivilegeEscalation: ptr.To(false),
		ReadOnlyRootFilesystem:   ptr.To(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// sandboxLike gives added containers the app's user, and resources to go with the app's.
func sandboxLike(pod *corev1.Pod, app *corev1.Container, ranges []corev1.LimitRange) Sandbox {
	own := ptr.Deref(app.SecurityContext, corev1.SecurityContext{})
	shared := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{})
	context := Restricted(ptr.To(ptr.Deref(own.RunAsUser, ptr.Deref(shared.RunAsUser, FallbackUID))))
	// Where the app has no seccomp profile, a policy may refuse one: OpenShift's anyuid does.
	context.RunAsGroup, context.SELinuxOptions, context.SeccompProfile = own.RunAsGroup, own.SELinuxOptions, own.SeccompProfile
	return Sandbox{Resources: resourcesBeside(app.Resources, ranges), SecurityContext: context}
}

// SharedVolume is the volume named VolumeName.
func SharedVolume() corev1.Volume {
	return corev1.Volume{Name: VolumeName, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

var sharedMount = corev1.VolumeMount{Name: VolumeName, MountPath: settings.Dir}

func (s Sandbox) container(name, image string, command ...string) corev1.Container {
	return corev1.Container{
		Name:            name,
		Image:           image,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         command,
		Resources:       s.Resources,
		SecurityContext: s.SecurityContext,
		// Kubernetes mounts the pod's token into every container that has nothing at that path.
		VolumeMounts: []corev1.VolumeMount{sharedMount, {Name: VolumeName, MountPath: tokenPath, ReadOnly: true}},
	}
}

// Install is the container that puts the helper and the launcher on the shared volume.
func (s Sandbox) Install(image string) corev1.Container {
	return s.container(InstallContainer, image, settings.ImageHelperPath, "install")
}

// InCarrier is a container that runs the helper, and nothing else, in a carrier image.
func (s Sandbox) InCarrier(name, image string, args ...string) corev1.Container {
	command := []string{settings.HelperPath}
	for _, arg := range args {
		command = append(command, strings.ReplaceAll(arg, "$", "$$"))
	}
	return s.container(name, image, command...)
}

// Copies are the containers that put a checked agent's files beside link, and point that at its JAR. The last is named name.
// It hashes nothing of an image that has a digest, unless the helper is an earlier release's.
func (s Sandbox) Copies(name string, checked *v1alpha1.CheckedCarrier, link string, currentHelper bool) (containers []corev1.Container) {
	words := func(all ...string) []string {
		return slices.DeleteFunc(all, func(word string) bool { return word == "" })
	}
	for i, file := range checked.Files {
		containers = append(containers, s.InCarrier(names.Label(name+"-"+strconv.Itoa(i+1)+".file"), checked.AsAdmitted(file.Pinned), words("add", Flag("as", file.Path), file.From, link, file.SHA256)...))
	}
	pinned := ""
	if currentHelper && images.HasDigest(checked.Pinned) {
		pinned = "--pinned"
	}
	return append(containers, s.InCarrier(name, checked.AsAdmitted(checked.Pinned), words("copy", Flag("dir", checked.Dir), Flag("tree", checked.Tree), pinned, checked.Path, link, checked.SHA256)...))
}

// Flag is an argument of the helper, or "" if it has no value.
func Flag(name, value string) string {
	if value == "" {
		return ""
	}
	return "--" + name + "=" + value
}

// podInfoEnv tells the helper what admission cannot know.
var podInfoEnv = []corev1.EnvVar{
	fromField(settings.EnvPodName, "metadata.name"),
	fromField(settings.EnvPodUID, "metadata.uid"),
	fromField(settings.EnvPodIP, "status.podIP"),
	fromField(settings.EnvNodeName, "spec.nodeName"),
	fromField(settings.EnvNodeIP, "status.hostIP"),
}

func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}
