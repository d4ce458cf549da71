package preset

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/reason"
)

// versionPlaceholder, in agent.image, stands for the server's version.
const versionPlaceholder = "${server.version}"

// ImageFor picks a JavaAgent's carrier image. The containers are those of server.workloadRef, if it is set.
// The server's version is empty when the image does not depend on it. Errors are reason.Problems.
func ImageFor(spec *v1alpha1.JavaAgentSpec, containers []corev1.Container) (image, serverVersion string, err error) {
	p, err := find(spec.Preset)
	if err != nil {
		return "", "", err
	}
	image = cmp.Or(spec.Agent.Image, p.Agent.Image)
	ref := spec.Server.WorkloadRef
	templated := strings.Contains(image, versionPlaceholder)
	switch {
	case image == "":
		return "", "", noImage(spec.Preset)
	case templated && ref == nil:
		return "", "", reason.ServerVersionUnreadable.With("agent.image uses %s, but server.workloadRef is not set", versionPlaceholder)
	case !templated && (ref == nil || spec.Agent.Image != "" || len(p.Server.AgentVersions) == 0):
		return image, "", nil
	}

	serverVersion, err = p.Server.version(ref, containers)
	if err != nil {
		return "", "", err
	}
	if templated {
		return strings.ReplaceAll(image, versionPlaceholder, serverVersion), serverVersion, nil
	}
	tag, known := p.Server.agentVersion(serverVersion)
	if !known {
		return "", serverVersion, reason.ServerVersionUnknown.With("server %s has version %s, and preset %s knows %s",
			ref.Name, serverVersion, spec.Preset, strings.Join(slices.Sorted(maps.Keys(p.Server.AgentVersions)), ", "))
	}
	return images.Split(image).Repository + ":" + tag, serverVersion, nil
}

// versionTag matches 4.1, v4.1.0 and a vendor's 4.1.0-12.
var versionTag = regexp.MustCompile(`^v?(\d{1,6}\.\d{1,6}(?:\.\d{1,6})?)(?:[-_.].*)?$`)

func (s *server) version(ref *v1alpha1.WorkloadRef, containers []corev1.Container) (string, error) {
	i := slices.IndexFunc(containers, func(c corev1.Container) bool {
		if ref.Container != "" {
			return c.Name == ref.Container
		}
		return len(containers) == 1 || slices.Contains(s.Images, path.Base(images.Split(c.Image).Repository))
	})
	switch {
	case i < 0 && ref.Container != "":
		return "", reason.ServerVersionUnreadable.With("server %s has no container %q", ref.Name, ref.Container)
	case i < 0:
		return "", reason.ServerVersionUnreadable.With("none of the %d containers of %s is known as the server", len(containers), ref.Name)
	}
	match := versionTag.FindStringSubmatch(images.Split(containers[i].Image).Tag)
	if match == nil {
		return "", reason.ServerVersionUnreadable.With("image %s of server %s has no version in its tag", containers[i].Image, ref.Name)
	}
	return match[1], nil
}

// agentVersion takes the nearest earlier patch release for one that is not listed: API paths change only
// with the minor version. A version with no patch number is a moving tag, and gets the newest.
func (s *server) agentVersion(version string) (tag string, known bool) {
	series, patch := splitVersion(version)
	best := -1
	for listed, agent := range s.AgentVersions {
		if listedSeries, n := splitVersion(listed); listedSeries == series && n > best && (n <= patch || patch < 0) {
			best, tag = n, agent
		}
	}
	return tag, best >= 0
}

func splitVersion(version string) (series string, patch int) {
	if parts := strings.Split(version, "."); len(parts) == 3 {
		if patch, err := strconv.Atoi(parts[2]); err == nil {
			return parts[0] + "." + parts[1], patch
		}
	}
	return version, -1
}
