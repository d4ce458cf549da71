//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/test/rig"
)

// TestCluster checks what the other tests take for granted, so that a fault of the cluster is
// not blamed on Remora.
func TestCluster(t *testing.T) {
	r := env.For(t)
	ns := r.Namespace("cluster-check")
	shop := rig.Deployment(ns, "shop", r.AppImage(), 1)
	r.Create(shop)
	for name, clusterIP := range map[string]string{"shop": "", "headless": corev1.ClusterIPNone} {
		r.Create(&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name},
			Spec: corev1.ServiceSpec{
				ClusterIP: clusterIP, Selector: shop.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: rig.AppPort}},
			},
		})
	}
	pod := r.Ready(shop)[0]

	assert.Equal(t, "17", r.Ask(pod, "/property/java.specification.version"))
	assert.Contains(t, pod.Status.ContainerStatuses[0].ImageID, "/shop@sha256:")
	for _, host := range []string{"shop", strings.ReplaceAll(pod.Status.PodIP, ".", "-") + ".headless"} {
		url := fmt.Sprintf("http://%s.%s.svc:%d/", host, ns, rig.AppPort)
		var inside, outside string
		r.Eventually(url, func() (err error) {
			if outside, err = r.Get(url); err == nil {
				inside, err = r.TryKubectl("exec", pod.Name, "--namespace", ns, "--", "wget", "-qO-", url)
			}
			return err
		})
		assert.Equal(t, "Hello from the shop", outside)
		assert.Equal(t, "Hello from the shop", inside)
	}
}
