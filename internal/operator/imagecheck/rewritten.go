package imagecheck

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
)

// rewritten returns the CheckedCarrier.Rewritten of a check's pod, given that pod as it was sent and as it was stored.
//
// A webhook that runs before Remora's never sees the init containers that Remora adds. So those must already have the names that the
// check's pod was given: the only ones that a policy may allow, or that the nodes can pull.
func (r *Run) rewritten(ctx context.Context, sent, stored *corev1.Pod, checked *v1alpha1.CheckedCarrier) (map[string]string, error) {
	pinned := map[string]string{patch.InstallContainer: checked.HelperPinned, checkContainer: checked.Pinned}
	for i, file := range checked.Files {
		pinned[fileContainer(i)] = file.Pinned
	}
	rewritten, again := map[string]string{}, sent.DeepCopy()
	for _, status := range slices.Concat(stored.Status.InitContainerStatuses, stored.Status.ContainerStatuses) {
		image := look.Container(stored, status.Name).Image
		if pinned[status.Name] != "" && image != look.Container(sent, status.Name).Image {
			rewritten[pinned[status.Name]] = pin(image, status.ImageID)
			look.Container(again, status.Name).Image = rewritten[pinned[status.Name]]
		}
	}
	if len(rewritten) == 0 {
		return nil, nil
	}
	// A webhook that rewrites a name twice, as by adding a prefix, would spoil the new names if it runs after Remora's.
	again.Name, again.GenerateName = "", "remora-check-"
	dropFileCheck(again)
	admitted := again.DeepCopy()
	if err := r.Client.Create(ctx, admitted, client.DryRunAll); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for name := range pinned {
		if look.Container(admitted, name).Image != look.Container(again, name).Image {
			return nil, nil
		}
	}
	return rewritten, nil
}
