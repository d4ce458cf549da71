package javaagent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// problem is why one target namespace is not ready.
type problem struct {
	namespace string
	*reason.Problem
}

// targets returns the sorted namespaces that can hold a carrier, and a problem for each listed one that cannot.
// A selector passes over such namespaces, and the platform's own, since no one named them.
// Of the namespaces that the agent may not reach, only those count in which it has a carrier already.
func (r *reconciler) targets(ctx context.Context, agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) ([]string, []problem, error) {
	selector, err := plan.NamespaceSelector(agent)
	if err != nil {
		return nil, nil, err
	}
	existing, err := kube.List(ctx, r.cache, request.KindNamespace, "")
	if err != nil {
		return nil, nil, err
	}
	var usable []string
	var problems []problem
	missing := sets.New(plan.ListedNamespaces(agent)...)
	for i := range existing {
		namespace := &existing[i]
		name, listed := namespace.Name, missing.Has(namespace.Name)
		missing.Delete(name)
		var cause *reason.Problem
		switch {
		case !r.Publishers.Allow(agent, name) && (carriers[name] == nil || !carriers[name].MadeBy(agent)):
		case !listed && (plan.IsSystemNamespace(name) || !selector.Matches(labels.Set(namespace.Labels))):
		case !r.Watched.Has(name):
			cause = reason.NamespaceUnwatched.With("the operator does not watch it")
		case namespace.DeletionTimestamp != nil:
			cause = reason.NamespaceTerminating.With("it is being deleted")
		default:
			usable = append(usable, name)
		}
		if cause != nil && listed {
			problems = append(problems, problem{name, cause})
		}
	}
	for name := range missing {
		if r.Publishers.Allow(agent, name) {
			problems = append(problems, problem{name, reason.NamespaceMissing.With("it does not exist")})
		}
	}
	slices.Sort(usable)
	return usable, problems, nil
}

// unreadable maps the namespaces whose pods may hold the agent's certificates unseen to the cause.
func (r *reconciler) unreadable(agent *v1alpha1.JavaAgent, namespaces []string, problems []problem) map[string]*reason.Problem {
	causes := map[string]*reason.Problem{}
	for _, namespace := range append([]string{agent.Namespace}, namespaces...) {
		if cause := r.Access.Unreadable(namespace); cause != nil {
			causes[namespace] = cause
		}
	}
	for _, p := range problems {
		if reason.NamespaceUnwatched.Is(p.Problem) && p.namespace != agent.Namespace {
			causes[p.namespace] = reason.NamespaceUnwatched.With("the operator does not watch namespace %s", p.namespace)
		}
	}
	return causes
}

// maxNamed keeps a condition readable when hundreds of namespaces fail alike.
const maxNamed = 10

// summarize is join, with a problem for an agent that has no target.
func summarize(agent *v1alpha1.JavaAgent, problems []problem) error {
	if agent.Status.Targets == 0 && len(problems) == 0 {
		return reason.NoTargets.With("no watched namespace matches namespaceSelector")
	}
	return join(problems)
}

// join makes one error of the targets' problems. Lasting ones come before those that only need time.
func join(problems []problem) error {
	if len(problems) == 0 {
		return nil
	}
	rank := func(p problem) int {
		return slices.Index([]string{reason.AttacherUnavailable.Code, reason.AgentFilesPending.Code, reason.Checking.Code, reason.CarrierPending.Code, reason.NotChecked.Code}, p.Code)
	}
	slices.SortFunc(problems, func(a, b problem) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.namespace, b.namespace)) })
	var parts []string
	for _, p := range problems[:min(len(problems), maxNamed)] {
		parts = append(parts, fmt.Sprintf("namespace %s (%s): %s", p.namespace, p.Code, p.Detail))
	}
	if more := len(problems) - maxNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return &reason.Problem{Code: problems[0].Code, Detail: strings.Join(parts, "; ")}
}

// reportDefault says where an agent with spec.default is not the default.
func reportDefault(agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) {
	if !agent.Spec.Default {
		meta.RemoveStatusCondition(&agent.Status.Conditions, v1alpha1.ConditionDefault)
		return
	}
	var problems []problem
	for namespace, carrier := range carriers {
		switch other := carrier.Status.Default; {
		case other == nil:
			problems = append(problems, problem{namespace, notReconciled})
		case !other.Is(carrier):
			problems = append(problems, problem{namespace, reason.DefaultTaken.With("its default is agent %s", other.Name)})
		}
	}
	if len(carriers) == 0 {
		set(agent, v1alpha1.ConditionDefault, reason.CarrierPending.With("no namespace has the agent yet"))
		return
	}
	set(agent, v1alpha1.ConditionDefault, summarize(agent, problems))
}

// reportVolumes says where pods get init containers in place of the image volumes that were asked for.
func reportVolumes(agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) {
	verdict := v1alpha1.ErrNotApplicable
	var problems []problem
	for namespace, carrier := range carriers {
		if condition := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionImageVolumes); condition != nil {
			if verdict = nil; condition.Status != metav1.ConditionTrue {
				problems = append(problems, problem{namespace, reason.Parse(condition.Reason, condition.Message).Clipped()})
			}
		}
	}
	set(agent, v1alpha1.ConditionImageVolumes, cmp.Or(join(problems), verdict))
}
