// Package javaagent reconciles a JavaAgent into certificates and one AgentCarrier for each target namespace.
package javaagent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/operator/imagecheck"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/operator/revision"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// problemPeriod is how soon a problem whose end causes no event, such as a missing Role, is looked at again.
const problemPeriod = 15 * time.Second

// Options are the operator's settings that reach JavaAgents.
type Options struct {
	Watched kube.Watched
	// Namespace is the operator's own, which may hold JavaAgents even when it is not watched.
	Namespace  string
	Images     images.Set
	Publishers plan.Publishers
	Access     *kube.Access
	Events     *events.Recorder
}

type reconciler struct {
	Options

	client      client.Client
	cache, live client.Reader
	authority   *pki.Authority
	checker     imagecheck.Checker
	revisions   revision.Store
	// started is when this process began. recent holds lists of pods and inspections, and only saves requests.
	started time.Time
	recent  *cache.Expiring
}

// Reconcile brings one JavaAgent's carriers and certificates up to date.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (result reconcile.Result, err error) {
	ctx, finish := tracing.Reconcile(ctx, v1alpha1.KindJavaAgent, req.Namespace, req.Name)
	defer func() { finish(err) }()

	raw, err := r.find(ctx, req.NamespacedName)
	if err != nil {
		return result, err
	} else if raw == nil {
		return r.cleanUp(ctx, req.NamespacedName)
	}
	agent := &v1alpha1.JavaAgent{}
	invalid := v1alpha1.DecodeUnstructured(raw, agent)
	before := agent.DeepCopy()
	if invalid == nil {
		invalid = plan.ValidateAgent(agent)
	}

	carriers, err := r.carriersOf(ctx, req.NamespacedName)
	if err != nil {
		return result, err
	}
	// The emergency stop comes first, and depends on nothing else being right.
	if r.pause(ctx, agent, carriers) {
		result.RequeueAfter = problemPeriod
	}
	if invalid != nil {
		set(agent, v1alpha1.ConditionAgentResolved, invalid)
	} else {
		var again time.Duration
		again, err = r.converge(ctx, agent, carriers)
		result.RequeueAfter = sooner(again, result.RequeueAfter)
	}
	agent.Status.ObservedGeneration = agent.Generation
	v1alpha1.SetReady(&agent.Status.Conditions, agent.Generation, v1alpha1.ConditionAgentResolved, v1alpha1.ConditionTargetsReady)
	metrics.JavaAgent(agent)
	r.announce(ctx, before, agent, carriers)
	if err := errors.Join(err, kube.PatchStatus(ctx, r.client, before, agent)); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

func (r *reconciler) converge(ctx context.Context, agent *v1alpha1.JavaAgent, carriers map[string]*v1alpha1.AgentCarrier) (again time.Duration, err error) {
	newest, revisit := r.revise(ctx, agent, carriers)
	spec := rollout.Offer(agent.Status.Rollout, newest)

	namespaces, problems, err := r.targets(ctx, agent, carriers)
	if err != nil {
		set(agent, v1alpha1.ConditionTargetsReady, err)
		set(agent, v1alpha1.ConditionTLSReady, err)
		return 0, err
	}
	unreadable := r.unreadable(agent, namespaces, problems)
	agent.Status.Targets = int32(len(namespaces) + len(problems)) //nolint:gosec // Bounded by the cluster's namespaces.
	if confined := r.Publishers.Check(agent); confined != nil {
		problems = append(problems, problem{agent.Namespace, confined})
	}
	unready := summarize(agent, append(problems, r.syncCarriers(ctx, agent, spec, namespaces, maps.Clone(carriers))...))
	set(agent, v1alpha1.ConditionTargetsReady, unready)
	inTargets := maps.Clone(carriers)
	maps.DeleteFunc(inTargets, func(_ string, carrier *v1alpha1.AgentCarrier) bool { return carrier.Spec.SourceOnly })
	reportDefault(agent, inTargets)
	reportVolumes(agent, inTargets)

	certificates := r.certificates(ctx, agent, namespaces, unreadable)
	again, err = r.rollOut(ctx, r.newFleet(ctx, agent, namespaces, certificates.Restart), newest, spec, carriers)
	if unready != nil {
		again = sooner(again, problemPeriod)
	}
	return sooner(sooner(again, certificates.RequeueAfter), revisit), err
}

// certificates sets the TLSReady condition.
func (r *reconciler) certificates(ctx context.Context, agent *v1alpha1.JavaAgent, namespaces []string, unreadable map[string]*reason.Problem) (outcome pki.Outcome) {
	var problem error
	_ = tracing.Step(ctx, "certificates", func(ctx context.Context) error {
		if outcome, problem = r.authority.Reconcile(ctx, agent, namespaces, unreadable); problem != nil && outcome.Unused && len(unreadable) == 0 {
			problem = v1alpha1.ErrNotApplicable
			return nil
		}
		return problem
	})
	set(agent, v1alpha1.ConditionTLSReady, problem)
	return outcome
}

// sooner takes 0 for never.
func sooner(a, b time.Duration) time.Duration {
	return min(cmp.Or(a, b), cmp.Or(b, a))
}

func set(agent *v1alpha1.JavaAgent, condition string, err error) {
	v1alpha1.SetCondition(&agent.Status.Conditions, agent.Generation, condition, err)
}

func newRaw() *unstructured.Unstructured {
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.KindJavaAgent))
	return raw
}
