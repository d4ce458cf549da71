package admission

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/protocol/settings"
)

func probe(delay, period, threshold int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/live", Port: intstr.FromInt32(8080)}},
		InitialDelaySeconds: delay, PeriodSeconds: period, FailureThreshold: threshold, TimeoutSeconds: 2,
	}
}

type probes struct{ startup, liveness, readiness *corev1.Probe }

func (p probes) set(s *scene) {
	s.app().StartupProbe, s.app().LivenessProbe, s.app().ReadinessProbe = p.startup, p.liveness, p.readiness
}

func probesOf(pod *corev1.Pod) probes {
	app := look.Container(pod, "app")
	return probes{app.StartupProbe, app.LivenessProbe, app.ReadinessProbe}
}

// agentsOf returns what the launcher in the container "app" is given.
func agentsOf(t *testing.T, pod *corev1.Pod) []settings.Agent {
	t.Helper()
	env := look.Container(pod, patch.InstallContainer).Env
	var all settings.Pod
	require.NoError(t, json.Unmarshal([]byte(env[len(env)-1].Value), &all))
	return all.Containers["app"]
}

func TestProbesAllowForASlowerStart(t *testing.T) {
	var (
		factor        = func(n int32) change { return func(s *scene) { s.carrier.Spec.Agent.StartFactor = n } }
		ofStatefulSet = func(s *scene) { s.pod.OwnerReferences = request.TemplateOwner(request.KindStatefulSet) }
		asSidecar     = func(s *scene) {
			s.app().RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			s.pod.Spec.InitContainers, s.pod.Spec.Containers = s.pod.Spec.Containers, []corev1.Container{{Name: "main"}}
			s.asks[v1alpha1.AnnotationContainers] = "app"
		}
		byCommand = func(delay int32) *corev1.Probe {
			return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"check"}}}, InitialDelaySeconds: delay}
		}
		byPort = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{}}}
		// live allows 50 s.
		live, ready = probe(20, 10, 3), probe(5, 5, 3)
	)
	for name, test := range map[string]struct {
		changes      []change
		given, want  probes
		launcherWait int
	}{
		"no probe that kills":         {given: probes{readiness: ready}, want: probes{readiness: ready}},
		"four times a startup probe":  {given: probes{startup: probe(10, 10, 9), liveness: live}, want: probes{startup: probe(10, 10, 39), liveness: live}, launcherWait: 60},
		"at least a minute more":      {given: probes{startup: probe(0, 7, 1)}, want: probes{startup: probe(0, 7, 10)}, launcherWait: 33},
		"Kubernetes' defaults":        {given: probes{startup: probe(0, 0, 0)}, want: probes{startup: probe(0, 0, 12)}, launcherWait: 60},
		"no overflow":                 {given: probes{startup: probe(0, 1, math.MaxInt32)}, want: probes{startup: probe(0, 1, math.MaxInt32)}, launcherWait: 60},
		"liveness alone":              {given: probes{liveness: live}, want: probes{startup: probe(0, 1, 200), liveness: live}, launcherWait: 60},
		"ready no later":              {given: probes{liveness: live, readiness: ready}, want: probes{probe(5, 1, 195), live, ready}, launcherWait: 60},
		"a Job":                       {changes: []change{ofJob}, given: probes{liveness: live}, want: probes{startup: probe(0, 1, 200), liveness: live}, launcherWait: 60},
		"a bare pod":                  {changes: []change{bare}, given: probes{liveness: live}, want: probes{startup: probe(0, 1, 200), liveness: live}, launcherWait: 60},
		"replicas that wait":          {changes: []change{ofStatefulSet}, given: probes{liveness: live}, want: probes{liveness: probe(170, 10, 3)}, launcherWait: 60},
		"containers that wait":        {changes: []change{asSidecar}, given: probes{liveness: live}, want: probes{liveness: probe(170, 10, 3)}, launcherWait: 60},
		"a check that runs a command": {given: probes{liveness: byCommand(20)}, want: probes{liveness: byCommand(170)}, launcherWait: 60},
		"ready by an open port":       {given: probes{liveness: live, readiness: byPort}, want: probes{liveness: probe(170, 10, 3), readiness: byPort}, launcherWait: 60},
		"another factor":              {changes: []change{factor(10)}, given: probes{liveness: live}, want: probes{startup: probe(0, 1, 500), liveness: live}, launcherWait: 60},
		"a factor of 1":               {changes: []change{factor(1)}, given: probes{liveness: live}, want: probes{liveness: live}, launcherWait: 25},
		"another operator's pod":      {changes: []change{ofStrimzi}, given: probes{liveness: live}, want: probes{liveness: live}, launcherWait: 25},
		"only mounted":                {changes: []change{asks(v1alpha1.AnnotationAttachMode, "mount")}, given: probes{liveness: live}, want: probes{liveness: live}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(append([]change{withFiles, test.given.set}, test.changes...)...)
			pod, _ := s.admit(t)
			assert.Equal(t, test.want, probesOf(pod))
			assert.Equal(t, test.launcherWait, agentsOf(t, pod)[0].StartWaitSeconds)

			s.pod = pod.DeepCopy()
			again, _ := s.admit(t)
			assert.Equal(t, test.want, probesOf(again), "after a second admission")
			s.pod.Spec.InitContainers = slices.DeleteFunc(s.pod.Spec.InitContainers, func(c corev1.Container) bool { return patch.IsOurs(&c) })
			again, _ = s.admit(t)
			assert.Equal(t, test.want, probesOf(again), "in a copy without Remora's init containers")
			s.asks = nil
			again, _ = s.admit(t)
			assert.Equal(t, test.given, probesOf(again), "in such a copy that asks for no agent")
		})
	}
}
