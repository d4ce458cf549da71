// Package request reads what a pod asks for from its own annotations, its workload's and its namespace's.
package request

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
)

// Source is an object that annotations are read from.
type Source struct {
	APIVersion  string
	Kind        string
	Name        string
	UID         types.UID
	Annotations map[string]string
	// Labels may be only Remora's own, but for a pod or a namespace.
	Labels     map[string]string
	Generation int64
	// Stored says that the object was read from the cluster, and is more than a name in a request.
	Stored bool
	// Bare marks a pod that is its own workload. A pod can also own others, as Spark's driver does.
	Bare bool
}

// String gives KIND/NAME.
func (s Source) String() string { return s.Kind + "/" + s.Name }

// Reference names the object for an Event in a namespace.
func (s Source) Reference(namespace string) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: s.APIVersion, Kind: s.Kind, Namespace: namespace, Name: s.Name, UID: s.UID}
}

// SourceOf makes a Source of a pod, a workload or a namespace.
func SourceOf(kind string, object metav1.Object) Source {
	apiVersion := "v1"
	if resource, ok := Workloads[kind]; ok {
		apiVersion = resource.GroupVersion().String()
	}
	name := object.GetName()
	if name == "" {
		name = object.GetGenerateName()
	}
	return Source{
		APIVersion: apiVersion, Kind: kind, Name: name, UID: object.GetUID(), Annotations: object.GetAnnotations(), Labels: object.GetLabels(),
		Generation: object.GetGeneration(), Stored: object.GetResourceVersion() != "",
	}
}

// Chain lists a pod, its owners and its namespace, nearest first.
type Chain []Source

// Workload is the pod's topmost owner, or the pod if it has none.
func (c Chain) Workload() Source {
	for i := len(c) - 1; i > 0; i-- {
		if c[i].Kind != KindNamespace {
			return c[i]
		}
	}
	pod := c[0]
	pod.Bare = true
	return pod
}

// Nearest returns the nearest value of an annotation, and the object that has it.
func (c Chain) Nearest(annotation string) (value string, from Source, found bool) {
	for _, source := range c {
		if value, found = source.Annotations[annotation]; found {
			return value, source, true
		}
	}
	return "", Source{}, false
}

// Lookup returns the metadata of a workload, or of a namespace (then namespace is empty).
// It returns nil for an object that does not exist.
type Lookup func(ctx context.Context, kind, namespace, name string) (metav1.Object, error)

// maxOwners bounds the walk: owner references can form a loop. Only an Experiment, below its Rollout, is one more.
const maxOwners = 2

// ChainOf finds the owners and the namespace of a pod.
func ChainOf(ctx context.Context, lookup Lookup, namespace string, pod metav1.Object) (Chain, error) {
	chain := append(make(Chain, 0, maxOwners+2), SourceOf(KindPod, pod))
	child, childKind := pod, KindPod
	for n := 0; n < maxOwners || (n == maxOwners && childKind == KindExperiment); n++ {
		ref := metav1.GetControllerOfNoCopy(child)
		if ref == nil {
			break
		}
		if IsCopy(childKind, child) {
			chain = chain[:len(chain)-1]
		}
		owner, err := findOwner(ctx, lookup, namespace, ref)
		if err != nil {
			return nil, err
		}
		if owner == nil {
			chain = append(chain, Source{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name, UID: ref.UID})
			break
		}
		chain = append(chain, SourceOf(ref.Kind, owner))
		child, childKind = owner, ref.Kind
	}
	object, err := lookup(ctx, KindNamespace, "", namespace)
	if err != nil {
		return nil, fmt.Errorf("read namespace %s: %w", namespace, err)
	}
	if object != nil {
		chain = append(chain, SourceOf(KindNamespace, object))
	}
	return chain, nil
}

// TemplateChain is the chain of a pod that a workload would create. Job holds the annotations of a CronJob's
// job template.
func TemplateChain(ctx context.Context, lookup Lookup, kind string, workload metav1.Object, pod metav1.Object, job map[string]string) (Chain, error) {
	owner := SourceOf(kind, workload)
	chain, err := ChainOf(ctx, lookup, workload.GetNamespace(), &metav1.ObjectMeta{
		Name: owner.Name, Annotations: pod.GetAnnotations(), Labels: pod.GetLabels(),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: kind, Name: owner.Name, UID: owner.UID, Controller: new(true)}},
	})
	if err == nil && kind == KindCronJob {
		chain = slices.Insert(chain, 1, SourceOf(KindJob, &metav1.ObjectMeta{Name: owner.Name, Annotations: job}))
	}
	return chain, err
}

// findOwner returns nil for an owner that is gone, or is of a kind whose annotations do not count.
func findOwner(ctx context.Context, lookup Lookup, namespace string, ref *metav1.OwnerReference) (metav1.Object, error) {
	if !Known(ref.APIVersion, ref.Kind) {
		return nil, nil
	}
	owner, err := lookup(ctx, ref.Kind, namespace, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("read %s/%s: %w", ref.Kind, ref.Name, err)
	}
	return owner, nil
}

// Resumes maps each workload, as KIND/NAME, to its pods' values of the resume annotation.
func Resumes[Pod metav1.Object](ctx context.Context, lookup Lookup, namespace string, pods iter.Seq[Pod]) (map[string][]string, error) {
	resumes := map[string][]string{}
	for pod := range pods {
		chain, err := ChainOf(ctx, lookup, namespace, pod)
		if err != nil {
			return nil, err
		}
		resume, _, _ := chain.Nearest(v1alpha1.AnnotationResume)
		resumes[chain.Workload().String()] = append(resumes[chain.Workload().String()], strings.TrimSpace(resume))
	}
	return resumes, nil
}
