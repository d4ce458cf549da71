package patch

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

func TestFilesComeByMountAndFromImages(t *testing.T) {
	pod := injected(t, askingPod(), func(c *v1alpha1.AgentCarrier) {
		c.Spec.Agent.Files = []v1alpha1.AgentFile{{Path: "a", ConfigMapRef: &v1alpha1.ConfigMapKeyRef{Name: "rules", Key: "a"}}}
		c.Spec.Revision.Text, c.Status.Checked.Dir = "t1", "/kit"
		c.Status.Checked.Files = []v1alpha1.CheckedFile{{Path: "ext/$(A).jar", Pinned: "audit@sha256:3", From: "/audit.jar", SHA256: "4"}}
	})
	install, add, copying := pod.Spec.InitContainers[1], pod.Spec.InitContainers[2], pod.Spec.InitContainers[3]
	assert.Equal(t, "audit@sha256:3", add.Image)
	assert.Equal(t, []string{"add", "--as=ext/$$(A).jar", "/audit.jar", settings.JARPath("probe"), "4"}, add.Command[1:])
	assert.Equal(t, []string{"copy", "--dir=/kit", "/agent.jar", settings.JARPath("probe"), "2"}, copying.Command[1:])
	text := pod.Spec.Volumes[1]
	assert.Equal(t, names.Files("probe", "t1"), text.ConfigMap.Name)
	assert.True(t, *text.ConfigMap.Optional)
	assert.Contains(t, install.VolumeMounts, corev1.VolumeMount{Name: text.Name, MountPath: settings.FilesDir("probe"), ReadOnly: true})
}

func TestOnlyAReadOnlyRootWithoutATmpGetsOne(t *testing.T) {
	for _, test := range []struct {
		preset, mount  string
		readOnly, want bool
	}{
		{preset: "pyroscope", mount: "/data", readOnly: true, want: true},
		{preset: "pyroscope", mount: "/tmp/", readOnly: true},
		{preset: "pyroscope", mount: "/data"},
		{preset: "custom", mount: "/data", readOnly: true},
	} {
		pod := askingPod()
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{ReadOnlyRootFilesystem: &test.readOnly}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "own", MountPath: test.mount}}
		pod = injected(t, pod, func(c *v1alpha1.AgentCarrier) { c.Spec.Preset = test.preset })
		assert.Equal(t, test.want, slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/tmp" }), "%+v", test)
		assert.Equal(t, test.want, strings.Contains(pod.Annotations[localVolumesAnnotation], "remora-tmp-app"), "the autoscaler may still drain its node")
	}
}

func TestDatadogsInjectedTracerIsLeftAlone(t *testing.T) {
	for _, sign := range []corev1.EnvVar{{Name: "DD_INJECTION_ENABLED", Value: "tracer"}, {Name: "LD_PRELOAD", Value: "/opt/datadog-packages/launcher.preload.so"}} {
		pod := askingPod()
		pod.Spec.Containers[0].Env = []corev1.EnvVar{sign}
		p, problem := inject(t, pod)
		require.True(t, reason.OtherInjector.Is(problem))
		assert.Empty(t, p.Operations)
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "DD_INJECT_FORCE", Value: "true"})
		assert.True(t, Injected(injected(t, pod)))
	}
}
