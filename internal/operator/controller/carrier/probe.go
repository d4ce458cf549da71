package carrier

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/operator/webhook"
	"remora.dev/remora/internal/reason"
)

const (
	// probePeriod is how often one of the namespaces that passed is probed again.
	probePeriod = time.Minute
	// failureAge is how long a failure stands before the next probe.
	failureAge = 5 * time.Second
	// slowProbe marks a failure by time-out, which is the network's and so holds for every namespace.
	slowProbe = 2 * time.Second
)

// prober finds out whether the API server calls the pod webhook, whose failure is otherwise silent.
// It creates a pod as a dry run, which stores nothing, and looks for the webhook's answer.
type prober struct {
	pods         rest.Interface
	reconcileAll func()

	mu       sync.Mutex
	results  map[string]probeResult
	timedOut probeResult
}

type probeResult struct {
	at  time.Time
	err error
}

func (r probeResult) stands() bool {
	return !r.at.IsZero() && (r.err == nil || time.Since(r.at) < failureAge)
}

func newProber(mgr manager.Manager, core rest.Interface, reconcileAll func()) (*prober, error) {
	p := &prober{pods: core, reconcileAll: reconcileAll, results: map[string]probeResult{}}
	return p, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, p.recheckOldest, probePeriod)
		return nil
	}))
}

func (p *prober) hook(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	p.mu.Lock()
	known, timedOut := p.results[carrier.Namespace], p.timedOut
	p.mu.Unlock()
	switch {
	case known.stands():
		return known.err
	case timedOut.stands():
		return timedOut.err
	}
	return p.probe(ctx, carrier.Namespace)
}

// recheckOldest costs one request however many namespaces there are. If it fails, all are probed anew.
func (p *prober) recheckOldest(ctx context.Context) {
	p.mu.Lock()
	oldest := ""
	for namespace, result := range p.results {
		if result.err == nil && (oldest == "" || result.at.Before(p.results[oldest].at)) {
			oldest = namespace
		}
	}
	p.mu.Unlock()
	if oldest == "" || p.probe(ctx, oldest) == nil {
		return
	}
	p.mu.Lock()
	clear(p.results)
	p.mu.Unlock()
	p.reconcileAll()
}

func (p *prober) probe(ctx context.Context, namespace string) error {
	start := time.Now()
	result := p.pods.Post().Namespace(namespace).Resource("pods").Param("dryRun", metav1.DryRunAll).
		WarningHandlerWithContext(rest.NoWarnings{}).
		Body(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "remora-webhook-probe", Annotations: map[string]string{webhook.ProbeAnnotation: "true"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		}).Do(ctx)

	// The answer arrives even when a quota or a policy refuses the pod afterwards.
	var err error
	switch {
	case slices.ContainsFunc(result.Warnings(), func(w net.WarningHeader) bool { return w.Text == webhook.ProbeAnswer }):
	case result.Error() != nil:
		err = reason.WebhookUnreachable.With("a dry-run pod did not reach the webhook: %v", result.Error())
	default:
		err = reason.WebhookUnreachable.With("the API server admitted a dry-run pod without the webhook's answer")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.results[namespace] = probeResult{at: time.Now(), err: err}
	if err != nil && time.Since(start) > slowProbe {
		p.timedOut = p.results[namespace]
	}
	return err
}
