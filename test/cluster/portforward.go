package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/utils/ptr"
)

// PortForward is Dial through the API server, as kubectl port-forward goes. It arrives on the pod's loopback.
func (c *Cluster) PortForward(ctx context.Context, address string) (net.Conn, error) {
	api, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	pod, port, err := resolve(ctx, api, address)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return nil, err
	}
	url := api.CoreV1().RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	stop, ready, failed := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{":" + port}, stop, ready, io.Discard, io.Discard)
	if err != nil {
		return nil, err
	}
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case err := <-failed:
		return nil, fmt.Errorf("dial %s: %w", address, err)
	case <-ready:
	}
	ports, _ := forwarder.GetPorts()
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", ports[0].Local))
	if err != nil {
		close(stop)
		return nil, err
	}
	return forwarded{conn, sync.OnceFunc(func() { close(stop) })}, nil
}

type forwarded struct {
	net.Conn
	stop func()
}

func (f forwarded) Close() error {
	defer f.stop()
	return f.Conn.Close()
}

// resolve finds the pod and port behind an address.
func resolve(ctx context.Context, api kubernetes.Interface, address string) (metav1.ObjectMeta, string, error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		host, port, err = throughService(ctx, api, host, port)
	}
	if err != nil {
		return metav1.ObjectMeta{}, "", err
	}
	pods, err := api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running,status.podIP=" + host})
	if err != nil {
		return metav1.ObjectMeta{}, "", err
	}
	if len(pods.Items) == 0 {
		return metav1.ObjectMeta{}, "", fmt.Errorf("no running pod has the address %s", host)
	}
	return pods.Items[0].ObjectMeta, port, nil
}

// throughService swaps a Service's address for that of one endpoint. Any other stays as it is.
func throughService(ctx context.Context, api kubernetes.Interface, host, port string) (string, string, error) {
	services, err := api.CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", "", err
	}
	for _, s := range services.Items {
		name := s.Name + "." + s.Namespace + ".svc.cluster.local"
		if dashed, ok := strings.CutSuffix(host, "."+name); ok {
			return strings.ReplaceAll(dashed, "-", "."), port, nil
		}
		i := slices.IndexFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port })
		if i >= 0 && (host == name || host == s.Spec.ClusterIP) {
			return endpoint(ctx, api, &s, s.Spec.Ports[i].Name)
		}
	}
	return host, port, nil
}

func endpoint(ctx context.Context, api kubernetes.Interface, s *corev1.Service, portName string) (string, string, error) {
	list, err := api.DiscoveryV1().EndpointSlices(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=" + s.Name})
	if err != nil {
		return "", "", err
	}
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			for _, p := range slice.Ports {
				if ptr.Deref(e.Conditions.Ready, true) && ptr.Deref(p.Name, "") == portName && p.Port != nil {
					return e.Addresses[0], strconv.Itoa(int(*p.Port)), nil
				}
			}
		}
	}
	return "", "", fmt.Errorf("the Service %s/%s has no ready endpoint", s.Namespace, s.Name)
}
