package env

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/names"
)

// This file stands in for what takes a node. Package sim has the real attacher, and a kubelet.

// AttacherLease is the Lease that an Env with no nodes holds in the attacher's place, for a day.
func AttacherLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: names.AttacherLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("test"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(24 * 3600))},
	}
}

// pretendAttacher holds the attacher's Lease, and reports each pod that holds an agent's files as available.
func (e *Env) pretendAttacher() error {
	ctx, cancel := context.WithCancel(context.Background())
	e.stopPretending = cancel
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		var all appsv1.DeploymentList
		_ = e.List(ctx, &all, client.MatchingLabels{v1alpha1.LabelComponent: v1alpha1.ComponentFiles}) // The next round tries again.
		for _, deployment := range all.Items {
			if deployment.Status.AvailableReplicas == 0 {
				deployment.Status = appsv1.DeploymentStatus{Replicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
				_ = e.Status().Update(ctx, &deployment)
			}
		}
	}, 500*time.Millisecond)
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, Patience, true, func(ctx context.Context) (bool, error) {
		// The namespace is made a moment after the API server has started.
		return e.Create(ctx, AttacherLease()) == nil, nil
	})
}

// PassCheck passes the image check that counts for a carrier, and waits until the carrier has the result.
func (e *Env) PassCheck(t testing.TB, namespace, name string) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		var carrier, checker v1alpha1.AgentCarrier
		require.NoError(c, e.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &carrier))
		key, owned := carrier.JavaAgent()
		if !owned {
			key = client.ObjectKeyFromObject(&carrier)
		}
		require.NoError(c, e.Get(t.Context(), key, &checker))
		wanted, err := plan.Wanted(&checker.Spec, images.Parse(nil))
		require.NoError(c, err)
		if checked := checker.Status.Checked; checked == nil || checked.Image != wanted.Image {
			before := checker.DeepCopy()
			wanted.HelperImage, wanted.SHA256, wanted.Tree = e.helperImage, "0123", "4567"
			wanted.Time, wanted.VariableFile = metav1.Now(), &v1alpha1.VariableFileCheck{Usable: true}
			checker.Status.Checked = &wanted
			require.NoError(c, e.Status().Patch(t.Context(), &checker, client.MergeFrom(before)))
		}
		require.NotNil(c, carrier.Status.Checked)
		require.Equal(c, wanted.Image, carrier.Status.Checked.Image)
	})
}
