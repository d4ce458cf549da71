package report

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// DescribeCounts puts pod counts into a clause.
func DescribeCounts(c v1alpha1.PodCounts) string {
	return fmt.Sprintf("%d loaded (%d outdated), %d pending, %d need a restart, %d failed", c.Loaded, c.Outdated, c.Pending, c.NeedsRestart, c.Failed)
}

// explainAgent gathers what is wrong with a JavaAgent, in its own status and in its targets'.
func (r *Reader) explainAgent(ctx context.Context, name string) (*Explanation, error) {
	var agent v1alpha1.JavaAgent
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: name}, &agent); err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", r.namespace, err)
	}
	status := agent.Status
	e := &Explanation{Target: "javaagent/" + name, Namespace: r.namespace, Pods: []Row{}}
	e.Request = fmt.Sprintf("Revision %s (%s) is ready in %d of %d targets.\nPods: %s.", status.Revision, status.Image, status.ReadyTargets, status.Targets, DescribeCounts(status.Pods))
	for _, rule := range agent.Spec.Rules {
		e.Rules = append(e.Rules, fmt.Sprintf("Rule %s selects %s, with inject: %t.", rule.Name, describeSelector(rule.Selector), rule.Injects()))
	}
	if status.ObservedGeneration != agent.Generation {
		e.add(reason.NotChecked.With("the operator has not seen the spec as it is now: is it running, and does it watch namespace %s", r.namespace))
	}
	for _, condition := range status.Conditions {
		if condition.Status != metav1.ConditionTrue && condition.Type != v1alpha1.ConditionReady {
			e.Problems = append(e.Problems, Finding{condition.Reason, condition.Type + ": " + condition.Message})
		}
	}
	if agent.Spec.Paused {
		e.add(reason.Paused.With("agent %s is paused", name))
	}
	var carriers v1alpha1.AgentCarrierList
	if err := r.client.List(ctx, &carriers, client.MatchingLabels{v1alpha1.LabelAgentUID: string(agent.UID)}); err != nil {
		e.Request += "\nThe AgentCarriers of other namespaces cannot be read: " + err.Error()
		carriers.Items = r.carriers[r.namespace]
	}
	for _, carrier := range carriers.Items {
		if home, _ := carrier.JavaAgent(); home != client.ObjectKeyFromObject(&agent) {
			continue
		}
		for _, halt := range carrier.Status.Halts {
			e.add(reason.Halted.With("%s in namespace %s is halted at revision %s: %s", halt.Workload, carrier.Namespace, halt.Revision, halt.Message))
		}
		if failed := carrier.Status.Pods.Failed; failed > 0 {
			e.add(reason.PodsFailed.With("%d pods have failed in namespace %s", failed, carrier.Namespace))
		}
	}
	return e, nil
}

func describeSelector(selector *metav1.LabelSelector) string {
	if selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "every pod"
	}
	return metav1.FormatLabelSelector(selector)
}
