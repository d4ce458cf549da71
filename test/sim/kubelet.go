package sim

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"remora.dev/remora/internal/agent/podstatus"
)

// Node is the name of the kubelet's node. It runs each pod that names no other.
const Node = "node"

// Kubelet schedules and runs pods, and serves exec.
type Kubelet struct {
	registry

	api   kubernetes.Interface
	dir   string
	now   func() time.Time
	pods  cache.Store
	queue workqueue.TypedRateLimitingInterface[string]

	// mu guards the sandboxes and all in them.
	mu        sync.Mutex
	sandboxes map[string]*sandbox
	// hanging holds the namespaces in which an exec gets no answer, until its channel is closed.
	hanging map[string]chan struct{}
	// open counts the execs of each namespace that have not ended, and started lists every pod that was ever run.
	open    map[string]int
	started []metav1.ObjectMeta
}

func startKubelet(ctx context.Context, config *rest.Config, dir string, now func() time.Time) (*Kubelet, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &Kubelet{
		api: api, dir: dir, now: now, sandboxes: map[string]*sandbox{}, hanging: map[string]chan struct{}{}, open: map[string]int{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, time.Second)),
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", k.serveExec)
	server := httptest.NewTLSServer(routes)
	context.AfterFunc(ctx, server.Close)
	context.AfterFunc(ctx, k.queue.ShutDown)

	_, err = api.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: Node}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(server.Listener.Addr().(*net.TCPAddr).Port)}},
		NodeInfo:        corev1.NodeSystemInfo{OperatingSystem: "linux", KubeletVersion: "v1.35.0"},
	}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}

	enqueue := func(item any) {
		key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(item) // Each item is a pod.
		k.queue.Add(key)
	}
	var informer cache.Controller
	k.pods, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.CoreV1().RESTClient(), "pods", "", fields.OneTermNotEqualSelector("spec.nodeName", Elsewhere)),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, after any) { enqueue(after) }, DeleteFunc: enqueue},
	})
	go informer.RunWithContext(ctx)
	for range 4 {
		go k.work(ctx)
	}
	return k, nil
}

// Elsewhere is the name of a node that does not exist. A test sets the status of its pods by itself.
const Elsewhere = "elsewhere"

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, stopped := k.queue.Get()
		if stopped {
			return
		}
		if err := k.sync(ctx, key); err != nil && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(key)
		} else {
			k.queue.Forget(key)
		}
		k.queue.Done(key)
	}
}

func (k *Kubelet) sync(ctx context.Context, key string) error {
	item, exists, _ := k.pods.GetByKey(key)
	if !exists {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.sandboxes, key)
		return nil
	}
	pod := item.(*corev1.Pod).DeepCopy()
	pods := k.api.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	case pod.Spec.NodeName == "":
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Name: Node}}
		return pods.Bind(ctx, binding, metav1.CreateOptions{})
	case podstatus.Finished(pod):
		return nil
	}
	status := k.run(ctx, key, pod)
	if status.Phase == corev1.PodPending {
		// The image may be pushed, or the Secret made.
		k.queue.AddAfter(key, 500*time.Millisecond)
	}
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return nil
	}
	pod.Status = status
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// passwords returns the content of a pod's pull Secrets.
func (k *Kubelet) passwords(ctx context.Context, pod *corev1.Pod) (all string) {
	for _, ref := range pod.Spec.ImagePullSecrets {
		if secret, err := k.api.CoreV1().Secrets(pod.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}); err == nil {
			all += string(secret.Data[corev1.DockerConfigJsonKey])
		}
	}
	return all
}

// Started lists the metadata of every pod that the kubelet has run, in order.
func (k *Kubelet) Started() []metav1.ObjectMeta {
	k.mu.Lock()
	defer k.mu.Unlock()
	return append([]metav1.ObjectMeta{}, k.started...)
}

// Hang leaves each exec in a namespace without an answer, until release is called.
func (k *Kubelet) Hang(namespace string) (release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	released := make(chan struct{})
	k.hanging[namespace] = released
	return sync.OnceFunc(func() { close(released) })
}

// OpenExecs counts the execs in a namespace that have not ended.
func (k *Kubelet) OpenExecs(namespace string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.open[namespace]
}

func keyOf(pod metav1.Object) string { return fmt.Sprint(pod.GetNamespace(), "/", pod.GetName()) }
