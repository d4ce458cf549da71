//go:build e2e

package e2e

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/certmanager"
	"remora.dev/remora/test/rig"
)

func byVolume(agent *v1alpha1.JavaAgent) *v1alpha1.JavaAgent {
	agent.Spec.Carrier.Delivery = v1alpha1.DeliveryImageVolume
	return agent
}

func TestImageVolumeStartsWithNoInitContainer(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := r.Namespace("volume-start")
	r.Kubectl("label", "namespace", ns, "pod-security.kubernetes.io/enforce=restricted")
	jar := witnessJAR(t)
	// This carrier's /agent.jar is an absolute link.
	first, second := byVolume(witnessAgent(ns, witness, r.CarrierOf(jar, filepath.Dir(jar)))), byVolume(r.BytemanAgent(ns))
	first.Spec.Agent.Properties = map[string]string{"facts": "${pod.name} ${pod.ip} $(HOME) 100% ${work.dir}"}
	r.Create(first, second)
	r.WaitCondition(first, v1alpha1.ConditionImageVolumes)
	r.WaitCondition(second, v1alpha1.ConditionImageVolumes)
	shop := rig.Deployment(ns, "shop", r.DistrolessAppImage(), 1)
	shop.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: witness + "," + second.Name}
	shop.Spec.Template.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem = new(true)
	createInjected(r, shop)
	looked := r.Ready(shop)[0]
	require.Len(t, looked.Spec.InitContainers, 1, "the image is looked at once")
	r.WaitStatus(looked, witness, podstatus.Loaded)

	pod := r.Grow(shop)
	assert.Empty(t, pod.Spec.InitContainers)
	assert.Equal(t, "premain", r.Ask(pod, "/property/"+witness))
	assert.Equal(t, pod.Name+" "+pod.Status.PodIP+" $(HOME) 100% /remora/containers/app/work/witness", r.Ask(pod, "/property/facts"))
	r.WaitByteman(pod)
	for _, agent := range []string{witness, second.Name} {
		assert.Equal(t, wire.Startup, r.WaitStatus(pod, agent, podstatus.Loaded).Way)
	}
	assert.Empty(t, reread(t, r, pod).Spec.EphemeralContainers, "the helper runs from its volume")
}

func TestImageVolumeFallsBackOnInitContainers(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := r.Namespace("volume-fallback")
	jar := witnessJAR(t)
	start := func(name, agent string, labels map[string]string) corev1.Pod {
		pod := livePod(ns, name, r.AppImage())
		pod.Annotations, pod.Labels = map[string]string{v1alpha1.AnnotationInjectAgent: agent}, labels
		pod.Labels["app"] = name
		r.Create(pod)
		return readyPod(r, pod)
	}
	requireCopied := func(pod corev1.Pod, agent string) {
		require.False(t, patch.HasImageVolumes(&pod.Spec))
		require.Equal(t, "premain", r.Ask(pod, "/property/"+agent))
	}

	linked := byVolume(witnessAgent(ns, "linked", r.Image("linked", v1.Config{}, r.Layer(
		oci.File{Path: "/agent/agent.jar", Source: jar}, oci.File{Path: "/agent/real.txt", Data: []byte("text")}, oci.File{Path: "/agent/link.txt", Link: "/agent/real.txt"}))))
	linked.Spec.Agent.Path, linked.Spec.Agent.Dir = "/agent/agent.jar", "/agent"
	plain, files := byVolume(witnessAgent(ns, "plain", r.Carrier(jar))), byVolume(witnessAgent(ns, "files", r.Carrier(jar)))
	files.Spec.Agent.Files = []v1alpha1.AgentFile{{Path: "rules.yaml", Content: "a: b"}}
	r.Create(linked, plain, files)
	r.Apply("", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-image-volumes}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {volumes: restricted}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "!object.spec.volumes.exists(v, has(v.image))"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-image-volumes}
spec: {policyName: no-image-volumes, validationActions: [Deny]}`)
	t.Cleanup(func() {
		r.Kubectl("delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", "no-image-volumes")
	})

	t.Log("An absolute link in the agent's directory")
	assert.Contains(t, r.WaitEvent(ns, "linked", reason.ImageVolumesUnusable.Code).Message, "absolute link")
	requireCopied(start("a", "linked", map[string]string{}), "linked")

	t.Log("A policy that refuses the app's pod, and not the check's")
	r.WaitCondition(plain, v1alpha1.ConditionImageVolumes)
	requireCopied(start("b", "plain", map[string]string{"volumes": "restricted"}), "plain")

	t.Log("Files to lay over the agent's")
	r.WaitCondition(files, v1alpha1.ConditionReady)
	requireCopied(start("c", "files", map[string]string{}), "files")
}

func TestImageVolumeWithTLSAndWithoutRemora(t *testing.T) {
	r := env.Exclusive(t)
	r.Install("--set=delivery=ImageVolume")
	certmanager.Start(t, r.Config)
	s := newTLSScene(t, r, "tls-reload", 3*time.Second)
	s.agent.Spec.Agent.Args = "peer"
	r.Create(s.agent)
	s.waitIssued()
	r.WaitCondition(s.agent, v1alpha1.ConditionImageVolumes)
	shop := rig.Deployment(s.shop, "shop", r.AppImage(), 1)
	shop.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.AnnotationInjectTLSCert: "true"}
	r.Create(s.server(patch.ServerDir + "peer"))
	createInjected(r, shop)
	pod := r.Ready(shop)[0]
	require.True(t, patch.HasImageVolumes(&pod.Spec))
	s.waitCalls(pod)

	r.StopOperator()
	r.Kubectl("delete", "deployment", "--namespace", rig.OperatorNamespace, "--selector", rig.AttacherPods)
	_, _ = r.TryKubectl("exec", "--namespace", s.shop, pod.Name, "--container=app", "--", "kill", "1") // The exec may end with the container.
	r.Eventually("a restart", func() error {
		if err := r.Client.Get(t.Context(), client.ObjectKeyFromObject(&pod), &pod); err != nil || pod.Status.ContainerStatuses[0].RestartCount > 0 {
			return err
		}
		return errors.New("there has been none")
	})
	s.waitCalls(pod)
}
