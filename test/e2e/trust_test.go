//go:build e2e

package e2e

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/rig"
)

// TestTrustAnImageLeavesTheRegistry has a node that still holds the image, which must not hide the loss.
func TestTrustAnImageLeavesTheRegistry(t *testing.T) {
	r := env.Shared(t)
	ns := r.Namespace("image-leaves")
	index, _, err := oci.Carrier(r.Tool("byteman"), "", []v1.Platform{{OS: "linux", Architecture: runtime.GOARCH}})
	require.NoError(t, err)
	agent, carrier := r.BytemanAgent(ns), byteCarrier(ns)
	agent.Spec.Agent.Image = r.Push("leaving", index)
	r.Create(agent)
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	r.WaitCondition(carrier, v1alpha1.ConditionReady)

	pinned, err := name.NewDigest(carrier.Status.Checked.Pinned)
	require.NoError(t, err)
	require.NoError(t, remote.Delete(pinned, remote.WithContext(t.Context())))
	r.Kubectl("patch", "agentcarrier/byteman", "--namespace", ns, "--subresource=status", "--type=merge",
		fmt.Sprintf(`--patch={"status":{"checked":{"time":%q}}}`, time.Now().Add(-time.Hour).Format(time.RFC3339)))
	waitNotReady(t, r, agent, reason.ImageUnavailable)
	shop := annotatedDeployment(ns, r.AppImage())
	r.Create(shop)
	assert.Empty(t, r.Ready(shop)[0].Spec.InitContainers)
	r.WaitEvent(ns, shop.Name, reason.ImageUnavailable.Code)

	require.NoError(t, remote.WriteIndex(pinned, index, remote.WithContext(t.Context())))
	r.WaitCondition(agent, v1alpha1.ConditionReady)
	r.WaitAdmission(shop, true)
}

func waitNotReady(t *testing.T, r *rig.Rig, agent *v1alpha1.JavaAgent, why reason.Reason) {
	t.Helper()
	r.Eventually(agent.Name+" to say "+why.Code, func() error {
		require.NoError(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(agent), agent))
		if ready := meta.FindStatusCondition(agent.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != why.Code {
			return fmt.Errorf("it says %v", ready)
		}
		return nil
	})
}
