package rig

import (
	"bufio"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

// BytemanPort is where the agent of BytemanAgent listens.
const BytemanPort = 9091

// BytemanAgent describes a JavaAgent named byteman. With no targets it serves its own namespace.
func (r *Rig) BytemanAgent(namespace string, targets ...string) *v1alpha1.JavaAgent {
	r.t.Helper()
	return &v1alpha1.JavaAgent{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "byteman"},
		Spec: v1alpha1.JavaAgentSpec{
			TargetNamespaces: targets,
			Agent: v1alpha1.Agent{
				Image: r.once("byteman", func() string { return r.Carrier(r.Tool("byteman")) }),
				Args:  fmt.Sprintf("listener:true,address:0.0.0.0,port:%d", BytemanPort),
			},
		},
	}
}

// Byteman sends a command, such as "VERSION", to Byteman's listener in a pod, and returns the reply.
func (r *Rig) Byteman(pod corev1.Pod, command string) (string, error) {
	conn, err := r.Dial(r.ctx(), "tcp", net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(BytemanPort)))
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	if _, err := fmt.Fprintln(conn, command); err != nil {
		return "", err
	}
	var reply []string
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if lines.Text() == "OK" {
			return strings.Join(reply, "\n"), nil
		}
		reply = append(reply, lines.Text())
	}
	return "", fmt.Errorf("no OK from Byteman in %s, only %q", pod.Name, reply)
}

// WaitByteman waits until Byteman answers in a pod, and returns the version that it gives.
func (r *Rig) WaitByteman(pod corev1.Pod) (version string) {
	r.t.Helper()
	r.Eventually("Byteman to answer in "+pod.Name, func() (err error) {
		version, err = r.Byteman(pod, "VERSION")
		return err
	})
	return version
}
