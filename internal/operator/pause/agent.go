package pause

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

const (
	pollPeriod = 500 * time.Millisecond
	// parallel is how many targets are read at a time.
	parallel = 16
)

// Target is where one namespace stands after a pause or a resume.
type Target struct {
	Namespace string
	// Problem says why it has not stopped, or has not resumed. It is nil if it has.
	Problem error
}

// Agent is a JavaAgent, or an AgentCarrier that has none.
type Agent struct {
	client client.Client
	key    client.ObjectKey
	// resource holds the spec that counts.
	resource client.Object
	// Incomplete, if set, says that some targets may be missing from a result.
	Incomplete error
}

// Find reads the agent of this name in a namespace.
func Find(ctx context.Context, c client.Client, key client.ObjectKey) (*Agent, error) {
	a, agent, carrier := &Agent{client: c, key: key}, &v1alpha1.JavaAgent{}, &v1alpha1.AgentCarrier{}
	if err := c.Get(ctx, key, agent); !apierrors.IsNotFound(err) {
		a.resource = agent
		return a, err
	}
	err := c.Get(ctx, key, carrier)
	switch home, owned := carrier.JavaAgent(); {
	case client.IgnoreNotFound(err) != nil:
		return nil, err
	case err == nil && !owned:
		a.resource = carrier
	case err == nil && home != key:
		return nil, fmt.Errorf("agent %s belongs to the JavaAgent in namespace %s: use --namespace %[2]s", key.Name, home.Namespace)
	default:
		return nil, fmt.Errorf("namespace %s has no JavaAgent or AgentCarrier named %s", key.Namespace, key.Name)
	}
	return a, nil
}

// namespaces lists those that have the agent's carrier. For a user who may not list them all, it lists those that may have one.
func (a *Agent) namespaces(ctx context.Context) (found []string) {
	if _, alone := a.resource.(*v1alpha1.AgentCarrier); alone {
		return []string{a.key.Namespace}
	}
	var list v1alpha1.AgentCarrierList
	err := a.client.List(ctx, &list, client.MatchingLabels{v1alpha1.LabelAgentName: a.key.Name, v1alpha1.LabelAgentNamespace: a.key.Namespace})
	for i := range list.Items {
		if _, owned := list.Items[i].JavaAgent(); owned && !list.Items[i].Spec.SourceOnly {
			found = append(found, list.Items[i].Namespace)
		}
	}
	if agent, exists := a.resource.(*v1alpha1.JavaAgent); exists && err != nil {
		if found = plan.ListedNamespaces(agent); agent.Spec.NamespaceSelector != nil {
			a.Incomplete = fmt.Errorf("the targets of namespaceSelector are unknown, so an attach may still be under way in one: %w", err)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// Pause stops the agent, and waits this long for the attaches that are under way.
func (a *Agent) Pause(ctx context.Context, patience time.Duration) ([]Target, error) {
	if err := setOrRequest(ctx, a.client, a.resource); err != nil {
		return nil, fmt.Errorf("pause %s: %w", a.key, err)
	}
	return a.await(ctx, patience, func(carrier *v1alpha1.AgentCarrier) error {
		err := Pending(ctx, a.client, carrier)
		if err != nil && !reason.PausePending.Is(err) {
			return fmt.Errorf("it is paused, but its pods cannot be seen: %w", err)
		}
		return err
	}), nil
}

// Pending returns reason.PausePending while a pod may still get a paused carrier's agent. Live must not be a cache.
//
// The attacher records an attach in the pod's status, then reads the pause from the API server, and only then lets the agent
// load. So an attach that has missed a pause shows in a list of the pods that is made after the pause.
func Pending(ctx context.Context, live client.Reader, carrier *v1alpha1.AgentCarrier) error {
	pods, err := kube.ListRunningPods(ctx, live, carrier.Namespace)
	for i := range pods {
		if status, _ := podstatus.Get(pods[i].Annotations, carrier.Name); status.Attaching(clock.Now()) {
			return reason.PausePending.With("pod %s is still getting the agent", pods[i].Name)
		}
	}
	return err
}

// Resume lifts the pause, and waits this long for the operator to pass that on.
func (a *Agent) Resume(ctx context.Context, patience time.Duration) ([]Target, error) {
	err := Set(ctx, a.client, a.resource, false)
	if webhookDown(err) {
		return nil, fmt.Errorf("a resume needs the operator, which checks your rights: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("resume %s: %w", a.key, err)
	}
	return a.await(ctx, patience, func(carrier *v1alpha1.AgentCarrier) error {
		if carrier.IsPaused() || meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionPaused) != nil {
			return errors.New("its AgentCarrier is still paused: is the operator running, and does it watch the namespace?")
		}
		return nil
	}), nil
}

// await runs check on each target's carrier, until it has passed for all or the time is up.
func (a *Agent) await(ctx context.Context, patience time.Duration, check func(*v1alpha1.AgentCarrier) error) []Target {
	var all []Target
	for _, namespace := range a.namespaces(ctx) {
		all = append(all, Target{Namespace: namespace, Problem: reason.CarrierPending.With("it has not been looked at")})
	}
	unfinished := func(t Target) bool { return t.Problem != nil }
	for deadline := time.Now().Add(patience); ; {
		var group errgroup.Group
		group.SetLimit(parallel)
		for i := range all {
			if unfinished(all[i]) {
				group.Go(func() error { all[i].Problem = a.check(ctx, all[i].Namespace, check); return nil })
			}
		}
		_ = group.Wait() // Each target keeps its own error.
		if !slices.ContainsFunc(all, unfinished) || time.Now().After(deadline) {
			break
		}
		select {
		case <-ctx.Done():
			return all
		case <-time.After(pollPeriod):
		}
	}
	return all
}

// check passes a namespace in which the agent has no carrier.
func (a *Agent) check(ctx context.Context, namespace string, check func(*v1alpha1.AgentCarrier) error) error {
	carrier := &v1alpha1.AgentCarrier{}
	if err := a.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: a.key.Name}, carrier); err != nil {
		return client.IgnoreNotFound(err)
	}
	_, alone := a.resource.(*v1alpha1.AgentCarrier)
	if home, _ := carrier.JavaAgent(); !alone && home != a.key {
		return nil
	}
	return check(carrier)
}
