package patch

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// CrashVolume names the volume that keeps a pod's crash files while its containers restart.
const CrashVolume = "remora-crashes"

// HasCrashFiles reports whether a container has that volume.
func HasCrashFiles(container *corev1.Container) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == CrashVolume })
}

// CrashFiles has the containers' JVMs write their crash log, and a heap dump when they run out of memory, to a volume of that size.
// It adds nothing to a pod that has the volume. With the problem CrashDumpOff the pod gets only the crash log, and with any other nothing.
//
// The options go in front of the app's own in JAVA_TOOL_OPTIONS, which a JVM reads first, so the app's own win wherever they are.
// That variable must be in the spec, since a new entry would hide one from the image or from envFrom.
func (p *Patch) CrashFiles(size int64, containers []string) *reason.Problem {
	noDump := p.whyNoDump(size, containers)
	if p.hasVolume(CrashVolume) && p.pod.Annotations[v1alpha1.AnnotationCrashFileNames] == "" {
		return reason.NameClash.With("the pod has a volume named %s", CrashVolume)
	} else if p.hasVolume(CrashVolume) {
		return noDump
	}
	var files []string
	var edits []optionsEdit
	for _, name := range containers {
		container := p.container(name)
		options := "-XX:ErrorFile=" + path.Join(settings.CrashDir, settings.CrashLog(name))
		files = append(files, settings.CrashLog(name))
		if noDump == nil && !choosesOwnDump(container) {
			options += " -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=" + path.Join(settings.CrashDir, settings.CrashDump(name))
			files = append(files, settings.CrashDump(name))
		}
		edit, problem := prependOptions(container, options)
		if problem = cmp.Or(problem, mountClash(container, settings.CrashDir)); problem != nil {
			return problem
		}
		edits = append(edits, edit)
	}

	source := &corev1.EmptyDirVolumeSource{SizeLimit: resource.NewQuantity(size, resource.BinarySI)}
	p.addVolumes([]corev1.Volume{{Name: CrashVolume, VolumeSource: corev1.VolumeSource{EmptyDir: source}}})
	for i, name := range containers {
		p.addMount(name, corev1.VolumeMount{Name: CrashVolume, MountPath: settings.CrashDir})
		p.add(p.path(name, "env/"+strconv.Itoa(edits[i].entry)+"/value"), edits[i].variable.Value)
	}
	p.Annotate(v1alpha1.AnnotationCrashFileNames, strings.Join(files, ","))
	return noDump
}

// choosesOwnDump reports whether a container's spec has a place for heap dumps, or turns them off.
func choosesOwnDump(container *corev1.Container) bool {
	return slices.ContainsFunc(look.Options(container), func(option string) bool {
		return option == "-XX:-HeapDumpOnOutOfMemoryError" || strings.HasPrefix(option, "-XX:HeapDumpPath=")
	})
}

func prependOptions(container *corev1.Container, options string) (optionsEdit, *reason.Problem) {
	entry := lastEntry(container, toolOptions)
	if entry < 0 || container.Env[entry].ValueFrom != nil {
		return optionsEdit{}, reason.CrashFilesOff.With("the spec of container %s has no plain value for %s", container.Name, toolOptions)
	}
	value := strings.TrimSpace(options + " " + container.Env[entry].Value)
	if !fitsJDK8(value) {
		return optionsEdit{}, reason.CrashFilesOff.With("in container %s, %s refers to another variable, or would pass JDK 8's limits of %d bytes and %d options",
			container.Name, toolOptions, jvmopts.JDK8Bytes-1, jvmopts.JDK8Options)
	}
	return optionsEdit{entry: entry, variable: corev1.EnvVar{Name: toolOptions, Value: value}}, nil
}

// whyNoDump finds a limit that heap dumps could pass, which would get the pod evicted. Nothing caps a dump, and one of small objects
// is up to twice as large as the heap.
func (p *Patch) whyNoDump(size int64, containers []string) *reason.Problem {
	const maxLimit = 1 << 50 // The sum cannot overflow.
	var need int64
	for _, name := range containers {
		limit := p.container(name).Resources.Limits.Memory().Value()
		if limit == 0 && p.pod.Spec.Resources != nil {
			limit = p.pod.Spec.Resources.Limits.Memory().Value()
		}
		if limit == 0 {
			return reason.CrashDumpOff.With("container %s has no memory limit, so its heap dump could have any size", name)
		}
		need += 2 * min(limit, maxLimit)
	}
	switch storage := look.StorageLimit(p.pod); {
	case size < need:
		return reason.CrashDumpOff.With("the volume has %s, and heap dumps could take %s", settings.Size(size), settings.Size(need))
	case storage > 0 && storage <= need:
		return reason.CrashDumpOff.With("the pod's ephemeral-storage limit is %s, and heap dumps could take %s", settings.Size(storage), settings.Size(need))
	}
	return nil
}
