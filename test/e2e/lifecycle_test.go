//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// TestLifecycleAnAttacherStopsWithNoOperator has a real attacher and real JVMs, while the operator is down and after its uninstall.
func TestLifecycleAnAttacherStopsWithNoOperator(t *testing.T) {
	r := env.Exclusive(t)
	ns := r.Namespace("lifecycle")
	agent := witnessAgent(r.Namespace("example-agents"), witness, r.Carrier(witnessJAR(t)))
	agent.Spec.TargetNamespaces = []string{ns}
	slowPod, nextPod, fatal := livePod(ns, "slow", r.AppImage()), livePod(ns, "next", r.AppImage()), rig.Deployment(ns, "fatal", r.AppImage(), 1)
	r.Create(agent, slowPod, nextPod, fatal)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	slow, next, halted := readyPod(r, slowPod), readyPod(r, nextPod), r.Ready(fatal)[0]
	remora := func(args ...string) (string, error) { return rig.Output(r.Command(r.Remora(), args...)) }
	annotateLive(r, ns, "deployment/fatal", "inject-agent=true", "properties=fault=exit")
	waitReason(t, r, halted, reason.Halted)
	r.StopOperator()

	t.Log("A pause waits for the attach that is under way")
	annotateLive(r, ns, "pod/slow", "inject-agent=true", "properties=fault=wait")
	waitAgentBegun(r, slow)
	out, err := remora("pause", witness, "-n", agent.Namespace, "--timeout=2s")
	require.ErrorContains(t, err, "1 of 1 targets have not stopped")
	assert.Contains(t, out, "has not confirmed the pause")
	r.Kubectl("exec", "-n", ns, slow.Name, "--", "touch", "/tmp/go")
	out, err = remora("pause", witness, "-n", agent.Namespace, "--timeout="+rig.Patience.String())
	require.NoError(t, err)
	assert.Regexp(t, ns+" +stopped", out)

	annotateLive(r, ns, "pod/next", "inject-agent=true")
	waitReason(t, r, next, reason.Paused)
	status, _ := podstatus.Get(reread(t, r, halted).Annotations, witness)
	assert.Equal(t, podstatus.Failed, status.State, "a pause does not hide a halt")

	t.Log("After an uninstall, the heartbeat runs out")
	r.Uninstall()
	setHeartbeat := func(age time.Duration) {
		r.Kubectl("patch", "agentcarrier", witness, "-n", ns, "--subresource=status", "--type=merge",
			fmt.Sprintf(`--patch={"status":{"heartbeat":%q}}`, time.Now().Add(-age).UTC().Format(time.RFC3339)))
	}
	setHeartbeat(v1alpha1.HeartbeatTimeout + time.Minute)
	r.Kubectl("patch", "agentcarrier", witness, "-n", ns, "--type=merge", `--patch={"spec":{"paused":false}}`)
	waitReason(t, r, next, reason.StrayCarrier)
	r.WaitEvent(ns, next.Name, reason.StrayCarrier.Code)
	require.Empty(t, r.Ask(next, "/property/"+witness))
	out, err = remora("explain", "pod/next", "-n", ns)
	require.NoError(t, err)
	assert.Contains(t, out, "kubectl delete agentcarrier witness --namespace "+ns)

	t.Log("Nothing else held the attach back")
	setHeartbeat(0)
	r.WaitStatus(next, witness, podstatus.Loaded)

	r.Kubectl("delete", "agentcarrier", witness, "--namespace", ns)
	r.WaitPods(ns, attacherSelector, 0)
	requireUnharmed(t, r, next)
}
