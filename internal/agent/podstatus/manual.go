package podstatus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/wire"
)

// Manual is what `remora attach` did to one run of a container. It leaves out the agent's settings and errors, which may be secret.
type Manual struct {
	JAR         string    `json:"jar"`
	SHA256      string    `json:"sha256"`
	Container   string    `json:"container"`
	ContainerID string    `json:"containerID"`
	Way         wire.Way  `json:"way"`
	State       State     `json:"state"`
	Verified    bool      `json:"verified,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	User        string    `json:"user,omitempty"`
	Time        time.Time `json:"time"`
}

// Annotation returns the key and the value under which a pod keeps it. A later attach of the same JAR replaces it.
func (m Manual) Annotation() (key, value string) {
	text, _ := json.Marshal(m) // It has nothing that could fail.
	return v1alpha1.AttachedAnnotationPrefix + names.Hash(m.Container, m.SHA256), string(text)
}

// Message says who did what.
func (m Manual) Message() string {
	text := fmt.Sprintf("%s ran remora attach with %s on container %s at %s", cmp.Or(m.User, "Someone"), m.JAR, m.Container, m.Time.UTC().Format(time.RFC3339))
	if m.State == Failed {
		return text + ", and the agent failed with " + m.Reason
	}
	return text
}

// Manuals lists, oldest first, those of a pod whose containers have not restarted since.
func Manuals(pod *corev1.Pod) (all []Manual) {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	for key, value := range pod.Annotations {
		var m Manual
		if strings.HasPrefix(key, v1alpha1.AttachedAnnotationPrefix) && json.Unmarshal([]byte(value), &m) == nil &&
			slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
				return s.State.Running != nil && ShortID(s.ContainerID) == m.ContainerID
			}) {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b Manual) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.JAR, b.JAR)) })
	return all
}
