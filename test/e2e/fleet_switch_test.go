//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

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
