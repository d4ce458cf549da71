// Package report reads a cluster for `remora status`, `explain` and `restart`. Only the last needs more than the right to read.
package report

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/restart"
)

// Reader reads one namespace, or all. It lists each kind once.
type Reader struct {
	// Uninstalled says that the cluster lacks Remora's kinds. Pods may still have its agents.
	Uninstalled bool

	client    client.Client
	namespace string
	carriers  map[string][]v1alpha1.AgentCarrier
	reports   map[client.ObjectKey]*v1alpha1.JVMReport
	// objects maps a kind to its objects.
	objects map[string]map[client.ObjectKey]metav1.Object
}

// NewClient returns a client that knows Remora's kinds.
func NewClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// NewReader connects to a cluster. An empty namespace means all.
func NewReader(ctx context.Context, config *rest.Config, namespace string) (*Reader, error) {
	c, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	r := &Reader{client: c, namespace: namespace, carriers: map[string][]v1alpha1.AgentCarrier{}, objects: map[string]map[client.ObjectKey]metav1.Object{}}
	// A list in a namespace that does not exist is empty, and no error.
	if namespace != "" && apierrors.IsNotFound(c.Get(ctx, client.ObjectKey{Name: namespace}, kube.Metadata(request.KindNamespace))) {
		return nil, fmt.Errorf("namespace %s does not exist", namespace)
	}
	carriers, err := kube.Carriers(ctx, c, namespace)
	if r.Uninstalled = meta.IsNoMatchError(err); r.Uninstalled {
		return r, nil
	}
	for _, carrier := range carriers {
		r.carriers[carrier.Namespace] = append(r.carriers[carrier.Namespace], carrier)
	}
	if err != nil {
		return nil, err
	}
	r.reports = map[client.ObjectKey]*v1alpha1.JVMReport{}
	reports, err := kube.Reports(ctx, c, namespace)
	for i := range reports {
		r.reports[client.ObjectKeyFromObject(&reports[i])] = &reports[i]
	}
	// Each pod's status still tells its own state.
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		err = nil
	}
	return r, err
}

func (r *Reader) report(namespace string, chain request.Chain) *v1alpha1.JVMReport {
	return r.reports[client.ObjectKey{Namespace: namespace, Name: names.Report(chain.Workload().Kind, chain.Workload().Name)}]
}

// lookup is a request.Lookup.
func (r *Reader) lookup(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
	if r.objects[kind] == nil {
		objects, err := r.load(ctx, kind)
		if err != nil {
			return nil, err
		}
		r.objects[kind] = objects
	}
	return r.objects[kind][client.ObjectKey{Namespace: namespace, Name: name}], nil
}

// lookupNew is lookup for a command that runs long enough to meet new owners.
func (r *Reader) lookupNew(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
	if object, err := r.lookup(ctx, kind, namespace, name); object != nil || err != nil || kind == request.KindNamespace {
		return object, err
	}
	return kube.Lookup(r.client)(ctx, kind, namespace, name)
}

func (r *Reader) load(ctx context.Context, kind string) (map[client.ObjectKey]metav1.Object, error) {
	objects := map[client.ObjectKey]metav1.Object{}
	if kind != request.KindNamespace {
		items, err := kube.List(ctx, r.client, kind, r.namespace)
		for i := range items {
			objects[client.ObjectKeyFromObject(&items[i])] = &items[i]
		}
		return objects, err
	}
	items, err := kube.Containing(ctx, r.client, r.namespace)
	for i := range items {
		objects[client.ObjectKeyFromObject(&items[i])] = &items[i]
	}
	if !apierrors.IsForbidden(err) {
		return objects, err
	}
	// A tenant may not read its own namespace, but each carrier has a copy of what that asks for.
	for namespace, carriers := range r.carriers {
		if copied := carriers[0].Status.Namespace; copied != nil {
			objects[client.ObjectKey{Name: namespace}] = &metav1.ObjectMeta{Name: namespace, UID: copied.UID, Annotations: copied.Annotations}
		}
	}
	return objects, nil
}

// eachPod visits a target's pods that have not ended.
func (r *Reader) eachPod(ctx context.Context, target Target, visit func(*corev1.Pod, request.Chain)) error {
	found := target == Target{}
	err := restart.EachPod(ctx, r.client, r.namespace, labels.Everything(), func(pod *corev1.Pod) error {
		chain, err := request.ChainOf(ctx, r.lookup, pod.Namespace, pod)
		if err == nil && pod.DeletionTimestamp == nil && target.has(pod, chain) {
			found = true
			visit(pod, chain)
		}
		return err
	})
	if err == nil && !found {
		_, err = r.get(ctx, target)
	}
	return err
}
