package deliver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

func TestTheEphemeralContainerIsRestrictedWhereTheAppIs(t *testing.T) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	profile := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	for _, test := range []struct{ pod, app *corev1.SeccompProfile }{{pod: profile}, {app: profile}} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{SeccompProfile: test.pod}}}
		app := &corev1.Container{Name: "app", SecurityContext: &corev1.SecurityContext{SeccompProfile: test.app}}
		pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, ephemeralContainer(app, "e", "remora", "run1", user{1000, 0}))
		verdict := policy.AggregateCheckResults(evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec))
		assert.True(t, verdict.Allowed, verdict.ForbiddenDetail())
	}
	plain := ephemeralContainer(&corev1.Container{Name: "app"}, "e", "remora", "run1", user{1000, 0})
	assert.Nil(t, plain.SecurityContext.SeccompProfile, "OpenShift's anyuid refuses a profile")
}

func TestGuessUser(t *testing.T) {
	app := corev1.Container{Name: "app"}
	stating := func(uid int64) corev1.Container {
		return corev1.Container{Name: "app", SecurityContext: &corev1.SecurityContext{RunAsUser: &uid}}
	}
	shared := corev1.Pod{Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1)), RunAsGroup: new(int64(2))}}}
	reported := corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Name: "app", User: &corev1.ContainerUser{Linux: &corev1.LinuxContainerUser{UID: 3, GID: 4}}},
	}}}
	var learned corev1.Pod
	for _, as := range []user{{nonRoot, nonRoot}, {5, 6}} {
		learned.Spec.EphemeralContainers = append(learned.Spec.EphemeralContainers, ephemeralContainer(&app, ephemeralPrefix+"x", "remora", "run1", as))
	}

	assert.Equal(t, user{nonRoot, nonRoot}, guessUser(&corev1.Pod{}, &app, "run1", nil), "nothing is known")
	assert.Equal(t, user{7, 0}, guessUser(&corev1.Pod{}, new(stating(7)), "run1", nil), "an arbitrary UID")
	assert.Equal(t, user{7, 2}, guessUser(&shared, new(stating(7)), "run1", nil), "the container's over the pod's")
	assert.Equal(t, user{3, 4}, guessUser(&reported, new(stating(7)), "run1", nil), "the kubelet's word")
	assert.Equal(t, user{8, 9}, guessUser(&shared, &app, "run1", &user{8, 9}), "a shell's word")
	assert.Equal(t, user{5, 6}, guessUser(&learned, &app, "run2", nil), "what an earlier run taught")
}

func TestAnEphemeralContainerIsReusedWhileItLives(t *testing.T) {
	pod, as := &corev1.Pod{}, user{1000, 1000}
	name, exists := ephemeralName(pod, "run1", as)
	require.False(t, exists)
	pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, ephemeralContainer(&corev1.Container{}, name, "remora", "run1", as))

	again, exists := ephemeralName(pod, "run1", as)
	assert.True(t, exists)
	assert.Equal(t, name, again)
	_, exists = ephemeralName(pod, "run2", as)
	assert.False(t, exists, "a restarted container has other processes")

	pod.Status.EphemeralContainerStatuses = []corev1.ContainerStatus{{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
	next, exists := ephemeralName(pod, "run1", as)
	assert.False(t, exists)
	assert.NotEqual(t, name, next)
	assert.Equal(t, 1, countEphemeral(pod))
}
