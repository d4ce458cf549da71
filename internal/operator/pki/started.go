package pki

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/preset"
)

// refine infers what a pod has from when its containers started. A restarted container may have found files
// that were as stale as the settle time, and a program may take as long to read them.
func (c consumer) refine(pod *corev1.Pod, now time.Time, settle time.Duration) consumer {
	users, withKey := usersOf(pod, c.secret)
	first, last := now, time.Time{}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if !slices.Contains(users, status.Name) {
			continue
		}
		started := now
		if status.State.Running != nil {
			started = status.State.Running.StartedAt.Time
		}
		first = earliest(first, started)
		if started.After(last) {
			last = started
		}
	}
	if last.IsZero() || c.live {
		last = now
	}
	from := pod.CreationTimestamp.Add(-skew)
	if stale := first.Add(-settle); stale.After(from) {
		from = stale
	}
	c = c.infer(from, last.Add(settle))
	if c.server && !withKey {
		c.Issuers, c.NotAfter, c.unknown = nil, time.Time{}, false
	}
	return c
}

// usersOf names the lasting containers that mount a Secret, or all of them if none is seen to.
// withKey is false only if the mounts leave the private key out.
func usersOf(pod *corev1.Pod, secret string) (users []string, withKey bool) {
	var volumes, all []string
	for _, volume := range pod.Spec.Volumes {
		if source := volume.Secret; source != nil && source.SecretName == secret {
			volumes = append(volumes, volume.Name)
			withKey = withKey || len(source.Items) == 0 ||
				slices.ContainsFunc(source.Items, func(item corev1.KeyToPath) bool { return item.Key == preset.KeyFile })
		}
	}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, container := range slices.Concat(sidecars, pod.Spec.Containers) {
		all = append(all, container.Name)
		if slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return slices.Contains(volumes, m.Name) }) {
			users = append(users, container.Name)
		}
	}
	if len(users) == 0 {
		return all, true
	}
	return users, withKey
}
