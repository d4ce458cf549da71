package patch

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/settings"
)

// IsOurs reports whether an init container is one that Inject adds.
func IsOurs(container *corev1.Container) bool {
	return strings.HasPrefix(container.Name, "remora-") && HasFiles(container)
}

// HasFiles reports whether a container has the volume that Inject adds.
func HasFiles(container *corev1.Container) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == settings.Dir })
}

// followResources keeps the added containers from holding the pod's requests up, after a later webhook has lowered the app's.
func (p *Patch) followResources(ranges []corev1.LimitRange) {
	var apps []corev1.ResourceRequirements
	for _, container := range slices.Concat(p.pod.Spec.Containers, p.pod.Spec.InitContainers) {
		if HasFiles(&container) && !IsOurs(&container) {
			apps = append(apps, resourcesBeside(container.Resources, ranges))
		}
	}
	for _, container := range p.pod.Spec.InitContainers {
		same := func(app corev1.ResourceRequirements) bool {
			return equality.Semantic.DeepEqual(app, container.Resources)
		}
		if IsOurs(&container) && len(apps) > 0 && !slices.ContainsFunc(apps, same) {
			p.add(p.path(container.Name, "resources"), apps[0])
		}
	}
}

// Undo takes out what is left of an injection in a pod that was copied without its init containers, whose JVM could not start.
// It returns the pod as the operations leave it. Agents' variables stay, since they do no harm.
func Undo(pod *corev1.Pod) (*corev1.Pod, []Operation) {
	lacksFile := anyContainer(pod, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Env, isFromOurFile) && !IsOurs(look.Container(pod, LookContainer(c.Name)))
	})
	// With image volumes a pod needs no init container, but for the one that writes its variables.
	if Injected(pod) && (!lacksFile || !HasImageVolumes(&pod.Spec)) {
		return pod, nil
	}
	broken := lacksFile || anyContainer(pod, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return strings.Contains(v.Value, settings.JavaOption(c.Name)) })
	})
	// A template may have Remora's annotations from a pod that it was made of.
	if _, stale := pod.Annotations[v1alpha1.AnnotationInputs]; !broken && !stale {
		return pod, nil
	}
	p := New(pod.DeepCopy())
	p.restoreProbes(pod.Annotations[v1alpha1.AnnotationProbes])
	for key := range pod.Annotations {
		if isInjectedAnnotation(key) {
			delete(p.pod.Annotations, key)
			p.remove("/metadata/annotations/" + pointerEscaper.Replace(key))
		}
	}
	if broken {
		for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			p.undoContainer(p.container(container.Name))
		}
		p.pod.Spec.Volumes = removeFrom(p, "/spec/volumes", p.pod.Spec.Volumes, func(v corev1.Volume) bool { return isInjectedVolume(v.Name) })
	}
	return p.pod, p.Operations
}

func (p *Patch) undoContainer(c *corev1.Container) {
	option := settings.JavaOption(c.Name)
	c.Env = removeFrom(p, p.path(c.Name, "env"), c.Env, func(v corev1.EnvVar) bool {
		isOption := v.Value == option || v.Value == reference(v.Name)+option
		isPodInfo := slices.ContainsFunc(podInfoEnv, func(info corev1.EnvVar) bool { return v.Name == settings.EnvPrefix+info.Name })
		isSetting := v.Name == settings.EnvAgents || isPodInfo
		return isOption || isSetting || isFromOurFile(v)
	})
	for i := range c.Env {
		if value := strings.Replace(c.Env[i].Value, " "+option, "", 1); value != c.Env[i].Value {
			c.Env[i].Value = value
			p.add(p.path(c.Name, "env/"+strconv.Itoa(i)+"/value"), value)
		}
	}
	c.VolumeMounts = removeFrom(p, p.path(c.Name, "volumeMounts"), c.VolumeMounts, func(m corev1.VolumeMount) bool { return isInjectedVolume(m.Name) })
}

func anyContainer(pod *corev1.Pod, match func(corev1.Container) bool) bool {
	return slices.ContainsFunc(pod.Spec.Containers, match) || slices.ContainsFunc(pod.Spec.InitContainers, match)
}

func isInjectedAnnotation(key string) bool {
	return slices.Contains([]string{v1alpha1.AnnotationInputs, v1alpha1.AnnotationImageKeys, v1alpha1.AnnotationProbes}, key) ||
		strings.HasPrefix(key, v1alpha1.StatusAnnotationPrefix) || strings.HasPrefix(key, v1alpha1.OffAnnotationPrefix)
}

func isInjectedVolume(name string) bool {
	return name == VolumeName || name == offVolume || name == homesVolume ||
		slices.ContainsFunc([]string{"remora-secrets-", "remora-files-", "remora-tmp-", agentVolumePrefix}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (p *Patch) remove(path string) {
	p.Operations = append(p.Operations, Operation{Op: "remove", Path: path})
}

// removeFrom goes backwards, so that each index still holds.
func removeFrom[T any](p *Patch, path string, list []T, unwanted func(T) bool) []T {
	for i, item := range slices.Backward(list) {
		if unwanted(item) {
			p.remove(path + "/" + strconv.Itoa(i))
		}
	}
	return slices.DeleteFunc(list, unwanted)
}
