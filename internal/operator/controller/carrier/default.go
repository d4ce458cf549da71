package carrier

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

const (
	recordComponent = "default-agent"
	recordKey       = "agent"
)

// recordDefault keeps the record of a namespace's default agent, and copies it to where the webhook and the attacher read it.
// The record is a ConfigMap in the operator's namespace, out of a tenant's reach, and goes with the namespace that it is about.
func (h *hooks) recordDefault(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	namespace := kube.Metadata(request.KindNamespace)
	if err := h.client.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
		return err
	}
	var reader client.Reader = h.client
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		record, recorded, err := h.readRecord(ctx, reader, namespace)
		if reader = h.live; err != nil {
			return err
		}
		next, err := h.nextDefault(ctx, namespace, recorded)
		if err == nil && !reflect.DeepEqual(next, recorded) {
			err = h.writeRecord(ctx, record, namespace, next)
		}
		if err == nil {
			carrier.Status.Default = next.DeepCopy()
		}
		return err
	})
}

// readRecord returns no agent for a record that is absent, or is about an earlier namespace of the same name.
func (h *hooks) readRecord(ctx context.Context, reader client.Reader, namespace metav1.Object) (*corev1.ConfigMap, *v1alpha1.DefaultAgent, error) {
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: names.DefaultRecord(namespace.GetName())}}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
		return record, nil, client.IgnoreNotFound(err)
	}
	if record.Labels[v1alpha1.LabelComponent] != recordComponent {
		return nil, nil, reason.Clash.With("ConfigMap %s in namespace %s is not Remora's", record.Name, record.Namespace)
	}
	var recorded v1alpha1.DefaultAgent
	current := slices.ContainsFunc(record.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == namespace.GetUID() })
	if current && json.Unmarshal([]byte(record.Data[recordKey]), &recorded) == nil {
		return record, &recorded, nil
	}
	return record, nil, nil
}

func (h *hooks) writeRecord(ctx context.Context, record *corev1.ConfigMap, namespace metav1.Object, agent *v1alpha1.DefaultAgent) error {
	text, err := json.Marshal(agent)
	if err != nil {
		return err
	}
	record.Labels = map[string]string{v1alpha1.LabelComponent: recordComponent}
	record.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: request.KindNamespace, Name: namespace.GetName(), UID: namespace.GetUID()}}
	record.Data = map[string]string{recordKey: string(text)}
	if record.ResourceVersion == "" {
		err = h.client.Create(ctx, record)
	} else {
		err = h.client.Update(ctx, record)
	}
	if err != nil {
		return fmt.Errorf("record the default agent in ConfigMap %s/%s: %w", record.Namespace, record.Name, err)
	}
	return nil
}

func (h *hooks) nextDefault(ctx context.Context, namespace metav1.Object, recorded *v1alpha1.DefaultAgent) (*v1alpha1.DefaultAgent, error) {
	carriers, err := kube.Carriers(ctx, h.client, namespace.GetName())
	if err != nil {
		return nil, err
	}
	var all v1alpha1.JavaAgentList
	if err := h.client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var offered []*v1alpha1.JavaAgent
	for i := range all.Items {
		agent := &all.Items[i]
		// Once there is a record, only an agent with spec.default matters.
		if (recorded != nil && !agent.Spec.Default) || agent.DeletionTimestamp != nil || !h.Publishers.Allow(agent, namespace.GetName()) {
			continue
		}
		if matches, _ := plan.TargetsNamespace(agent, namespace.GetName(), namespace.GetLabels()); matches {
			offered = append(offered, agent)
		}
	}
	return plan.NextDefault(recorded, carriers, offered), nil
}

// forAgent names the carriers of an agent, whose spec.default may have changed. The others of each namespace follow them.
func (h *hooks) forAgent(ctx context.Context, agent client.Object) []reconcile.Request {
	return h.requests(ctx, "", client.MatchingLabels{v1alpha1.LabelAgentName: agent.GetName(), v1alpha1.LabelAgentNamespace: agent.GetNamespace()})
}
