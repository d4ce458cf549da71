// Package cluster is the attacher's access to the API server: its caches, and the few things that it reads live or writes.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/telemetry/tracing"
)

// requestLimit bounds one call to the API server.
const requestLimit = 30 * time.Second

// Cluster is safe for concurrent use. What it returns from its caches must not be changed.
type Cluster struct {
	// Core and Remora are clients of those API groups, whose requests are spans.
	Core, Remora rest.Interface
	metadata     metadata.Interface

	pods       *store[*packedPod]
	carriers   *store[*v1alpha1.AgentCarrier]
	agents     *store[*v1alpha1.JavaAgent]
	reports    *store[*v1alpha1.JVMReport]
	namespaces *store[*metav1.PartialObjectMetadata]
	workloads  map[string]*store[*metav1.PartialObjectMetadata]
	budgets    budgets
	// watchLater maps each rare kind of workload to what starts its watch, once a pod has such an owner.
	watchLater map[string]func()
}

// Connect makes the clients. The caches are empty until Watch.
func Connect(config *rest.Config) (*Cluster, error) {
	traced := rest.CopyConfig(config)
	traced.Wrap(tracing.Transport)
	c := &Cluster{}
	var coreErr, remoraErr, metadataErr error
	c.Core, coreErr = CoreClient(traced)
	c.Remora, remoraErr = clientFor(rest.CopyConfig(traced), "/apis", v1alpha1.GroupVersion)
	c.metadata, metadataErr = metadata.NewForConfig(config)
	return c, errors.Join(coreErr, remoraErr, metadataErr)
}

// CoreClient returns a client of the core API group.
func CoreClient(config *rest.Config) (*rest.RESTClient, error) {
	config = rest.CopyConfig(config)
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return clientFor(config, "/api", corev1.SchemeGroupVersion)
}

func clientFor(config *rest.Config, path string, version schema.GroupVersion) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.APIPath = path
	config.GroupVersion = &version
	config.ContentType = runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}

// Carrier returns an AgentCarrier with the state of its JavaAgent, or nil.
func (c *Cluster) Carrier(namespace, name string) *v1alpha1.AgentCarrier {
	stored := c.carriers.get(namespace, name)
	if stored == nil {
		return nil
	}
	return new(c.following(stored))
}

// Carriers returns those that offer an agent to a namespace, each with the state of its JavaAgent. The one named first comes first.
func (c *Cluster) Carriers(namespace, first string) (carriers []v1alpha1.AgentCarrier) {
	for _, stored := range c.carriers.list(namespace) {
		switch {
		case stored.Spec.SourceOnly:
		case stored.Name == first:
			carriers = slices.Insert(carriers, 0, c.following(stored))
		default:
			carriers = append(carriers, c.following(stored))
		}
	}
	return carriers
}

func (c *Cluster) following(stored *v1alpha1.AgentCarrier) v1alpha1.AgentCarrier {
	carrier := *stored
	if key, owned := carrier.JavaAgent(); owned {
		carrier.Follow(c.agents.get(key.Namespace, key.Name))
	}
	return carrier
}

// IsPausedNow asks the API server whether the resource that a carrier's user wrote is paused.
func (c *Cluster) IsPausedNow(ctx context.Context, carrier *v1alpha1.AgentCarrier) (bool, error) {
	var resource interface {
		runtime.Object
		IsPaused() bool
	} = &v1alpha1.AgentCarrier{}
	get := c.Remora.Get().Name(carrier.Name).Timeout(requestLimit)
	if key, owned := carrier.JavaAgent(); owned {
		resource = &v1alpha1.JavaAgent{}
		get.Namespace(key.Namespace).Resource("javaagents")
	} else {
		get.Namespace(carrier.Namespace).Resource("agentcarriers")
	}
	if err := get.Do(ctx).Into(resource); err != nil {
		return false, fmt.Errorf("read whether agent %s is paused: %w", carrier.Name, err)
	}
	return resource.IsPaused(), nil
}

// Secret asks the API server for a Secret. It returns nil if there is none.
func (c *Cluster) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	switch err := c.Core.Get().Namespace(namespace).Resource("secrets").Name(name).Timeout(requestLimit).Do(ctx).Into(&secret); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read Secret %s: %w", name, err)
	}
	return &corev1.Secret{ObjectMeta: request.Trim(secret.ObjectMeta), Data: secret.Data}, nil
}

// Lookup is a request.Lookup. A pod can arrive before its owner does, so a miss is read live.
func (c *Cluster) Lookup(ctx context.Context, kind, namespace, name string) (metav1.Object, error) {
	if kind == request.KindNamespace {
		if found := c.namespaces.get("", name); found != nil {
			return found, nil
		}
		return nil, nil
	}
	if workload := c.workloads[kind].get(namespace, name); workload != nil {
		return workload, nil
	}
	workload, err := c.metadata.Resource(request.Workloads[kind]).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if watch := c.watchLater[kind]; err == nil && watch != nil {
		watch()
	}
	return workload, err
}
