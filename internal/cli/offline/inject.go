// Package offline shows what the webhook would do to manifests, with no cluster.
package offline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// Result is what became of the input.
type Result struct {
	// Pods holds one pod for each workload or pod, in order.
	Pods []json.RawMessage
	// Notes are reasons and warnings, one to a line.
	Notes []string
	// Refused counts the pods that asked for something and did not get it.
	Refused int
}

// Inject admits a pod for each workload and pod among objects. An error means that the input is bad.
func Inject(ctx context.Context, objects []Object, mirrors images.Set) (Result, error) {
	c, err := newCluster(objects, mirrors)
	if err != nil {
		return Result{}, err
	}
	result := Result{Pods: []json.RawMessage{}, Notes: c.notes}
	for _, s := range c.sources {
		if err := c.admit(ctx, s, &result); err != nil {
			return Result{}, fmt.Errorf("%s (%s): %w", s.where, s.Kind, err)
		}
	}
	if len(result.Pods) == 0 {
		result.Notes = append(result.Notes, "the input has no workload or pod")
	}
	return result, nil
}

func (c *cluster) admit(ctx context.Context, s *source, result *Result) error {
	own := request.SourceOf(s.Kind, s.metadata)
	note := func(text string) {
		result.Notes = append(result.Notes, fmt.Sprintf("%s/%s: %s", strings.ToLower(own.Kind), own.Name, text))
	}
	for _, problem := range s.misspelt() {
		note(problem.Code + ": " + problem.Error())
	}
	if s.pod == nil {
		return nil
	}
	out, rules, err := c.outcome(ctx, s)
	if err != nil {
		return err
	}
	for _, line := range rules {
		note(line)
	}
	for _, problem := range slices.Concat(out.Problems, out.Warnings) {
		note(problem.Code + ": " + problem.Error())
	}
	switch asked := out.Plan.Request; {
	case len(out.Problems) > 0:
		result.Refused++
	case asked.Wanted() && asked.Mode == request.ModeLive:
		note("unchanged: attach-mode is live, so the pod gets its agent once it runs")
	case !asked.Wanted() && asked.From.Kind != "":
		note(fmt.Sprintf("no agent: %s is false on %s", v1alpha1.AnnotationInjectAgent, asked.From))
	}
	pod, err := patch.Apply(s.podJSON, out.Operations)
	result.Pods = append(result.Pods, pod)
	return err
}

func (s *source) misspelt() []*reason.Problem {
	sources := []request.Source{request.SourceOf(s.Kind, s.metadata)}
	if s.pod != nil && s.Kind != request.KindPod {
		sources = append(sources, request.SourceOf(request.KindPod, s.pod))
	}
	var problems []*reason.Problem
	for _, source := range sources {
		problems = append(append(problems, request.Misspelt(source)), request.Misplaced(source)...)
	}
	return slices.DeleteFunc(problems, func(problem *reason.Problem) bool { return problem == nil })
}

func (c *cluster) outcome(ctx context.Context, s *source) (out admission.Outcome, rules []string, _ error) {
	namespace := s.metadata.Namespace
	in := admission.Input{
		Pod:         s.pod,
		LimitRanges: c.ranges[namespace],
		Agents:      func(context.Context) ([]v1alpha1.JavaAgent, error) { return c.agentsIn(namespace), nil },
		Options:     patch.Options{Image: c.images.Remora(), PullSecrets: c.images.PullSecrets(), Preview: true},
	}
	// Of two objects with one name, each answers for itself.
	self := request.SourceOf(s.Kind, s.metadata)
	lookup := func(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
		if kind == self.Kind && name == self.Name {
			return s.metadata, nil
		}
		return c.lookup(ctx, kind, namespace, name)
	}
	var err error
	if s.Kind == request.KindPod {
		in.Chain, err = request.ChainOf(ctx, lookup, namespace, s.pod)
	} else {
		in.Chain, err = request.TemplateChain(ctx, lookup, s.Kind, s.metadata, s.pod, s.jobAnnotations)
	}
	if err != nil {
		return out, nil, err
	}
	if in.Carriers, err = c.carriers(namespace); err != nil {
		return out, nil, err
	}
	if s.Kind != request.KindPod {
		// What a pod gets depends on whether its controller would replace it.
		in.Pod = s.pod.DeepCopy()
		in.Pod.OwnerReferences = request.TemplateOwner(s.Kind)
	}
	return admission.Admit(ctx, in), plan.DescribeRules(namespace, in.Chain, in.Carriers), nil
}
