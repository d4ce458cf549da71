package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"remora.dev/remora/internal/agent/request"
)

// addKubeFlags gives a command kubectl's connection flags.
func addKubeFlags(command *cobra.Command) *genericclioptions.ConfigFlags {
	flags := genericclioptions.NewConfigFlags(true)
	flags.AddFlags(command.Flags())
	_ = command.RegisterFlagCompletionFunc("namespace", completeNamespace(flags))
	return flags
}

// cluster is the namespace that kubectl's flags name.
type cluster struct {
	config    *rest.Config
	client    kubernetes.Interface
	metadata  metadata.Interface
	namespace string
}

func connect(kube *genericclioptions.ConfigFlags) (*cluster, error) {
	var c cluster
	var err error
	if c.config, err = kube.ToRESTConfig(); err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	if c.namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	c.config.QPS, c.config.Burst = 50, 100
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfig(c.config)
	return &c, err
}

func (c *cluster) objects(kind string) metadata.ResourceInterface {
	resource, isWorkload := request.Workloads[kind]
	if !isWorkload {
		resource = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	}
	return c.metadata.Resource(resource).Namespace(c.namespace)
}

// podsOf lists a target's pods that have not ended. It follows owners, since selectors may overlap.
func (c *cluster) podsOf(ctx context.Context, target target) ([]corev1.Pod, error) {
	if target.kind == request.KindPod {
		pod, err := c.client.CoreV1().Pods(c.namespace).Get(ctx, target.name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("read %s in namespace %s: %w", target, c.namespace, err)
		}
		return []corev1.Pod{*pod}, nil
	}
	owners, err := c.ownersIn(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("read %s in namespace %s: %w", target, c.namespace, err)
	}
	list, err := c.client.CoreV1().Pods(c.namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, fmt.Errorf("list the pods of %s: %w", target, err)
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || !controlledByAny(&pod, owners) })
	if len(pods) == 0 {
		return nil, fmt.Errorf("%s in namespace %s has no running pod", target, c.namespace)
	}
	return pods, nil
}

// ownersIn returns the UID of a workload, and those of its ReplicaSets or Jobs.
func (c *cluster) ownersIn(ctx context.Context, target target) ([]types.UID, error) {
	workload, err := c.objects(target.kind).Get(ctx, target.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	owners := []types.UID{workload.UID}
	between, indirect := request.Between[target.kind]
	if !indirect {
		return owners, nil
	}
	children, err := c.objects(between).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range children.Items {
		if controlledByAny(&children.Items[i], owners[:1]) {
			owners = append(owners, children.Items[i].UID)
		}
	}
	return owners, nil
}

func controlledByAny(object metav1.Object, owners []types.UID) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return controller != nil && slices.Contains(owners, controller.UID)
}
