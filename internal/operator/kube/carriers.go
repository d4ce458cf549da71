package kube

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
)

// Carriers returns the AgentCarriers that offer an agent to a namespace, each with the state of its JavaAgent. They share memory with
// the cache: do not change them.
func Carriers(ctx context.Context, reader client.Reader, namespace string) ([]v1alpha1.AgentCarrier, error) {
	var list v1alpha1.AgentCarrierList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list AgentCarriers: %w", err)
	}
	carriers := slices.DeleteFunc(list.Items, func(carrier v1alpha1.AgentCarrier) bool { return carrier.Spec.SourceOnly })
	agents := AgentStates{}
	for i := range carriers {
		agents.Follow(ctx, reader, &carriers[i])
	}
	return carriers, nil
}

// AgentStates reads each JavaAgent once, for any number of its carriers.
type AgentStates map[client.ObjectKey]agentRead

type agentRead struct {
	agent *v1alpha1.JavaAgent
	err   error
}

// Follow sets a carrier's AgentState.
func (s AgentStates) Follow(ctx context.Context, reader client.Reader, carrier *v1alpha1.AgentCarrier) {
	key, owned := carrier.JavaAgent()
	if !owned {
		return
	}
	read, known := s[key]
	if !known {
		read.agent = &v1alpha1.JavaAgent{}
		read.err = reader.Get(ctx, key, read.agent, client.UnsafeDisableDeepCopy)
		s[key] = read
	}
	switch {
	case read.err == nil:
		carrier.Follow(read.agent)
	case !apierrors.IsForbidden(read.err):
		// A cache has an error of its own for a namespace that it does not watch.
		carrier.Follow(nil)
	// A tenant may not read a publisher's JavaAgent, and goes by what the operator has reported.
	case meta.IsStatusConditionFalse(carrier.Status.Conditions, v1alpha1.ConditionJavaAgentFound):
		carrier.AgentState = v1alpha1.AgentGone
	case meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionPaused) != nil:
		carrier.AgentState = v1alpha1.AgentPaused
	}
}
