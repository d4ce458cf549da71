package patch

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// clash finds what would make the API server refuse the patched pod, or would hide the app's files.
func (p *Patch) clash(agents []plan.Agent, added additions, targets []target) *reason.Problem {
	var volumes, containers []string
	for _, volume := range added.volumes {
		volumes = append(volumes, volume.Name)
	}
	for _, container := range added.containers {
		containers = append(containers, container.Name)
	}
	dirs := []string{settings.Dir, settings.OffDir}
	for _, agent := range agents {
		volumes = append(volumes, secretsVolume(agent))
		dirs = append(dirs, settings.SecretsDir(agent.Carrier.Name), settings.ImageDir(agent.Carrier.Name))
	}
	if i := slices.IndexFunc(volumes, p.hasVolume); i >= 0 {
		return reason.NameClash.With("the pod has a volume named %s", volumes[i])
	}
	for _, list := range [][]corev1.Container{p.pod.Spec.InitContainers, p.pod.Spec.Containers} {
		for i := range list {
			if slices.Contains(containers, list[i].Name) {
				return reason.NameClash.With("the pod has a container named %s", list[i].Name)
			}
		}
	}
	for _, t := range targets {
		for _, dir := range dirs {
			if problem := mountClash(t.Container, dir); problem != nil {
				return problem
			}
		}
	}
	return nil
}

func (p *Patch) hasVolume(name string) bool {
	return slices.ContainsFunc(p.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func mountClash(container *corev1.Container, dir string) *reason.Problem {
	var paths []string
	for _, mount := range container.VolumeMounts {
		paths = append(paths, mount.MountPath)
	}
	for _, device := range container.VolumeDevices {
		paths = append(paths, device.DevicePath)
	}
	for _, used := range paths {
		if strings.HasPrefix(path.Clean("/"+used)+"/", dir+"/") {
			return reason.NameClash.With("container %s has a mount at %s", container.Name, used)
		}
	}
	return nil
}

// otherInjector finds Datadog's single-step injection, which sets these variables in the spec or preloads a library that does.
func otherInjector(container *corev1.Container) *reason.Problem {
	value := func(name string) string {
		if i := lastEntry(container, name); i >= 0 {
			return container.Env[i].Value
		}
		return ""
	}
	forced := slices.Contains([]string{"true", "1"}, strings.ToLower(value("DD_INJECT_FORCE")))
	if forced || (value("DD_INJECTION_ENABLED") == "" && !strings.Contains(value("LD_PRELOAD"), "datadog")) {
		return nil
	}
	return reason.OtherInjector.With("container %s has Datadog's injected tracer, which a second -javaagent would turn off", container.Name)
}

// storage keeps the shared volume from getting the pod evicted: it counts toward the pod's ephemeral-storage limit.
func (p *Patch) storage(agents []plan.Agent) *reason.Problem {
	var need int64
	for _, agent := range agents {
		checked := agent.Carrier.Status.Checked
		need += max(checked.Size, checked.TreeSize)
		for _, file := range checked.Files {
			need += file.Size
		}
	}
	return settings.StorageProblem(need, look.StorageLimit(p.pod))
}

// Fits says why the patched pod's annotations would be too large, or returns nil.
func (p *Patch) Fits() *reason.Problem {
	// reserve is for what the attacher and the network's plugin add later.
	const reserve = 4 << 10
	size := 0
	for key, value := range p.pod.Annotations {
		size += len(key) + len(value)
	}
	if p.annotationBytes == 0 || size+p.annotationBytes+reserve <= validation.TotalAnnotationSizeLimitB {
		return nil
	}
	return reason.AnnotationsFull.With("the pod's annotations take %d of the %d KiB that Kubernetes allows", size>>10, validation.TotalAnnotationSizeLimitB>>10)
}
