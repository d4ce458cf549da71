package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"remora.dev/remora/internal/request"
)

// attachTarget is a process on this machine if pid is set, and otherwise a pod or a workload.
type attachTarget struct {
	kind, name string
	pid        int
}

func (t attachTarget) String() string { return strings.ToLower(t.kind) + "/" + t.name }

// attachKinds maps kubectl's short names to the kinds.
var attachKinds = map[string]string{
	"po": request.KindPod, "deploy": request.KindDeployment, "rs": request.KindReplicaSet, "sts": request.KindStatefulSet,
	"ds": request.KindDaemonSet, "job": request.KindJob, "cj": request.KindCronJob,
}

// attachKind knows a kind by its singular, plural and short name, with or without its group.
func attachKind(word string) (string, bool) {
	word, group, _ := strings.Cut(strings.ToLower(word), ".")
	for short, kind := range attachKinds {
		if (word == short || strings.TrimSuffix(word, "s") == strings.ToLower(kind)) && (group == "" || group == request.Workloads[kind].Group) {
			return kind, true
		}
	}
	return "", false
}

func parseAttachTarget(text string) (attachTarget, error) {
	word, name, _ := strings.Cut(text, "/")
	if strings.EqualFold(word, "pid") {
		pid, err := strconv.ParseInt(name, 10, 32)
		if err != nil || pid <= 0 {
			return attachTarget{}, fmt.Errorf("%q is not a process ID", name)
		}
		return attachTarget{pid: int(pid)}, nil
	}
	kind, known := attachKind(word)
	switch {
	case name == "" || strings.Contains(name, "/"):
		return attachTarget{}, fmt.Errorf("the target %q is not KIND/NAME, such as pod/NAME, deployment/NAME or pid/N", text)
	case !known:
		return attachTarget{}, fmt.Errorf("cannot attach to a %q: use pod, deployment, replicaset, statefulset, daemonset, job, cronjob or pid", word)
	}
	return attachTarget{kind: kind, name: name}, nil
}

// attachCluster is the namespace that kubectl's flags name.
type attachCluster struct {
	config    *rest.Config
	client    kubernetes.Interface
	metadata  metadata.Interface
	namespace string
}

func (o *attachOptions) connect() (*attachCluster, error) {
	var c attachCluster
	var err error
	if c.config, err = o.kube.ToRESTConfig(); err != nil {
		return nil, fmt.Errorf("find the cluster: %w", err)
	}
	if c.namespace, _, err = o.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	c.config.QPS, c.config.Burst = 50, 100
	if c.client, err = kubernetes.NewForConfig(c.config); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfig(c.config)
	return &c, err
}

func (c *attachCluster) objects(kind string) metadata.ResourceInterface {
	resource, isWorkload := request.Workloads[kind]
	if !isWorkload {
		resource = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	}
	return c.metadata.Resource(resource).Namespace(c.namespace)
}

// podsOf lists a target's pods that have not ended. It follows owners, since selectors may overlap.
func (c *attachCluster) podsOf(ctx context.Context, target attachTarget) ([]corev1.Pod, error) {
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
func (c *attachCluster) ownersIn(ctx context.Context, target attachTarget) ([]types.UID, error) {
	workload, err := c.objects(target.kind).Get(ctx, target.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	owners := []types.UID{workload.UID}
	between, indirect := map[string]string{request.KindDeployment: request.KindReplicaSet, request.KindCronJob: request.KindJob}[target.kind]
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
