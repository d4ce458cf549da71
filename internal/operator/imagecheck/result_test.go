package imagecheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
)

var digest = "@sha256:" + strings.Repeat("a", 64)

func TestPin(t *testing.T) {
	for _, test := range []struct{ image, imageID, want string }{
		{"example.com/a:1", "example.com/a" + digest, "example.com/a:1" + digest},
		{"a", "docker-pullable://docker.io/library/a" + digest, "a" + digest},
		{"example.com/a" + digest, "example.com/a@sha256:" + strings.Repeat("b", 64), "example.com/a" + digest},
		{"example.com/a:1", "docker.io/library/import-2026" + digest, "example.com/a:1"},
		{"example.com/a:1", digest[1:], "example.com/a:1"},
		{"example.com/a:1", "", "example.com/a:1"},
	} {
		assert.Equal(t, test.want, pin(test.image, test.imageID), test.imageID)
	}
}

func TestCheckResult(t *testing.T) {
	wanted := v1alpha1.CheckedCarrier{Image: "example.com/a:1", Pinned: "example.com/a:1", Path: "/a.jar"}
	pod := func(state corev1.ContainerState) *corev1.Pod {
		return &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: checkContainer, ImageID: "example.com/a" + digest, State: state}}}}
	}
	waiting := func(reason, message string) *corev1.Pod {
		return pod(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	}
	ended := func(code int32, message string) *corev1.Pod {
		return pod(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}})
	}
	for _, test := range []struct {
		pod          *corev1.Pod
		code, detail string
	}{
		{&corev1.Pod{}, "Checking", "example.com/a:1"},
		{waiting("PodInitializing", ""), "Checking", ""},
		{waiting("ImagePullBackOff", `Back-off pulling image "a": ErrImagePull: not found`), "ImagePullFailed", "namespace : not found"},
		{waiting("CreateContainerConfigError", "no such user"), "CheckBlocked", "no such user"},
		{ended(255, "exec format error"), "CheckBlocked", "exec format error"},
		{ended(0, ""), "CheckBlocked", "left no result"},
		{ended(0, `{"problem":{"code":"JARMissing","detail":"/a.jar is missing"}}`), "JARMissing", "in image example.com/a:1, /a.jar is missing"},
		{&corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"}}, "CheckBlocked", "Evicted"},
	} {
		checked, problem := checkResult(test.pod, wanted)
		assert.Nil(t, checked)
		require.NotNil(t, problem)
		assert.Equal(t, test.code, problem.Code)
		assert.Contains(t, problem.Detail, test.detail)
	}

	checked, problem := checkResult(ended(0, `{"sha256":"ab","size":3,"premainClass":"A"}`), wanted)
	require.Nil(t, problem)
	assert.Equal(t, &v1alpha1.CheckedCarrier{Image: wanted.Image, Pinned: wanted.Image + digest, Path: "/a.jar", SHA256: "ab", Size: 3, PremainClass: "A", NoAgentClass: true}, checked)
}
