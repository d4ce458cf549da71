// Package events writes the Events by which the operator and the attacher tell users what happened to their objects.
//
// client-go's recorder cannot keep the promise in docs/annotations.md of one Event for one problem. It tells repeats by
// their text, which here ends in a trace ID, and it forgets them at a restart. It also gives an Event up once the API server
// has refused it, as for a full quota.
package events

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	cacheSize = 4096
	// resendAfter is how long a repeated Event is not sent again. Events themselves last an hour by default.
	resendAfter = 10 * time.Minute
	// One object gets a burst of Events, and then one in each refill, however often it changes.
	burst  = 25
	refill = time.Minute

	writeTimeout = 30 * time.Second
	// maxRetrying bounds the Events that wait for another try.
	maxRetrying = 1024
)

// retries go on for about a quarter of an hour.
var retries = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.1, Steps: 11}

// Reporter is the program that an Event is from.
type Reporter struct{ component, controller string }

// The programs that write Events.
var (
	Operator = Reporter{component: "remora", controller: "remora.dev/operator"}
	Attacher = Reporter{component: "remora-attacher", controller: "remora-attacher"}
)

// Event is one thing to say about one object.
type Event struct {
	// About has the Event's namespace also if it refers to a Namespace.
	About           corev1.ObjectReference
	Reason, Message string
	Warning         bool
	// Key is the same for the occurrences that make one Event, among those of an object with one reason.
	Key string
}

// Recorder writes Events. An Event's name derives from its object, reason and key, so replicas and restarts add no copy.
type Recorder struct {
	core     rest.Interface
	reporter Reporter
	sent     *cache.LRUExpireCache
	retrying *semaphore.Weighted

	mu       sync.Mutex
	limiters *cache.LRUExpireCache
}

// NewRecorder returns a Recorder that writes through a client of the core API group.
func NewRecorder(core rest.Interface, reporter Reporter) *Recorder {
	return &Recorder{
		core: core, reporter: reporter, retrying: semaphore.NewWeighted(maxRetrying),
		sent: cache.NewLRUExpireCache(cacheSize), limiters: cache.NewLRUExpireCache(cacheSize),
	}
}

// Record writes an Event, unless it is a repeat or its object has had too many. If that fails, it goes on trying in the background.
func (r *Recorder) Record(ctx context.Context, event Event) {
	if r.isDue(event) {
		r.write(ctx, event)
	}
}

// Refuse is Record for a problem, with a span that shows it.
func (r *Recorder) Refuse(ctx context.Context, about corev1.ObjectReference, problem *reason.Problem) {
	problem = problem.Clipped()
	event := Event{About: about, Reason: problem.Code, Message: problem.Error(), Warning: true, Key: problem.Detail}
	if !r.isDue(event) {
		return
	}
	ctx, span := tracing.Start(ctx, "refuse", tracing.KeyNamespace.String(about.Namespace), tracing.KeyWorkload.String(about.Kind+"/"+about.Name))
	defer tracing.End(span, problem)
	r.write(ctx, event)
}

func (e Event) name() string {
	return names.Label(strings.ToLower(e.About.Name)) + "." + names.LongHash(string(e.About.UID), e.Reason, e.Key)
}

func (r *Recorder) isDue(event Event) bool {
	if _, sent := r.sent.Get(event.name()); sent || !r.limiter(event.About.UID).Allow() {
		return false
	}
	r.sent.Add(event.name(), struct{}{}, resendAfter)
	return true
}

func (r *Recorder) limiter(object types.UID) *rate.Limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	limiter, known := r.limiters.Get(object)
	if !known {
		limiter = rate.NewLimiter(rate.Every(refill), burst)
	}
	r.limiters.Add(object, limiter, burst*refill)
	return limiter.(*rate.Limiter)
}

func (r *Recorder) write(ctx context.Context, event Event) {
	now := metav1.Now()
	object := &corev1.Event{
		ObjectMeta:          metav1.ObjectMeta{Name: event.name(), Namespace: event.About.Namespace},
		InvolvedObject:      event.About,
		Type:                corev1.EventTypeNormal,
		Reason:              event.Reason,
		Message:             tracing.Cite(ctx, event.Message),
		Source:              corev1.EventSource{Component: r.reporter.component},
		ReportingController: r.reporter.controller,
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
	}
	if event.Warning {
		object.Type = corev1.EventTypeWarning
	}
	err := r.create(ctx, object)
	if err == nil {
		return
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("reason", event.Reason, "about", event.About.Kind+"/"+event.About.Name)
	giveUp := func(err error) {
		r.sent.Remove(object.Name)
		log.Error(err, "Cannot create an Event")
	}
	if !r.retrying.TryAcquire(1) {
		giveUp(err)
		return
	}
	go func() {
		defer r.retrying.Release(1)
		always := func(error) bool { return true }
		if err := retry.OnError(retries, always, func() error { return r.create(context.Background(), object) }); err != nil {
			giveUp(err)
		}
	}()
}

func (r *Recorder) create(ctx context.Context, event *corev1.Event) error {
	err := r.core.Post().Namespace(event.Namespace).Resource("events").Timeout(writeTimeout).Body(event).Do(ctx).Error()
	namespaceGone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if namespaceGone || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
