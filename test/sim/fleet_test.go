package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// fleet is one namespace, and a start-only agent that a rule gives to all of it. The agent's property "release" is 1.
type fleet struct {
	Scene
	ns    string
	agent *v1alpha1.JavaAgent
}

func newFleet(s Scene, name string) fleet {
	ns := s.Namespace(name)
	agent := s.Agent(name, ns)
	agent.Spec.Agent.Live = new(false)
	agent.Spec.Agent.Properties = map[string]string{"release": "1"}
	agent.Spec.Rules = []v1alpha1.Rule{{Name: "all", Selector: &metav1.LabelSelector{}}}
	agent.Spec.Rollout = &v1alpha1.Rollout{
		Steps: []intstr.IntOrString{intstr.FromInt32(1)}, Soak: &metav1.Duration{Duration: 5 * time.Second}, Restart: v1alpha1.RestartEvict,
	}
	return fleet{Scene: s, ns: ns, agent: agent}
}

func (f fleet) rollout(verb string) string {
	f.t.Helper()
	return f.remora("rollout", verb, f.agent.Name, "-n", env.Namespace)
}

// awaitAgent waits for a status of the JavaAgent's present spec.
func (f fleet) awaitAgent(what string, done func(v1alpha1.JavaAgentStatus) bool) (status v1alpha1.JavaAgentStatus) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) {
		var agent v1alpha1.JavaAgent
		require.NoError(c, f.Get(f.t.Context(), client.ObjectKeyFromObject(f.agent), &agent))
		status = agent.Status
		require.Equal(c, agent.Generation, status.ObservedGeneration)
		require.NotNil(c, status.Rollout)
		assert.True(c, done(status), "waiting for %s: the pods are %+v, and the rollout is at %s: %s", what, status.Pods, status.Rollout.Progress, status.Rollout.Message)
	})
	return status
}

func complete(s v1alpha1.JavaAgentStatus) bool {
	return s.Rollout.Phase == v1alpha1.RolloutComplete && len(s.Rollout.Workloads) == 0
}

// releases lists the release that each JVM of these workloads has.
func (f fleet) releases(all ...*appsv1.Deployment) (releases []string) {
	for _, d := range all {
		for _, pod := range f.Ready(d) {
			releases = append(releases, f.Agents(pod)[f.agent.Name].Properties["release"])
		}
	}
	return releases
}

func (f fleet) assertUnedited(all ...*appsv1.Deployment) {
	for _, d := range all {
		var now appsv1.Deployment
		require.NoError(f.t, f.Get(f.t.Context(), client.ObjectKeyFromObject(d), &now))
		assert.Equal(f.t, d.Generation, now.Generation, d.Name)
		assert.Equal(f.t, d.Spec, now.Spec, d.Name)
	}
}

func TestARevisionGoesByStepsAndIsUndone(t *testing.T) {
	f := newFleet(shared(t), "steps")
	f.Offer(f.agent)
	var all []*appsv1.Deployment
	for _, name := range []string{"a", "b", "c"} {
		d := Deployment(f.ns, name, 1)
		d.Annotations = map[string]string{v1alpha1.AnnotationRestart: "allow"}
		f.Run(d)
		all = append(all, d)
	}
	position := func(d *appsv1.Deployment) string {
		return plan.Place(f.ns, request.SourceOf(request.KindDeployment, d))
	}
	slices.SortFunc(all, func(a, b *appsv1.Deployment) int { return strings.Compare(position(a), position(b)) })
	first, later, canary := all[0], all[1], all[2]
	f.awaitAgent("the first revision", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && s.Pods.Loaded == 3 })
	f.Annotate(canary, v1alpha1.AnnotationRevision, "latest")

	f.rollout("pause")
	f.Merge(f.agent, `{"spec":{"agent":{"properties":{"release":"2"}}}}`)
	f.awaitAgent("the canary to be outdated", func(s v1alpha1.JavaAgentStatus) bool { return s.Pods.Outdated == 1 })
	assert.Regexp(t, `\nsteps +True +Ready +1 +3 +1 +0/2,Paused `, f.kubectl("get", "javaagents", "-n", env.Namespace))
	assert.Regexp(t, `^WORKLOAD.*\nDeployment/`+canary.Name+` .*outdated.*\n1 loaded`, f.remora("status", "--outdated", "-n", f.ns))

	f.rollout("resume")
	f.awaitAgent("the first step", func(s v1alpha1.JavaAgentStatus) bool { return s.Rollout.Step == 1 })
	f.rollout("pause")
	assert.Equal(t, []string{"1", "2"}, f.releases(later, canary))
	require.NoError(t, f.Delete(t.Context(), f.Ready(later)[0]))
	assert.Equal(t, []string{"1"}, f.releases(later), "a later workload's new pod")

	f.rollout("resume")
	f.awaitAgent("the second step", func(s v1alpha1.JavaAgentStatus) bool { return s.Rollout.Step == 2 })
	assert.NotContains(t, f.EventReasons(later), reason.PodRestarted.Code)
	assert.Contains(t, f.EventReasons(first), reason.PodRestarted.Code)
	f.awaitAgent("the end", func(s v1alpha1.JavaAgentStatus) bool { return complete(s) && s.Rollout.Updated == 3 })
	assert.Equal(t, []string{"2", "2", "2"}, f.releases(all...))

	assert.Contains(t, f.rollout("undo"), "Undone")
	f.awaitAgent("all to return", func(s v1alpha1.JavaAgentStatus) bool { return s.Rollout.Updated == 3 && len(s.Rollout.Workloads) == 0 })
	assert.Equal(t, []string{"1", "1", "1"}, f.releases(all...))
	f.Await(f.agent, func(c *assert.CollectT) { assert.Equal(c, "2", f.agent.Spec.Agent.Properties["release"]) })
	f.assertUnedited(all...)
}

func TestARolloutSurvivesTheOperatorAndTheAttacher(t *testing.T) {
	f := newFleet(own(t), "kills")
	all := []*appsv1.Deployment{Deployment(f.ns, "a", 2), Deployment(f.ns, "b", 2)}
	f.Run(all[0])
	f.Run(all[1])
	f.Make(f.agent)

	// Both are killed when a step begins or soaks, when an eviction is recorded, and when it has been made.
	killed, hadAgent := map[string]bool{}, map[types.UID]bool{}
	for done := false; !done; {
		var moment string
		f.awaitAgent("another moment, or the end", func(s v1alpha1.JavaAgentStatus) bool {
			present := map[types.UID]bool{}
			for _, d := range all {
				pods := f.Pods(f.ns, client.MatchingLabels(d.Spec.Selector.MatchLabels))
				assert.True(t, slices.ContainsFunc(pods, podstatus.Ready), "%s has a ready pod", d.Name)
				for _, pod := range pods {
					present[pod.UID] = true
					hadAgent[pod.UID] = patch.Injected(pod)
				}
			}
			for uid, had := range hadAgent {
				assert.False(t, had && !present[uid], "a pod with the agent was evicted")
			}
			moment = fmt.Sprint("step ", s.Rollout.Step, " soaking ", !s.Rollout.SoakSince.IsZero())
			for _, record := range s.Rollout.Workloads {
				if record.Eviction != nil {
					moment = fmt.Sprint("step ", s.Rollout.Step, " evicted ", !present[record.Eviction.UID])
				}
			}
			done = complete(s) && s.Pods == v1alpha1.PodCounts{Loaded: 4}
			underWay := s.Rollout.Step > 0 && !complete(s)
			return done || (underWay && !killed[moment])
		})
		if !done {
			t.Log("Killing at", moment)
			killed[moment] = true
			f.killAndStart()
		}
	}
	assert.GreaterOrEqual(t, len(killed), 5)
	assert.Equal(t, []string{"1", "1", "1", "1"}, f.releases(all...))
	f.assertUnedited(all...)
}

// killAndStart kills the operator and the attacher, and starts both again. It spares them the wait for their Leases to expire.
func (s Scene) killAndStart() {
	s.Operator.Kill()
	s.Attacher.Kill()
	s.kubectl("delete", "leases", "--all", "-n", env.Namespace)
	require.NoError(s.t, s.Operator.Start(s.t.Context()))
	require.NoError(s.t, s.Attacher.Start(s.t.Context()))
}

// rolloutAPI has what Remora reads of Argo Rollouts' API. The test stands in for its controller.
const rolloutAPI = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}, subresources: {status: {}}}
`

func TestAnArgoRolloutIsAWorkload(t *testing.T) {
	s := shared(t)
	f := fleet{Scene: s, ns: s.Namespace("argo")}
	f.agent = s.Agent("argo", f.ns)
	f.agent.Spec.Rollout = &v1alpha1.Rollout{}
	s.Offer(f.agent)
	s.apply("", rolloutAPI)
	s.kubectl("wait", "crd/rollouts.argoproj.io", "--for=condition=Established")
	s.apply(f.ns, "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: cart}\nspec: {replicas: 1, selector: {matchLabels: {app: cart}}}")
	s.kubectl("patch", "-n", f.ns, "rollout/cart", "--subresource=status", "--type=merge", `--patch={"status":{"observedGeneration":"1","updatedReplicas":1}}`)
	d := Deployment(f.ns, "cart", 1)
	set := &appsv1.ReplicaSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	// Argo copies a Rollout's annotations here, and never removes them.
	set.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	set.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Name: "cart", Controller: new(true),
		UID: types.UID(s.kubectl("get", "-n", f.ns, "rollout/cart", "--output=jsonpath={.metadata.uid}")),
	}}
	s.Make(set)
	pod := s.Ready(d)[0]
	f.awaitAgent("the first revision", complete)
	awaitAdmission := func(want bool) {
		s.Eventually(func(c *assert.CollectT) {
			next := &corev1.Pod{ObjectMeta: named(f.ns, "next"), Spec: *d.Spec.Template.Spec.DeepCopy()}
			next.OwnerReferences = pod.OwnerReferences
			require.NoError(c, s.Create(t.Context(), next, client.DryRunAll))
			assert.Equal(c, want, patch.Injected(next))
		})
	}

	t.Log("A running JVM whose step has not come gets the previous revision's files")
	f.rollout("pause")
	s.Merge(f.agent, `{"spec":{"agent":{"image":%q}}}`, s.Carrier("argo:2"))
	previous := f.awaitAgent("a rollout", func(s v1alpha1.JavaAgentStatus) bool { return s.Rollout.Previous != nil }).Rollout.Previous.Revision.Name
	s.AwaitReady(f.agent, v1alpha1.ConditionReady)
	s.kubectl("annotate", "-n", f.ns, "rollout/cart", v1alpha1.AnnotationInjectAgent+"=true", v1alpha1.AnnotationRestart+"=allow")
	assert.Equal(t, previous, s.AwaitStatus(pod, "argo", podstatus.Loaded, "").Revision)
	assert.Equal(t, JAR(t, "argo:1"), s.Agents(pod)["argo"].Files["agent.jar"])
	awaitAdmission(true)
	assert.Contains(t, s.remora("explain", "Rollout/cart", "-n", f.ns), "on Rollout/cart is the nearest annotation")

	s.kubectl("annotate", "-n", f.ns, "rollout/cart", v1alpha1.AnnotationInjectAgent+"-")
	awaitAdmission(false)
	s.Await(pod, func(c *assert.CollectT) {
		status, _ := podstatus.Get(pod.Annotations, "argo")
		assert.Equal(c, podstatus.Retained, status.State)
	})
	assert.Contains(t, s.remora("restart", "rollout/cart", "-n", f.ns), f.ns+"/Rollout/cart: Done")
	assert.Empty(t, s.Agents(s.Ready(d)[0]))
}
