package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
)

// AgentOf returns the JavaAgent that made a carrier, or nil. Anyone who may write a carrier can put those labels on it, so
// only one in a namespace that is targeted may be given anything.
func AgentOf(ctx context.Context, cache, namespaces client.Reader, carrier *v1alpha1.AgentCarrier) (agent *v1alpha1.JavaAgent, targeted bool, err error) {
	key, owned := carrier.JavaAgent()
	if !owned {
		return nil, false, nil
	}
	agent = &v1alpha1.JavaAgent{}
	if err := cache.Get(ctx, key, agent); apierrors.IsNotFound(err) || (err == nil && !carrier.MadeBy(agent)) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("read JavaAgent %s: %w", key, err)
	}
	namespace := Metadata(request.KindNamespace)
	if agent.Spec.NamespaceSelector != nil {
		if err := namespaces.Get(ctx, client.ObjectKey{Name: carrier.Namespace}, namespace); err != nil {
			return nil, false, fmt.Errorf("read namespace %s: %w", carrier.Namespace, err)
		}
	}
	targeted, err = plan.TargetsNamespace(agent, carrier.Namespace, namespace.Labels)
	return agent, targeted, err
}
