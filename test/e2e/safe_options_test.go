//go:build e2e

package e2e

import (
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/cluster"
	"remora.dev/remora/test/rig"
)

const ownOption = "-Dshop.region=north"

// ownOptions is a namespace with the JMX exporter, whose apps' images set _JAVA_OPTIONS.
type ownOptions struct {
	*rig.Rig

	t  *testing.T
	ns string
}

func newOwnOptions(t *testing.T, r *rig.Rig) ownOptions {
	return ownOptions{Rig: r, t: t, ns: teamNamespace(r, "safe-options", func(ns string) *v1alpha1.JavaAgent { return realAgent(r, ns, "jmx-exporter") })}
}

func (s ownOptions) app(name, release string) *appsv1.Deployment {
	config := v1.Config{User: rig.AppUser, Env: []string{"PATH=/opt/java/bin:/bin", "_JAVA_OPTIONS=" + ownOption, "RELEASE=" + release}, Cmd: rig.AppCommand()}
	return teamApp(s.ns, name, s.Image("shop-own-"+release, config, s.RealJRELayer(), s.AppLayer()), "512Mi")
}

// requireBoth waits for the one pod of a workload, which must have its own option and a working agent.
func (s ownOptions) requireBoth(name string, way wire.Way) {
	s.t.Helper()
	pod := s.WaitPods(s.ns, "app="+name, 1)[0]
	require.Contains(s.t, s.Ask(pod, "/args"), ownOption, name)
	require.Equal(s.t, way, waitWitness(s.t, s.Rig, pod, "the check", verified).Way, name)
	metrics, err := s.Get("http://" + pod.Status.PodIP + ":9404/metrics")
	require.NoError(s.t, err)
	require.Contains(s.t, metrics, "jvm_threads_current")
	requireUnharmed(s.t, s.Rig, pod)
}

func (s ownOptions) evictions() int {
	return len(slices.DeleteFunc(s.Events(s.ns), func(event corev1.Event) bool { return event.Reason != reason.InjectedPodEvicted.Code }))
}

func TestSafeStartKeepsTheAppsOptionsWithEnvFiles(t *testing.T) {
	s := newOwnOptions(t, env.Shared(t))
	s.Create(s.app("shop", "1"), jobOf(s.app("migrate", "2")))
	s.requireBoth("shop", wire.Startup)
	s.requireBoth("migrate", wire.Startup)

	t.Log("An app that has both variables keeps both, and gets the agent live")
	both := s.app("both", "1")
	s.Kubectl("patch", "-n", s.ns, "configmap/settings", `--patch={"data":{"JAVA_TOOL_OPTIONS":"-Dshop.size=large"}}`)
	s.Create(both)
	s.requireBoth("both", wire.Exec)
	assert.Equal(t, "large", s.Ask(s.Ready(both)[0], "/property/shop.size"))
	s.WaitEvent(s.ns, "both", reason.OptionsUnsafe.Code)
	assert.Zero(t, s.evictions())
}

func TestSafeStartKeepsTheAppsOptionsWithoutEnvFiles(t *testing.T) {
	for name, gate := range map[string]cluster.Gate{"off": {}, "on in the API server alone": {APIServer: true}} {
		t.Run(name, func(t *testing.T) {
			own, err := cluster.StartWithEnvFiles(t.Context(), t.Logf, gate)
			require.NoError(t, err)
			ownEnv, err := rig.On(own)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, ownEnv.Close()) })
			s := newOwnOptions(t, ownEnv.Shared(t))

			t.Log("A Job's first pod starts without Remora's variable, and the next Job of that image starts with the agent")
			s.Create(jobOf(s.app("migrate", "1")))
			s.requireBoth("migrate", wire.Exec)
			s.WaitEvent(s.ns, "migrate", reason.ImageNotInspected.Code)
			s.Create(jobOf(s.app("again", "1")))
			s.requireBoth("again", wire.Startup)
			s.Kubectl("delete", "jobs", "--all", "-n", s.ns)

			t.Log("A Deployment's first pod is replaced, and that of its next release is not")
			s.Create(s.app("shop", "2"))
			s.WaitEvent(s.ns, "shop", reason.InjectedPodEvicted.Code)
			s.requireBoth("shop", wire.Startup)
			next := appOf(s.app("shop", "3")).Image
			s.Kubectl("set", "image", "-n", s.ns, "deployment/shop", "app="+next)
			s.Kubectl("rollout", "status", "-n", s.ns, "deployment/shop", "--timeout=10m")
			s.requireBoth("shop", wire.Startup)
			assert.Equal(t, 1, s.evictions())
		})
	}
}
