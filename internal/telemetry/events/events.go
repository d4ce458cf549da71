// Package events tells users, on their own objects, why Remora did not act.
package events

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	remembered = 4096
	// quiet is how long a repeated problem is not sent again. Events themselves last an hour by default.
	quiet = 10 * time.Minute
	// One object gets a burst of Events, and then one in each refill, however often its annotations change.
	burst  = 25
	refill = time.Minute
)

// Recorder writes Events. An Event's name derives from its object and text, so replicas and restarts add no copy.
type Recorder struct {
	client client.Client
	sent   *cache.LRUExpireCache

	mu      sync.Mutex
	budgets *cache.LRUExpireCache
}

// NewRecorder returns a Recorder that writes through c.
func NewRecorder(c client.Client) *Recorder {
	return &Recorder{client: c, sent: cache.NewLRUExpireCache(remembered), budgets: cache.NewLRUExpireCache(remembered)}
}

func (r *Recorder) allow(object types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	budget, known := r.budgets.Get(object)
	if !known {
		budget = rate.NewLimiter(rate.Every(refill), burst)
	}
	r.budgets.Add(object, budget, burst*refill)
	return budget.(*rate.Limiter).Allow()
}

// Refuse records a problem on an object in namespace, or on that namespace, with a span that shows it.
func (r *Recorder) Refuse(ctx context.Context, namespace string, on request.Source, problem *reason.Problem) error {
	problem = problem.Clipped()
	name := names.Label(strings.ToLower(on.Name)) + "." + names.LongHash(string(on.UID), problem.Code, problem.Detail)
	if _, sent := r.sent.Get(name); sent || !r.allow(on.UID) {
		return nil
	}
	r.sent.Add(name, struct{}{}, quiet)
	ctx, span := tracing.Start(ctx, "refuse", tracing.KeyNamespace.String(namespace), tracing.KeyWorkload.String(on.String()))
	defer tracing.End(span, problem)
	now := metav1.Now()
	err := r.client.Create(ctx, &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Name: name, Namespace: namespace},
		InvolvedObject:      corev1.ObjectReference{APIVersion: on.APIVersion, Kind: on.Kind, Namespace: namespace, Name: on.Name, UID: on.UID},
		Type:                corev1.EventTypeWarning,
		Reason:              problem.Code,
		Message:             tracing.Cite(ctx, problem.Error()),
		Source:              corev1.EventSource{Component: "remora"},
		ReportingController: "remora.dev/operator",
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	})
	if client.IgnoreAlreadyExists(err) != nil {
		r.sent.Remove(name)
		return fmt.Errorf("record an Event on %s: %w", on, err)
	}
	return nil
}
