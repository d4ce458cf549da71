//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// This file has what an earlier release leaves behind, and what an upgrade must make of it.

// earlierGuest is an agent that a namespace which is no publisher has offered to another.
type earlierGuest struct {
	*rig.Rig
	t       *testing.T
	agent   *v1alpha1.JavaAgent
	carrier *v1alpha1.AgentCarrier
}

// newEarlierGuest makes one that is younger than the target's own agent, and first in the alphabet.
func newEarlierGuest(t *testing.T, r *rig.Rig, target string) *earlierGuest {
	g := &earlierGuest{Rig: r, t: t, agent: r.BytemanAgent(r.Namespace("guest"), target), carrier: byteCarrier(target)}
	g.agent.Name = "another"
	g.carrier.Name = g.agent.Name
	r.Create(g.agent)
	r.WaitCondition(g.carrier, v1alpha1.ConditionImageChecked)
	return g
}

func (g *earlierGuest) checkKept(own *v1alpha1.JavaAgent) {
	waitNotReady(g.t, g.Rig, g.agent, reason.NotPublisher)
	kept := g.carrier.DeepCopy()
	g.WaitCondition(kept, v1alpha1.ConditionDefaultRecorded)
	assert.Equal(g.t, g.carrier.UID, kept.UID)
	assert.Equal(g.t, g.carrier.Spec, kept.Spec)
	assert.Equal(g.t, &v1alpha1.DefaultAgent{Name: own.Name, Namespace: own.Namespace}, kept.Status.Default)
}

// earlierAttaches has a workload that got the witness live, one that it halted, and one that asked during a pause.
type earlierAttaches struct {
	*rig.Rig
	t                       *testing.T
	ns                      string
	loaded, halted, waiting *appsv1.Deployment
	// before holds each one's pod, as it was before the upgrade.
	before map[*appsv1.Deployment]corev1.Pod
}

func newEarlierAttaches(t *testing.T, r *rig.Rig) *earlierAttaches {
	ns := r.Namespace("upgrade-live")
	a := &earlierAttaches{
		Rig: r, t: t, ns: ns, before: map[*appsv1.Deployment]corev1.Pod{},
		loaded:  rig.Deployment(ns, "loaded", r.AppImage(), 1),
		halted:  rig.Deployment(ns, "halted", r.AppImage(), 1),
		waiting: rig.Deployment(ns, "waiting", r.AppImage(), 1),
	}
	agent := witnessAgent(rig.OperatorNamespace, witness, r.Carrier(witnessJAR(t)))
	agent.Spec.TargetNamespaces = []string{ns}
	r.Create(agent, a.loaded, a.halted, a.waiting)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	loaded, halted := r.Ready(a.loaded)[0], r.Ready(a.halted)[0]
	annotateLive(r, ns, "deployment/loaded", "inject-agent=true")
	annotateLive(r, ns, "deployment/halted", "inject-agent=true", "properties=fault=exit")
	r.WaitStatus(loaded, witness, podstatus.Loaded)
	a.waitReason(halted, reason.Halted)

	r.Kubectl("patch", "javaagent/"+witness, "--namespace", rig.OperatorNamespace, "--type=merge", `--patch={"spec":{"paused":true}}`)
	r.Kubectl("wait", "agentcarrier/"+witness, "--namespace", ns, "--for=jsonpath={.spec.paused}=true", "--timeout=2m")
	annotateLive(r, ns, "deployment/waiting", "inject-agent=true")
	a.waitReason(r.Ready(a.waiting)[0], reason.Paused)
	r.Eventually("the JVM that the agent ended to run again", func() error {
		_, err := r.Get(fmt.Sprintf("http://%s:%d/", halted.Status.PodIP, rig.AppPort))
		return err
	})
	for _, d := range []*appsv1.Deployment{a.loaded, a.halted, a.waiting} {
		a.before[d] = r.Ready(d)[0]
	}
	require.NotEmpty(t, r.Pods(ns, rig.AttacherPods), "the earlier release has an attacher in the target")
	return a
}

func (a *earlierAttaches) waitReason(pod corev1.Pod, want reason.Reason) {
	a.t.Helper()
	waitWitness(a.t, a.Rig, pod, want.Code, func(status podstatus.Status) bool { return status.Reason == want.Code })
}

func (a *earlierAttaches) starts(d *appsv1.Deployment) string {
	return a.Ask(a.before[d], "/property/"+witness)
}

func (a *earlierAttaches) checkKept() {
	t := a.t
	waitOldAttachersGone(t, a.Rig, a.ns)

	t.Log("The new attacher keeps the pause: it says so of a pod that no earlier attacher has seen")
	late := livePod(a.ns, "late", a.AppImage())
	late.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	a.Create(late)
	a.waitReason(readyPod(a.Rig, late), reason.Paused)
	assert.Empty(t, a.starts(a.waiting))

	t.Log("After the pause it keeps the halt, and loads no agent twice")
	a.Run(a.Remora(), "resume", witness, "--namespace", rig.OperatorNamespace)
	a.WaitStatus(a.before[a.waiting], witness, podstatus.Loaded)
	a.WaitStatus(a.before[a.loaded], witness, podstatus.Loaded)
	a.waitReason(a.before[a.halted], reason.Halted)
	assert.Equal(t, "agentmain", a.starts(a.waiting))
	assert.Equal(t, "agentmain", a.starts(a.loaded))
	assert.Empty(t, a.starts(a.halted))
	for d, pod := range a.before {
		sameRun(t, a.Rig, d, pod)
	}
}

// waitOldAttachersGone waits until a target has neither an attacher nor its account, and no binding grants a right to such an account.
func waitOldAttachersGone(t *testing.T, r *rig.Rig, ns string) {
	t.Helper()
	r.Eventually("the attachers in "+ns+" to go", func() error {
		left := r.Kubectl("get", "deployments,pods,serviceaccounts", "--namespace", ns, "--selector", rig.AttacherPods, "--output=name")
		left += r.Kubectl("get", "rolebindings", "--namespace", ns, `--output=jsonpath={.items[*].subjects[?(@.namespace=="`+ns+`")].name}`)
		if left != "" {
			return errors.New("there is still " + left)
		}
		return nil
	})
}
