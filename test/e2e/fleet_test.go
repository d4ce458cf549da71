//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

// fleet is one namespace with a JavaAgent that has a rule for the label runtime=java.
type fleet struct {
	*rig.Rig
	t     *testing.T
	ns    string
	agent *v1alpha1.JavaAgent
}

// newFleet describes the witness as a start-only agent that sets the property "release" to 1.
func newFleet(t *testing.T, r *rig.Rig, name string, steps ...intstr.IntOrString) *fleet {
	f := &fleet{Rig: r, t: t, ns: r.Namespace(name)}
	f.agent = witnessAgent(f.ns, witness, r.Carrier(witnessJAR(t)))
	f.agent.Spec.Agent.Live, f.agent.Spec.Agent.Properties = new(false), map[string]string{"release": "1"}
	f.agent.Spec.Rules = []v1alpha1.Rule{{Name: "java", Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"runtime": "java"}}}}
	f.agent.Spec.Rollout = &v1alpha1.Rollout{Steps: steps, Soak: &metav1.Duration{Duration: 10 * time.Second}, Restart: v1alpha1.RestartEvict}
	return f
}

func (f *fleet) deployment(name, image string, replicas int32) *appsv1.Deployment {
	d := rig.Deployment(f.ns, name, image, replicas)
	d.Spec.Template.Labels = map[string]string{"app": name, "runtime": "java"}
	return d
}

// singles creates the agent, and then workloads of one pod that may be restarted. It returns them in the rollout's order.
func (f *fleet) singles(names ...string) (all []*appsv1.Deployment) {
	f.Create(f.agent)
	f.WaitCondition(f.agent, v1alpha1.ConditionReady)
	for _, name := range names {
		d := f.deployment(name, f.AppImage(), 1)
		d.Annotations = map[string]string{v1alpha1.AnnotationRestart: "allow"}
		createInjected(f.Rig, d)
		all = append(all, d)
	}
	place := func(d *appsv1.Deployment) string {
		return plan.Place(f.ns, request.SourceOf(request.KindDeployment, d))
	}
	slices.SortFunc(all, func(a, b *appsv1.Deployment) int { return strings.Compare(place(a), place(b)) })
	f.waitStatus("the first revision", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && int(s.Pods.Loaded) == len(all) })
	return all
}

func (f *fleet) patch(spec string) {
	f.Kubectl("patch", "--namespace", f.ns, "javaagent/"+witness, "--type=merge", `--patch={"spec":`+spec+`}`)
}

func (f *fleet) remora(args ...string) string {
	f.t.Helper()
	return f.Run(f.Remora(), append(args, "--namespace", f.ns)...)
}

// waitStatus waits for a status of the JavaAgent's present spec.
func (f *fleet) waitStatus(what string, done func(v1alpha1.JavaAgentStatus) bool) v1alpha1.JavaAgentStatus {
	f.t.Helper()
	var agent v1alpha1.JavaAgent
	f.Eventually(what, func() error {
		agent = v1alpha1.JavaAgent{}
		require.NoError(f.t, f.Client.Get(f.t.Context(), client.ObjectKeyFromObject(f.agent), &agent))
		if s := agent.Status; s.ObservedGeneration != agent.Generation || s.Rollout == nil {
			return fmt.Errorf("the status is %+v", s)
		} else if !done(s) {
			return fmt.Errorf("the pods are %+v, and the rollout is at %s: %s", s.Pods, s.Rollout.Progress, s.Rollout.Message)
		}
		return nil
	})
	return agent.Status
}

func complete(s v1alpha1.JavaAgentStatus) bool {
	return s.Rollout.Phase == v1alpha1.RolloutComplete && len(s.Rollout.Workloads) == 0
}

// releases asks each workload's JVMs which release they have.
func (f *fleet) releases(all ...*appsv1.Deployment) (releases []string) {
	for _, d := range all {
		for _, pod := range f.Ready(d) {
			releases = append(releases, f.Ask(pod, "/property/release"))
		}
	}
	return releases
}

func (f *fleet) evictions(workload string) int {
	return len(slices.DeleteFunc(f.Events(f.ns), func(e corev1.Event) bool {
		return e.Reason != reason.PodRestarted.Code || e.InvolvedObject.Name != workload
	}))
}

func (f *fleet) assertUnedited(all ...*appsv1.Deployment) {
	for _, d := range all {
		var now appsv1.Deployment
		require.NoError(f.t, f.Client.Get(f.t.Context(), client.ObjectKeyFromObject(d), &now))
		assert.Equal(f.t, d.Generation, now.Generation, d.Name)
		assert.Equal(f.t, d.Spec, now.Spec, d.Name)
	}
}

// steadyRequests calls a URL until stop, which returns how often it did, and the failures.
func steadyRequests(t *testing.T, r *rig.Rig, url string) (stop func() (int, []error)) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	var calls int
	var failures []error
	running.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			if _, err := r.Get(url); err != nil {
				failures = append(failures, err)
			}
			calls++
		}
	})
	return func() (int, []error) { cancel(); running.Wait(); return calls, failures }
}

func TestFleetARuleGivesOpenTelemetryAndTakesItBack(t *testing.T) {
	r := env.Shared(t)
	f := newFleet(t, r, "fleet-rule")
	f.agent.Spec.Preset, f.agent.Spec.Agent = "opentelemetry", quietOpenTelemetry(r, f.ns).Spec.Agent
	f.agent.Spec.Server.URL = "http://127.0.0.1:4318"
	shop, tool := f.deployment("shop", r.RealAppImage(true), 2), f.deployment("tool", r.ShellImage(), 2)
	// There is no surge, so the app has to serve until the Service has let go of it.
	shop.Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 10}}}
	shop.Spec.Template.Spec.TerminationGracePeriodSeconds, tool.Spec.Template.Spec.Containers[0].StartupProbe = new(int64(12)), nil
	name := metav1.ObjectMeta{Namespace: f.ns, Name: "shop"}
	r.Create(shop, tool,
		&corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{Selector: shop.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: rig.AppPort}}}},
		&policyv1.PodDisruptionBudget{ObjectMeta: name, Spec: policyv1.PodDisruptionBudgetSpec{Selector: shop.Spec.Selector, MinAvailable: new(intstr.FromInt32(1))}})
	tools, url := r.Ready(tool), fmt.Sprintf("http://shop.%s.svc:%d/", f.ns, rig.AppPort)
	r.Ready(shop)
	r.Eventually("the Service", func() error { _, err := r.Get(url); return err })
	stop := steadyRequests(t, r, url)

	r.Create(f.agent)
	f.waitStatus("the agent in both pods", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && s.Pods == v1alpha1.PodCounts{Loaded: 2} })
	for _, pod := range r.Ready(shop) {
		assert.Nil(t, request.Own(pod.Annotations))
		assert.Contains(t, r.Kubectl("logs", "--namespace", f.ns, pod.Name, "--container=app"), "opentelemetry-javaagent - version")
	}
	assert.Contains(t, f.remora("explain", "deployment/shop"), "Rule java of agent witness matches, and gives the agent.")

	t.Log("Without the rule, no JVM keeps the agent")
	f.patch(`{"rules":null}`)
	f.waitStatus("the agent to be gone", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && s.Pods == v1alpha1.PodCounts{} })
	for _, pod := range r.Ready(shop) {
		assert.NotContains(t, r.Ask(pod, "/args"), "-javaagent")
	}

	calls, failures := stop()
	assert.Greater(t, calls, 100)
	assert.Empty(t, failures)
	assert.Equal(t, 4, f.evictions("shop"))
	for _, pod := range tools {
		assert.Nil(t, reread(t, r, pod).DeletionTimestamp, "a pod with no JVM stays")
	}
	f.assertUnedited(shop, tool)
}

func TestFleetABadRevisionStopsAtTheFirstWorkload(t *testing.T) {
	t.Parallel()
	f := newFleet(t, env.Shared(t), "fleet-bad", intstr.FromInt32(1))
	all := f.singles("a", "b")
	spared := f.Ready(all[1])[0]
	other := f.Carrier(jvms.JAR(t, map[string]string{"Witness.java": witnessSource}, "Premain-Class: Witness", "Implementation-Version: 2"))
	f.patch(fmt.Sprintf(`{"agent":{"image":%q,"properties":{"release":"2","fault":"exit"}}}`, other))

	status := f.waitStatus("a conviction", func(s v1alpha1.JavaAgentStatus) bool {
		return s.Halted == 1 && s.Rollout.Phase == v1alpha1.RolloutPaused
	})
	assert.Equal(t, []string{f.ns + "/Deployment/" + all[0].Name}, status.Rollout.Failed)
	f.WaitEvent(f.ns, witness, reason.Halted.Code)
	f.WaitEvent(f.ns, witness, reason.RolloutPaused.Code)
	assert.Contains(t, f.remora("explain", "javaagent/"+witness), "Deployment/"+all[0].Name+" in namespace "+f.ns+" is halted")

	f.waitStatus("the return", func(s v1alpha1.JavaAgentStatus) bool {
		return s.Pods == v1alpha1.PodCounts{Loaded: 2} && len(s.Rollout.Workloads) == 0
	})
	assert.Equal(t, []string{"1", "1"}, f.releases(all...))
	assert.Equal(t, status.Rollout.Previous.Revision.Name, f.WaitStatus(f.Ready(all[0])[0], witness, podstatus.Loaded).Revision)
	sameRun(t, f.Rig, all[1], spared)
	assert.Contains(t, f.remora("rollout", "status", witness), "1/2,Paused")
}
