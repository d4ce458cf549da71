package carrier

import (
	"cmp"
	"context"
	"slices"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/revision"
)

// copyFiles keeps in the namespace the text of the spec's revisions and of the checked one. Other text goes once no pod can be
// waiting for it.
func (h *hooks) copyFiles(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	store, inUse := revision.Store{Client: h.client, Live: h.live}, []v1alpha1.Revision{carrier.Spec.Revision, carrier.Offered().Revision}
	if previous := carrier.Spec.Previous; previous != nil {
		inUse = append(inUse, previous.Revision)
	}
	err := v1alpha1.ErrNotApplicable
	if carrier.Spec.Revision.Text != "" {
		err = store.Copy(ctx, carrier, carrier.Spec.Revision)
	}
	// A lost copy of an earlier revision must not hold back the next.
	for _, earlier := range inUse[1:] {
		if earlier.Text != "" && earlier.Text != carrier.Spec.Revision.Text {
			_ = store.Copy(ctx, carrier, earlier)
		}
	}
	unused, listErr := store.UnusedCopies(ctx, carrier, inUse...)
	if len(unused) == 0 {
		return cmp.Or(listErr, err)
	}
	pods, listErr := kube.List(ctx, h.client, request.KindPod, carrier.Namespace)
	if listErr != nil || slices.ContainsFunc(pods, mayBeStarting(carrier)) {
		return cmp.Or(listErr, err)
	}
	return cmp.Or(store.Delete(ctx, unused), err)
}
