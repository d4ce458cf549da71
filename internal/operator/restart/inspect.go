// Package restart reads and evicts pods for package rollout: in the operator, and in `remora restart` with the user's rights.
package restart

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/agent/rollout"
	"remora.dev/remora/internal/operator/kube"
)

const pageSize = 200

// Inspector reads a workload as it is now.
type Inspector struct {
	// Live asks the API server. Lookup may be a cache, and is for the namespace and for owners between a pod and its workload.
	Live   client.Reader
	Lookup request.Lookup
}

// controller is a workload's object, and the pods that it is not deleting.
type controller struct {
	*rollout.Controller
	selector labels.Selector
	pods     []*corev1.Pod
	consent  request.Consent
}

// Inspect gives a workload's pods to an observer that has none yet, and returns what that makes of them.
func (i Inspector) Inspect(ctx context.Context, observer *rollout.Observer, w rollout.Workload) (rollout.Workload, error) {
	top, err := i.controller(ctx, w.Namespace, w.Source)
	if err != nil {
		return w, err
	}
	report, err := kube.Report(ctx, i.Live, w.Namespace, w.Source)
	if err != nil && !meta.IsNoMatchError(err) {
		return w, fmt.Errorf("read the report of %s: %w", w.Source, err)
	}
	lookup := func(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
		if top.Controller != nil && kind == w.Kind && name == w.Name {
			return top.Controller, nil
		}
		return i.Lookup(ctx, kind, namespace, name)
	}
	// Under another operator's resource there may be several.
	controllers := map[string]*controller{w.String(): top}
	err = EachPod(ctx, i.Live, w.Namespace, top.selector, func(pod *corev1.Pod) error {
		chain, err := request.ChainOf(ctx, lookup, w.Namespace, pod)
		if err != nil || chain.Workload().UID != w.UID {
			return err
		}
		observer.Add(pod, chain, report)
		for _, owner := range slices.Backward(chain) {
			if !request.Known(owner.APIVersion, owner.Kind) || pod.DeletionTimestamp != nil {
				continue
			}
			if controllers[owner.String()] == nil {
				if controllers[owner.String()], err = i.controller(ctx, w.Namespace, owner); err != nil {
					return err
				}
			}
			c := controllers[owner.String()]
			c.pods, c.consent = append(c.pods, pod), request.ReadRestart(chain)
			break
		}
		return nil
	})
	if err != nil {
		return w, err
	}
	seen := rollout.Workload{Namespace: w.Namespace, Source: w.Source}
	if found := observer.Workloads(); len(found) > 0 {
		seen = found[0]
	}
	for _, c := range controllers {
		if c.Controller != nil {
			seen.Count(c.Controller, c.pods, c.consent)
		}
	}
	// One that was deleted wants no pod.
	seen.Counted = seen.Counted || (len(seen.Pods) == 0 && request.Workloads[w.Kind].Resource != "")
	return seen, nil
}

// controller has no Controller for an object that is gone, or of a kind that Remora cannot read.
func (i Inspector) controller(ctx context.Context, namespace string, owner request.Source) (*controller, error) {
	c := &controller{selector: labels.Everything()}
	if _, known := request.Workloads[owner.Kind]; !known {
		return c, nil
	}
	raw := &unstructured.Unstructured{}
	raw.SetGroupVersionKind(kube.Metadata(owner.Kind).GroupVersionKind())
	switch err := i.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: owner.Name}, raw); {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || (err == nil && raw.GetUID() != owner.UID):
		return c, nil
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", owner, err)
	}
	c.Controller = &rollout.Controller{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, c.Controller); err != nil {
		return nil, fmt.Errorf("read %s: %w", owner, err)
	}
	// The selector only spares a list of the whole namespace, so its plain labels will do.
	path := []string{"spec", "selector", "matchLabels"}
	if owner.Kind == request.KindReplicationController || owner.Kind == request.KindDeploymentConfig {
		path = path[:2]
	}
	plain, _, _ := unstructured.NestedStringMap(raw.Object, path...)
	c.selector = labels.SelectorFromSet(plain)
	return c, nil
}

// EachPod visits the pods that have not ended, in one namespace or with an empty name in all.
func EachPod(ctx context.Context, live client.Reader, namespace string, selector labels.Selector, visit func(*corev1.Pod) error) error {
	for next := ""; ; {
		var page corev1.PodList
		if err := live.List(ctx, &page, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return fmt.Errorf("list pods: %w", err)
		}
		for _, pod := range page.Items {
			if podstatus.Finished(&pod) {
				continue
			}
			if err := visit(&pod); err != nil {
				return err
			}
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}
