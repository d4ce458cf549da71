//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/rig"
)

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

func TestFleetAnArgoRolloutIsAWorkload(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	f := &fleet{Rig: r, t: t, ns: r.Namespace("fleet-argo")}
	f.agent = witnessAgent(f.ns, witness, r.Carrier(witnessJAR(t)))
	f.agent.Spec.Rollout = &v1alpha1.Rollout{}
	r.Create(f.agent)
	r.Apply("", rolloutAPI)
	t.Cleanup(func() { r.Kubectl("delete", "crd/rollouts.argoproj.io") })
	r.Kubectl("wait", "crd/rollouts.argoproj.io", "--for=condition=Established")
	r.Apply(f.ns, "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: cart}\nspec: {replicas: 1, selector: {matchLabels: {app: cart}}}")
	r.Kubectl("patch", "--namespace", f.ns, "rollout/cart", "--subresource=status", "--type=merge", `--patch={"status":{"observedGeneration":"1","updatedReplicas":1}}`)
	d := rig.Deployment(f.ns, "cart", r.AppImage(), 1)
	set := &appsv1.ReplicaSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
	// Argo copies a Rollout's annotations here, and never removes them.
	set.Annotations = map[string]string{v1alpha1.AnnotationInjectAgent: "true"}
	set.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Name: "cart", Controller: new(true),
		UID: types.UID(r.Kubectl("get", "--namespace", f.ns, "rollout/cart", "--output=jsonpath={.metadata.uid}")),
	}}
	r.Create(set)
	pod := r.Ready(d)[0]
	f.waitStatus("the first revision", complete)

	t.Log("A running JVM whose step has not come gets the previous revision's files")
	f.remora("rollout", "pause", witness)
	f.patch(fmt.Sprintf(`{"agent":{"image":%q}}`, r.Carrier(jvms.Agent(t, "probe"))))
	previous := f.waitStatus("a rollout", func(s v1alpha1.JavaAgentStatus) bool { return s.Rollout.Previous != nil }).Rollout.Previous.Revision.Name
	r.WaitCondition(f.agent, v1alpha1.ConditionReady)
	annotateLive(r, f.ns, "rollout/cart", "inject-agent=true", "restart=allow")
	status := r.WaitStatus(pod, witness, podstatus.Loaded)
	assert.Equal(t, []string{string(wire.Exec), previous, "agentmain"}, []string{string(status.Way), status.Revision, r.Ask(pod, "/property/"+witness)})
	r.WaitAdmission(d, true)
	assert.Contains(t, f.remora("explain", "Rollout/cart"), "on Rollout/cart is the nearest annotation")

	annotateLive(r, f.ns, "rollout/cart", "inject-agent-")
	r.WaitAdmission(d, false)
	r.WaitStatus(pod, witness, podstatus.Retained)
	assert.Contains(t, f.remora("restart", "rollout/cart"), f.ns+"/Rollout/cart: Done")
	assert.Empty(t, r.Ask(r.Ready(d)[0], "/property/"+witness))
}

func TestFleetAnotherBuildOfTheAgentNeedsARestart(t *testing.T) {
	t.Parallel()
	r := env.Shared(t)
	ns := r.Namespace("fleet-switch")
	old, next, shop := r.BytemanAgent(ns), r.BytemanAgent(ns), livePod(ns, "shop", r.AppImage())
	next.Name, old.Spec.Agent.Port, next.Spec.Agent.Port = witness, rig.BytemanPort, rig.BytemanPort
	next.Spec.Agent.Check = &v1alpha1.Check{Port: true}
	r.Create(old, next, shop)
	pod := readyPod(r, shop)
	annotateLive(r, ns, "pod/shop", "inject-agent="+old.Name)
	r.WaitStatus(pod, old.Name, podstatus.Loaded)
	annotateLive(r, ns, "pod/shop", "inject-agent="+next.Name)
	status := r.WaitStatus(pod, next.Name, podstatus.NeedsRestart)
	assert.Equal(t, reason.NeedsRestart.Code, status.Reason)
	assert.Contains(t, status.Message, "agent "+old.Name+" is in the way")
	requireUnharmed(t, r, pod)
}
