package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/attacher/deliver"
)

// Pod is a trimmed pod, with the facts of the whole one.
type Pod struct {
	*corev1.Pod

	Facts look.Facts
}

// Pod returns nil for a pod that the cache does not have.
func (c *Cluster) Pod(ctx context.Context, namespace, name string) (*Pod, error) {
	return c.unpack(ctx, c.pods.get(namespace, name))
}

func (c *Cluster) unpack(ctx context.Context, packed *packedPod) (*Pod, error) {
	switch {
	case packed == nil:
		return nil, nil
	case packed.body == nil:
		return c.PodNow(ctx, packed.Namespace, packed.Name)
	}
	return packed.body.unpack(), nil
}

// PodNow asks the API server for a pod. It returns nil if there is none.
func (c *Cluster) PodNow(ctx context.Context, namespace, name string) (*Pod, error) {
	var pod corev1.Pod
	switch err := c.Core.Get().Namespace(namespace).Resource("pods").Name(name).Timeout(requestLimit).Do(ctx).Into(&pod); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read pod %s: %w", name, err)
	}
	return &Pod{Pod: TrimPod(&pod), Facts: look.FactsOf(&pod)}, nil
}

// PodNames lists those of a namespace, in order.
func (c *Cluster) PodNames(namespace string) (podNames []string) {
	for _, packed := range c.pods.list(namespace) {
		podNames = append(podNames, packed.Name)
	}
	slices.Sort(podNames)
	return podNames
}

// EachPod yields the pods of a namespace, one at a time.
func (c *Cluster) EachPod(ctx context.Context, namespace string) iter.Seq[*corev1.Pod] {
	return c.each(ctx, namespace, func(*packedPod) bool { return true })
}

// FilesPods lists the pods that hold a carrier's files.
func (c *Cluster) FilesPods(ctx context.Context, namespace, carrier string) []*corev1.Pod {
	return slices.Collect(c.each(ctx, namespace, func(packed *packedPod) bool { return packed.filesOf == carrier }))
}

// Peers lists the pods that the guard may compare one with: some of its controller's that are not ready, and the one named also.
func (c *Cluster) Peers(ctx context.Context, pod *corev1.Pod, also string) []*corev1.Pod {
	const limit = 100
	own, found := c.pods.get(pod.Namespace, pod.Name), 0
	return slices.Collect(c.each(ctx, pod.Namespace, func(other *packedPod) bool {
		failingSibling := own != nil && other.controller == own.controller && !other.ready
		if failingSibling {
			found++
		}
		return other.Name == also || (failingSibling && found <= limit)
	}))
}

// each skips a pod that has to be read from the API server, and cannot be.
func (c *Cluster) each(ctx context.Context, namespace string, wanted func(*packedPod) bool) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, packed := range c.pods.list(namespace) {
			if !wanted(packed) {
				continue
			}
			if pod, _ := c.unpack(ctx, c.pods.get(namespace, packed.Name)); pod != nil && !yield(pod.Pod) {
				return
			}
		}
	}
}

// PodPatch is the metadata of a merge patch. A nil value removes its key.
type PodPatch struct {
	// UID keeps the patch off a new pod of the same name. PatchPod sets it.
	UID         types.UID          `json:"uid"`
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// PatchPod returns the pod as it is then stored, trimmed.
func (c *Cluster) PatchPod(ctx context.Context, pod *corev1.Pod, patch PodPatch) (*corev1.Pod, error) {
	patch.UID = pod.UID
	body, err := json.Marshal(map[string]PodPatch{"metadata": patch})
	if err != nil {
		return nil, err
	}
	var written corev1.Pod
	err = c.Core.Patch(types.MergePatchType).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Timeout(requestLimit).Body(body).Do(ctx).Into(&written)
	if err != nil {
		return nil, fmt.Errorf("patch pod %s: %w", pod.Name, err)
	}
	c.pods.wrote(&written)
	return TrimPod(&written), nil
}

// Log reads enough of the log of a container's last run to show how its JVM began.
func (c *Cluster) Log(ctx context.Context, pod *corev1.Pod, container string) (string, error) {
	const limit = 256 << 10
	previous := deliver.StatusOf(pod, container).State.Terminated == nil
	log, err := c.Core.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").SetHeader("Accept", "*/*").
		Param("container", container).Param("previous", strconv.FormatBool(previous)).Param("limitBytes", strconv.Itoa(limit)).Timeout(requestLimit).DoRaw(ctx)
	// The kubelet tells in the log itself that it has removed the container.
	if err == nil && strings.HasPrefix(string(log), "unable to retrieve container logs") {
		return "", errors.New(string(log))
	}
	return string(log), err
}
