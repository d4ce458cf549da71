package carrier

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/helmctl"
)

// defaultLinger outlasts the gaps between a CronJob's pods, each of which would cost two Helm upgrades and an attacher's start.
const defaultLinger = 10 * time.Minute

// usage is what the last reconcile found of an attacher.
type usage struct {
	needed bool
	// idleSince is zero for one that was never needed.
	idleSince time.Time
}

func (h *hooks) lastUsage(carrier client.ObjectKey) (last usage, known bool) {
	stored, _ := h.usage.Load(carrier)
	last, known = stored.(usage)
	return last, known
}

// attacherOf returns a carrier's Deployment, with only its name if there is none.
func (h *hooks) attacherOf(ctx context.Context, carrier *v1alpha1.AgentCarrier) (*appsv1.Deployment, error) {
	attacher := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: carrier.Namespace, Name: names.Carrier(carrier.Name)}}
	return attacher, client.IgnoreNotFound(h.client.Get(ctx, client.ObjectKeyFromObject(attacher), attacher))
}

// replicas keeps an attacher that runs for a while after it was last needed. An operator that restarts begins that time anew.
func (h *hooks) replicas(ctx context.Context, carrier *v1alpha1.AgentCarrier, needed bool) (int, error) {
	attacher, err := h.attacherOf(ctx, carrier)
	if err != nil {
		return 0, err
	}
	key, runs := client.ObjectKeyFromObject(carrier), ptr.Deref(attacher.Spec.Replicas, 0) > 0
	last, known := h.lastUsage(key)
	if last.needed || (!known && runs) {
		last.idleSince = time.Now()
	}
	h.usage.Store(key, usage{needed: needed, idleSince: last.idleSince})
	if needed {
		if !runs && !last.needed && metav1.IsControlledBy(attacher, carrier) {
			// A user waits for this pod, so it starts while Helm records the same change. Helm's attempt reports any refusal.
			_ = h.client.Patch(ctx, attacher, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":1}}`)))
		}
		return 1, nil
	}
	linger := ptr.Deref(carrier.Spec.Attacher.Linger, metav1.Duration{Duration: defaultLinger}).Duration
	if left := linger - time.Since(last.idleSince); left > 0 {
		helmctl.RequeueAfter(ctx, left)
		return 1, nil
	}
	return 0, nil
}
