// Package targets says which namespaces a JavaAgent targets, and which the operator watches.
package targets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// Watched is the namespaces that the operator acts in. Empty means all.
type Watched []string

// Has reports whether the operator acts in a namespace.
func (w Watched) Has(namespace string) bool { return len(w) == 0 || slices.Contains(w, namespace) }

// Publishers is the namespaces whose JavaAgents may reach others, the operator's own among them.
//
// The check of a JavaAgent's author is not enough: Argo CD and Flux apply everyone's files as administrator.
type Publishers []string

// Allow reports whether an agent may be offered to a namespace.
func (p Publishers) Allow(agent *v1alpha1.JavaAgent, namespace string) bool {
	return namespace == agent.Namespace || slices.Contains(p, agent.Namespace)
}

// Check returns a problem for an agent that targets more than it may reach. It tells a tenant of no other namespace.
func (p Publishers) Check(agent *v1alpha1.JavaAgent) *reason.Problem {
	beyond := func(namespace string) bool { return namespace != agent.Namespace }
	if slices.Contains(p, agent.Namespace) || (agent.Spec.NamespaceSelector == nil && !slices.ContainsFunc(Listed(agent), beyond)) {
		return nil
	}
	return reason.NotPublisher.With("only a JavaAgent in a publisher namespace reaches others, and %s is none", agent.Namespace)
}

// IsSystem reports whether a namespace is the platform's. A selector passes over those, and the webhook changes no pod there.
func IsSystem(namespace string) bool {
	return slices.Contains([]string{"kube-system", "kube-public", "kube-node-lease"}, namespace) || strings.HasPrefix(namespace, "openshift-")
}

// Listed returns the namespaces that an agent targets by name.
func Listed(agent *v1alpha1.JavaAgent) []string {
	if len(agent.Spec.TargetNamespaces) == 0 && agent.Spec.NamespaceSelector == nil {
		return []string{agent.Namespace}
	}
	return agent.Spec.TargetNamespaces
}

// Selector returns the selector for an agent's other namespaces. With none in the spec it matches nothing.
func Selector(agent *v1alpha1.JavaAgent) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(agent.Spec.NamespaceSelector)
	if err != nil {
		return nil, reason.InvalidSpec.With("spec.namespaceSelector: %v", err)
	}
	return selector, nil
}

// Matches reports whether an agent targets a namespace that has these labels.
func Matches(agent *v1alpha1.JavaAgent, namespace string, namespaceLabels map[string]string) (bool, error) {
	selector, err := Selector(agent)
	if err != nil {
		return false, err
	}
	return slices.Contains(Listed(agent), namespace) || (!IsSystem(namespace) && selector.Matches(labels.Set(namespaceLabels))), nil
}

// Includes is Matches for a namespace that it reads.
func Includes(ctx context.Context, reader client.Reader, agent *v1alpha1.JavaAgent, namespace string) (bool, error) {
	object := &metav1.PartialObjectMetadata{}
	if agent.Spec.NamespaceSelector != nil {
		object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, object); err != nil {
			return false, fmt.Errorf("read namespace %s: %w", namespace, err)
		}
	}
	return Matches(agent, namespace, object.Labels)
}
