// Package pause is the emergency stop: the writes that make one, and `remora pause` and `remora resume`.
package pause

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fieldOwner does not begin with kubectl, whose fields Flux removes.
const fieldOwner = client.FieldOwner("remora")

func patch(object client.Object, section, field string, value bool) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q},%q:{%q:%t}}`, object.GetUID(), section, field, value))
}

// Set writes spec.paused of a JavaAgent or an AgentCarrier, and nothing else. object becomes what is then stored.
func Set(ctx context.Context, c client.Client, object client.Object, paused bool) error {
	return c.Patch(ctx, object, patch(object, "spec", "paused", paused), fieldOwner)
}

func request(ctx context.Context, c client.Client, object client.Object, requested bool) error {
	return c.Status().Patch(ctx, object, patch(object, "status", "pauseRequested", requested), fieldOwner)
}

// Grant moves a requested pause to the spec.
func Grant(ctx context.Context, c client.Client, object client.Object) error {
	if err := Set(ctx, c, object, true); err != nil {
		return fmt.Errorf("move the requested pause to the spec: %w", err)
	}
	return request(ctx, c, object, false)
}

// setOrRequest pauses by the status if the webhook is down and the install cannot exempt a pause from it, as under OLM.
func setOrRequest(ctx context.Context, c client.Client, object client.Object) error {
	err := Set(ctx, c, object, true)
	if webhookDown(err) {
		return request(ctx, c, object, true)
	}
	return err
}

// webhookDown goes by the text, since the API server gives this failure no reason of its own.
func webhookDown(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed calling webhook")
}
