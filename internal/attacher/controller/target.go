package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/schedule"
	"remora.dev/remora/internal/names"
)

// Statuses that only say that a pod waits are written at this rate per second in each target, after a burst.
const waitingRate, waitingBurst = 2, 20

// target is what the attacher holds in memory for one agent in one namespace.
type target struct {
	namespace, agent string
	carrier          types.UID

	canaries *canary.Tracker
	turns    *decide.Turns
	// retryStates maps a pod's name to its *retryState.
	retryStates sync.Map
	// waitingWrites paces the statuses that only say that a pod waits for its turn.
	waitingWrites *rate.Limiter
	// awaitsFiles says that a pod has missed the agent's files.
	awaitsFiles atomic.Bool

	secretsMu sync.Mutex
	secrets   secrets
}

// secrets are a carrier's Secrets, as of the version in its status.
type secrets struct {
	version          string
	tls, credentials *corev1.Secret
}

func (t *target) key(item string) schedule.Key {
	return schedule.Key{Namespace: t.namespace, Agent: t.agent, Item: item}
}

// targets holds each target by its namespace and its agent. The zero value is ready for use.
type targets struct {
	mu  sync.RWMutex
	all map[string]map[string]*target
}

func (ts *targets) get(namespace, agent string) *target {
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	return ts.all[namespace][agent]
}

func (ts *targets) in(namespace string) []*target {
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	return slices.Collect(maps.Values(ts.all[namespace]))
}

func (ts *targets) of(agent string) (found []*target) {
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	for _, byAgent := range ts.all {
		if t := byAgent[agent]; t != nil {
			found = append(found, t)
		}
	}
	return found
}

func (ts *targets) put(t *target) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.all == nil {
		ts.all = map[string]map[string]*target{}
	}
	if ts.all[t.namespace] == nil {
		ts.all[t.namespace] = map[string]*target{}
	}
	ts.all[t.namespace][t.agent] = t
}

func (ts *targets) remove(namespace, agent string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	delete(ts.all[namespace], agent)
	if len(ts.all[namespace]) == 0 {
		delete(ts.all, namespace)
	}
}

// isServed reports whether the attacher has work to do for a carrier, which may be nil, and the rights to do it.
func isServed(carrier *v1alpha1.AgentCarrier) bool {
	if carrier == nil || carrier.DeletionTimestamp != nil || carrier.AgentState == v1alpha1.AgentGone {
		return false
	}
	return carrier.Status.AttacherBound && carrier.Status.Checked != nil
}

// syncTarget follows a change to a carrier. That can change the plans for the other agents of its namespace too.
func (c *Controller) syncTarget(ctx context.Context, key schedule.Key) {
	carrier, known := c.cluster.Carrier(key.Namespace, key.Agent), c.targets.get(key.Namespace, key.Agent)
	switch {
	case !isServed(carrier):
		c.targets.remove(key.Namespace, key.Agent)
	case known == nil || known.carrier != carrier.UID:
		c.targets.put(c.newTarget(ctx, carrier))
	}
	c.RequestsChanged(key.Namespace)
}

// newTarget reads from the pods' statuses which canaries are under way or have survived, before any attach can start.
func (c *Controller) newTarget(ctx context.Context, carrier *v1alpha1.AgentCarrier) *target {
	t := &target{
		namespace: carrier.Namespace, agent: carrier.Name, carrier: carrier.UID,
		turns: decide.NewTurns(), waitingWrites: rate.NewLimiter(waitingRate, waitingBurst),
	}
	t.canaries = canary.NewTracker(func(pod string) { c.queue.Add(t.key(pod)) })
	for pod := range c.cluster.EachPod(ctx, t.namespace) {
		if !wasAttached(pod, t.agent) {
			continue
		}
		if v, _ := c.observe(ctx, t, pod.Name); v != nil {
			t.canaries.Update(pod.Name, v.CanaryState(v.Status))
		}
	}
	return t
}

func wasAttached(pod *corev1.Pod, agent string) bool {
	status, _ := podstatus.Get(pod.Annotations, agent)
	for _, record := range status.Containers {
		if !record.AttachTime.IsZero() {
			return true
		}
	}
	return false
}

// addSecrets gives a view its carrier's Secrets. It asks the API server only when the carrier's status shows a new version of them.
func (c *Controller) addSecrets(ctx context.Context, v *subject) error {
	t := v.target
	t.secretsMu.Lock()
	defer t.secretsMu.Unlock()
	if version := v.Carrier.Status.Secrets; version != t.secrets.version {
		tls, err := c.cluster.Secret(ctx, t.namespace, names.TLSSecret(t.agent))
		if err != nil {
			return err
		}
		credentials, err := c.cluster.Secret(ctx, t.namespace, names.CredentialsSecret(t.agent))
		if err != nil {
			return err
		}
		t.secrets = secrets{version: version, tls: tls, credentials: credentials}
	}
	v.TLS, v.Credentials = t.secrets.tls, t.secrets.credentials
	return nil
}
