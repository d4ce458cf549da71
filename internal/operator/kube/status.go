package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
)

// PatchStatus writes the status fields that differ from before, and nothing if none does. It replaces a damaged status
// whole: before Kubernetes 1.33, the schema refuses any write that leaves a bad value in place.
func PatchStatus(ctx context.Context, c client.Client, before, after v1alpha1.Resource) (err error) {
	switch {
	case before.Damaged().Status != "":
		err = c.Status().Update(ctx, after)
	case !equality.Semantic.DeepEqual(before, after):
		err = c.Status().Patch(ctx, after, client.MergeFrom(before))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write status: %w", err)
	}
	return nil
}
