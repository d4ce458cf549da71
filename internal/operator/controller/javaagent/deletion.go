package javaagent

import (
	"context"
	"errors"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/metrics"
)

func (r *reconciler) sees(namespace string) bool {
	return r.Watched.Has(namespace) || namespace == r.Namespace
}

// find returns nil for an agent that the cache lacks, or that is being deleted. The cache can keep one for a while after its
// namespace has gone, because the operator's Role went too.
func (r *reconciler) find(ctx context.Context, key client.ObjectKey) (*unstructured.Unstructured, error) {
	if !r.sees(key.Namespace) {
		return nil, nil
	}
	raw := newRaw()
	if err := r.cache.Get(ctx, key, raw); err != nil || raw.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	// A rollout evicts by what its last pass has stored, which the cache may not have yet.
	if _, rolls, _ := unstructured.NestedFieldNoCopy(raw.Object, "spec", "rollout"); rolls {
		if err := r.live.Get(ctx, key, raw); err != nil || raw.GetDeletionTimestamp() != nil {
			return nil, client.IgnoreNotFound(err)
		}
	}
	home, err := kube.Lookup(r.cache, r.live)(ctx, request.KindNamespace, "", key.Namespace)
	if err != nil || home == nil || home.GetDeletionTimestamp() != nil {
		return nil, err
	}
	return raw, nil
}

// cleanUp removes a deleted agent's carriers and keys. Owner references cannot reach across namespaces, and a finalizer
// would keep namespaces from being deleted once the operator is gone.
func (r *reconciler) cleanUp(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	r.authority.Forget(key)
	metrics.ForgetJavaAgent(key)
	carriers, err := r.carriersOf(ctx, key)
	if err != nil || (len(carriers) == 0 && !r.sees(key.Namespace)) {
		return reconcile.Result{}, err
	}
	// Namespaces can be read everywhere, while the operator's right to read a JavaAgent goes with its namespace.
	home, err := kube.Lookup(r.live)(ctx, request.KindNamespace, "", key.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	if home == nil || home.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, errors.Join(r.remove(ctx, carriers)...)
	}
	switch gone, err := r.deleted(ctx, key); {
	case err != nil:
		return reconcile.Result{}, err
	case gone:
		return reconcile.Result{}, errors.Join(append(r.remove(ctx, carriers), r.authority.Remove(ctx, key))...)
	case len(carriers) == 0:
		return reconcile.Result{}, nil
	}
	// The agent is too new for the cache, or cannot be read. A carrier older than the namespace is surely not its own.
	maps.DeleteFunc(carriers, func(_ string, carrier *v1alpha1.AgentCarrier) bool {
		return !carrier.CreationTimestamp.Time.Before(home.GetCreationTimestamp().Time)
	})
	return reconcile.Result{RequeueAfter: problemPeriod}, errors.Join(r.remove(ctx, carriers)...)
}

// deleted is false for an agent that cannot be read.
func (r *reconciler) deleted(ctx context.Context, key client.ObjectKey) (bool, error) {
	if !r.sees(key.Namespace) {
		return false, nil
	}
	var agent v1alpha1.JavaAgent
	err := r.live.Get(ctx, key, &agent)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return apierrors.IsNotFound(err) || agent.DeletionTimestamp != nil, client.IgnoreNotFound(err)
}
