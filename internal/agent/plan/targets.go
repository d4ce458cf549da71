package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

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
	if slices.Contains(p, agent.Namespace) || (agent.Spec.NamespaceSelector == nil && !slices.ContainsFunc(ListedNamespaces(agent), beyond)) {
		return nil
	}
	return reason.NotPublisher.With("only a JavaAgent in a publisher namespace reaches others, and %s is none", agent.Namespace)
}

// IsSystemNamespace reports whether a namespace is the platform's. A selector passes over those, and the webhook changes no pod there.
func IsSystemNamespace(namespace string) bool {
	return slices.Contains([]string{"kube-system", "kube-public", "kube-node-lease"}, namespace) || strings.HasPrefix(namespace, "openshift-")
}

// ListedNamespaces returns the namespaces that an agent targets by name.
func ListedNamespaces(agent *v1alpha1.JavaAgent) []string {
	if len(agent.Spec.TargetNamespaces) == 0 && agent.Spec.NamespaceSelector == nil {
		return []string{agent.Namespace}
	}
	return agent.Spec.TargetNamespaces
}

// NamespaceSelector returns the selector for an agent's other namespaces. With none in the spec it matches nothing.
func NamespaceSelector(agent *v1alpha1.JavaAgent) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(agent.Spec.NamespaceSelector)
	if err != nil {
		return nil, reason.InvalidSpec.With("spec.namespaceSelector: %v", err)
	}
	return selector, nil
}

// TargetsNamespace reports whether an agent targets a namespace that has these labels.
func TargetsNamespace(agent *v1alpha1.JavaAgent, namespace string, namespaceLabels map[string]string) (bool, error) {
	selector, err := NamespaceSelector(agent)
	if err != nil {
		return false, err
	}
	return slices.Contains(ListedNamespaces(agent), namespace) || (!IsSystemNamespace(namespace) && selector.Matches(labels.Set(namespaceLabels))), nil
}
