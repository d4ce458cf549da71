package attacher

import (
	"context"
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/internal/reason"
)

// eviction is policy/v1's Eviction, which is not worth linking that package for.
type eviction struct {
	metav1.TypeMeta `json:",inline"`

	Metadata      metav1.ObjectMeta    `json:"metadata"`
	DeleteOptions metav1.DeleteOptions `json:"deleteOptions"`
}

// evictIfDue evicts a pod that a halt has made evictable. If a disruption budget objects, it says when to try again.
func (a *attacher) evictIfDue(ctx context.Context, v *view) (again time.Duration, err error) {
	const what = "evict"
	if !v.evictable() {
		return 0, nil
	}
	m := a.retryStateOf(v)
	if wait := m.due(what, v.now); wait > 0 {
		return wait, nil
	}
	body, err := json.Marshal(eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		Metadata:      metav1.ObjectMeta{Name: v.pod.Name, Namespace: a.Namespace},
		DeleteOptions: *metav1.NewPreconditionDeleteOptions(string(v.pod.UID)),
	})
	if err != nil {
		return 0, err
	}
	err = a.core.Post().Namespace(a.Namespace).Resource("pods").Name(v.pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").MaxRetries(0).Timeout(requestLimit).Body(body).Do(ctx).Error()
	m.tried(what, v.now, maxBackoff)
	switch {
	case err == nil:
		a.recordEvents(ctx, v, warningOf(reason.InjectedPodEvicted.With("pod %s has agent %s and never became ready, so it was evicted", v.pod.Name, a.Agent)))
	case !apierrors.IsNotFound(err):
		a.recordEvents(ctx, v, warningOf(reason.EvictionRefused.With("pod %s has agent %s and never became ready, but cannot be evicted: %v", v.pod.Name, a.Agent, err)))
		return m.due(what, v.now), nil
	}
	return 0, nil
}
