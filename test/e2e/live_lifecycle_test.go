//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// TestLiveLifecycle follows one JVM from the annotation to its removal.
func TestLiveLifecycle(t *testing.T) {
	r := env.Exclusive(t)
	ns := r.Namespace("live-lifecycle")
	shop := rig.Deployment(ns, "shop", r.AppImage(), 1)
	agent := witnessAgent(ns, witness, r.Carrier(witnessJAR(t)))
	r.Create(shop, agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	pod := r.Ready(shop)[0]
	setPaused := func(paused bool) {
		r.Kubectl("patch", "javaagent", witness, "-n", ns, "--type=merge", fmt.Sprintf(`--patch={"spec":{"paused":%t}}`, paused))
	}

	t.Log("attach-mode startup leaves a running JVM alone")
	annotateLive(r, ns, "deployment/shop", "inject-agent=true", "attach-mode=startup", "properties=fault=wait")
	r.WaitStatus(pod, witness, podstatus.NeedsRestart)

	t.Log("So does a paused agent")
	setPaused(true)
	waitReason(t, r, pod, reason.Paused)
	annotateLive(r, ns, "deployment/shop", "attach-mode=live")
	require.Empty(t, r.Ask(pod, "/property/"+witness))

	t.Log("An attacher that is killed in mid-attach does not load the agent twice")
	setPaused(false)
	waitAgentBegun(r, pod)
	r.Kubectl("delete", "pod", "-n", rig.OperatorNamespace, "-l", rig.AttacherPods, "--grace-period=1")
	r.Kubectl("exec", "-n", ns, pod.Name, "--", "touch", "/tmp/go")
	first := waitWitness(t, r, pod, "the new attacher's verdict", survived)
	require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))
	requireUnharmed(t, r, pod)

	t.Log("A restarted container is attached again")
	annotateLive(r, ns, "deployment/shop", "properties-")
	_, _ = r.TryKubectl("exec", "-n", ns, pod.Name, "--", "kill", "1") // The exec may die with the container.
	waitWitness(t, r, pod, "the second attach", func(s podstatus.Status) bool {
		return survived(s) && s.Containers["app"].ID != first.Containers["app"].ID
	})
	require.Equal(t, "agentmain", r.Ask(pod, "/property/"+witness))

	t.Log("Without the annotation the JVM keeps the agent")
	annotateLive(r, ns, "deployment/shop", "inject-agent-")
	require.Contains(t, r.WaitStatus(pod, witness, podstatus.Retained).Message, "cannot unload")
}
