package javaagent

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

func ownerLabels(agent client.ObjectKey) map[string]string {
	return map[string]string{v1alpha1.LabelAgentName: agent.Name, v1alpha1.LabelAgentNamespace: agent.Namespace}
}

// carriersOf maps namespaces to an agent's carriers. They are the cache's own: do not change them.
func (r *reconciler) carriersOf(ctx context.Context, agent client.ObjectKey) (map[string]*v1alpha1.AgentCarrier, error) {
	var list v1alpha1.AgentCarrierList
	if err := r.cache.List(ctx, &list, client.MatchingLabels(ownerLabels(agent)), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list AgentCarriers: %w", err)
	}
	carriers := make(map[string]*v1alpha1.AgentCarrier, len(list.Items))
	for i := range list.Items {
		if _, owned := list.Items[i].JavaAgent(); owned {
			carriers[list.Items[i].Namespace] = &list.Items[i]
		}
	}
	return carriers, nil
}

// syncCarriers gives each namespace its carrier, removes the others, and sums their status.
// A namespace that fails leaves the rest alone.
func (r *reconciler) syncCarriers(ctx context.Context, agent *v1alpha1.JavaAgent, spec v1alpha1.AgentCarrierSpec,
	namespaces []string, carriers map[string]*v1alpha1.AgentCarrier,
) []problem {
	agent.Status.ReadyTargets, agent.Status.Halted, agent.Status.Pods = 0, 0, v1alpha1.PodCounts{}
	var problems []problem
	// The targets wait for the image check of the carrier beside the JavaAgent, so they must find that one up to date.
	home := carriers[agent.Namespace]
	delete(carriers, agent.Namespace)
	homeSpec := r.specFor(agent, agent.Namespace, spec)
	homeSpec.SourceOnly = !slices.Contains(namespaces, agent.Namespace)
	homeProblem := r.syncCarrier(ctx, agent, agent.Namespace, home, homeSpec)
	servesOthers := homeSpec.SourceOnly && len(namespaces) > 0
	if servesOthers && homeProblem != nil && !lacksImage(home) {
		problems = append(problems, problem{agent.Namespace, homeProblem})
	}
	for _, namespace := range namespaces {
		carrier, cause := home, homeProblem
		if namespace != agent.Namespace {
			carrier = carriers[namespace]
			delete(carriers, namespace)
			cause = r.syncCarrier(ctx, agent, namespace, carrier, r.specFor(agent, namespace, spec))
		}
		if cause != nil {
			problems = append(problems, problem{namespace, cause})
		} else {
			agent.Status.ReadyTargets++
		}
		if carrier != nil && carrier.MadeBy(agent) {
			add(&agent.Status.Pods, carrier.Status.Pods)
			agent.Status.Halted += int32(len(carrier.Status.Halts)) //nolint:gosec // an object holds far fewer
		}
	}
	for _, err := range r.remove(ctx, carriers) {
		problems = append(problems, problem{"that is no longer a target", explain(err)})
	}
	return problems
}

// lacksImage reports whether a home has no usable check of its revision. Each target reports that too, or has a check of its own.
func lacksImage(home *v1alpha1.AgentCarrier) bool {
	if home == nil || !meta.IsStatusConditionFalse(home.Status.Conditions, v1alpha1.ConditionImageChecked) {
		return false
	}
	checked := home.CheckedAs(home.Spec.Revision.Name)
	return checked == nil || checked.Unavailable != ""
}

// specFor keeps the rules out of the operator's namespace. It keeps the attacher out too, unless someone has chosen that namespace,
// because a right to exec or to patch pods there amounts to the operator's own rights.
func (r *reconciler) specFor(agent *v1alpha1.JavaAgent, namespace string, spec v1alpha1.AgentCarrierSpec) v1alpha1.AgentCarrierSpec {
	if namespace != r.Namespace {
		return spec
	}
	spec.Rules = nil
	chosen := slices.Contains(plan.ListedNamespaces(agent), namespace) || slices.Equal(r.Watched, kube.Watched{namespace})
	if !chosen {
		spec.Attacher.Enabled = new(false)
	}
	return spec
}

func add(sum *v1alpha1.PodCounts, counts v1alpha1.PodCounts) {
	sum.Loaded += counts.Loaded
	sum.Pending += counts.Pending
	sum.NeedsRestart += counts.NeedsRestart
	sum.Failed += counts.Failed
	sum.Outdated += counts.Outdated
}

// syncCarrier returns nil for a carrier that is up to date and ready.
func (r *reconciler) syncCarrier(ctx context.Context, agent *v1alpha1.JavaAgent, namespace string,
	carrier *v1alpha1.AgentCarrier, spec v1alpha1.AgentCarrierSpec,
) *reason.Problem {
	if carrier != nil && !carrier.MadeBy(agent) {
		if errs := r.remove(ctx, map[string]*v1alpha1.AgentCarrier{namespace: carrier}); len(errs) > 0 {
			return explain(errs[0])
		}
		return reason.CarrierPending.With("the AgentCarrier of an earlier JavaAgent of this name is being deleted")
	}
	if !r.Publishers.Allow(agent, namespace) {
		// Its pods keep what they were offered.
		spec = *carrier.Spec.DeepCopy()
	}
	// A pause is never copied to a carrier. One that a carrier has stays until the JavaAgent is resumed.
	spec.Paused = carrier != nil && carrier.Spec.Paused && agent.IsPaused()
	var err error
	switch {
	case carrier == nil && spec.Revision.Name == "":
		return reason.CarrierPending.With("the agent's image or files are not known yet")
	case carrier == nil:
		err = r.create(ctx, agent, namespace, spec)
	case spec.Revision.Name == "":
		// The carrier keeps the revision that it has.
		spec.Preset, spec.Agent, spec.Revision = carrier.Spec.Preset, carrier.Spec.Agent, carrier.Spec.Revision
		fallthrough
	default:
		if equality.Semantic.DeepEqual(carrier.Spec, spec) && carrier.Labels[v1alpha1.LabelAgentUID] != "" {
			return readiness(carrier)
		}
		updated := carrier.DeepCopy()
		spec.DeepCopyInto(&updated.Spec)
		updated.Labels[v1alpha1.LabelAgentUID] = string(agent.UID)
		err = r.client.Update(ctx, updated)
	}
	if err != nil && !apierrors.IsConflict(err) {
		return explain(err)
	}
	return notReconciled
}

var notReconciled = reason.CarrierPending.With("its AgentCarrier has not been reconciled yet")

func readiness(carrier *v1alpha1.AgentCarrier) *reason.Problem {
	ready := meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || ready.ObservedGeneration != carrier.Generation:
		return notReconciled
	case ready.Status != metav1.ConditionTrue:
		// One namespace must not crowd the others out of the summary.
		return reason.Parse(ready.Reason, ready.Message).Clipped()
	}
	return nil
}

func (r *reconciler) create(ctx context.Context, agent *v1alpha1.JavaAgent, namespace string, spec v1alpha1.AgentCarrierSpec) error {
	carrier := &v1alpha1.AgentCarrier{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: agent.Name, Labels: ownerLabels(client.ObjectKeyFromObject(agent))},
		Spec:       *spec.DeepCopy(),
	}
	carrier.Labels[v1alpha1.LabelComponent], carrier.Labels[v1alpha1.LabelAgentUID] = "carrier", string(agent.UID)
	if namespace == agent.Namespace {
		carrier.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(agent, v1alpha1.GroupVersion.WithKind(v1alpha1.KindJavaAgent))}
	}

	var other v1alpha1.AgentCarrier
	switch err := r.cache.Get(ctx, client.ObjectKeyFromObject(carrier), &other); {
	case apierrors.IsNotFound(err):
		// If it exists after all, the cache is behind, and its event will bring another reconcile.
		return client.IgnoreAlreadyExists(r.client.Create(ctx, carrier))
	case err != nil || other.Labels[v1alpha1.LabelAgentNamespace] == agent.Namespace:
		return err
	case other.Labels[v1alpha1.LabelAgentNamespace] != "":
		return reason.Clash.With("AgentCarrier %s belongs to the JavaAgent in namespace %s", other.Name, other.Labels[v1alpha1.LabelAgentNamespace])
	}
	return reason.Clash.With("AgentCarrier %s exists, and no JavaAgent made it", other.Name)
}

func (r *reconciler) remove(ctx context.Context, carriers map[string]*v1alpha1.AgentCarrier) []error {
	var errs []error
	for _, carrier := range carriers {
		if carrier.DeletionTimestamp != nil {
			continue
		}
		if err := kube.Delete(ctx, r.client, carrier.DeepCopy()); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func explain(err error) *reason.Problem {
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return reason.NamespaceTerminating.With("it is being deleted")
	case apierrors.IsForbidden(err):
		return reason.NamespaceForbidden.With("%v", err)
	}
	return reason.Of(err)
}
