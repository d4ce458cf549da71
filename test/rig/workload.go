package rig

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/patch"
)

// Deployment describes a workload with the label app=NAME and one container, "app", that meets
// the restricted Pod Security level. A pod is ready once it listens on AppPort: drop the
// StartupProbe for an image that does not.
func Deployment(namespace, name, image string, replicas int32) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	container := corev1.Container{
		Name:  "app",
		Image: image,
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: AppPort}},
		// Unlike a readiness probe, this costs nothing once it has passed.
		StartupProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(AppPort)}},
			PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: 600,
		},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             ptr.To(true),
			AllowPrivilegeEscalation: ptr.To(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{container}, TerminationGracePeriodSeconds: ptr.To[int64](1)},
			},
		},
	}
}

// Pods lists, oldest first, the pods that match a label selector and are not being deleted.
func (r *Rig) Pods(namespace, selector string) []corev1.Pod {
	r.t.Helper()
	list, err := r.Clientset.CoreV1().Pods(namespace).List(r.ctx(), metav1.ListOptions{LabelSelector: selector})
	r.must(err)
	pods := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods
}

// WaitPods waits until Pods lists exactly count pods, all ready, and returns them.
func (r *Rig) WaitPods(namespace, selector string, count int) (pods []corev1.Pod) {
	r.t.Helper()
	r.Eventually(fmt.Sprintf("%d ready pods with %s", count, selector), func() error {
		if pods = r.Pods(namespace, selector); len(pods) != count {
			return fmt.Errorf("there are %d", len(pods))
		}
		for _, pod := range pods {
			if !slices.ContainsFunc(pod.Status.Conditions, isReady) {
				return fmt.Errorf("%s is %s and not ready", pod.Name, pod.Status.Phase)
			}
		}
		return nil
	})
	return pods
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

// Ready waits for the pods of a Deployment, and returns them oldest first.
func (r *Rig) Ready(d *appsv1.Deployment) []corev1.Pod {
	r.t.Helper()
	return r.WaitPods(d.Namespace, metav1.FormatLabelSelector(d.Spec.Selector), int(*d.Spec.Replicas))
}

// WaitAdmission waits until the webhook would inject a new pod of a Deployment, or leave it clean.
// The webhook reads the Deployment from a cache, which a busy node lets lag behind a changed annotation.
func (r *Rig) WaitAdmission(d *appsv1.Deployment, injected bool) {
	r.t.Helper()
	owners := r.Ready(d)[0].OwnerReferences
	r.Eventually("the webhook to see the annotations of "+d.Name, func() error {
		template := d.Spec.Template.DeepCopy()
		trial := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		trial.Namespace, trial.Name, trial.OwnerReferences = d.Namespace, "trial", owners
		if err := r.Client.Create(r.ctx(), trial, client.DryRunAll); err != nil || patch.Injected(trial) == injected {
			return err
		}
		return fmt.Errorf("a new pod would have %d init containers", len(trial.Spec.InitContainers))
	})
}

// Grow adds a replica to a Deployment, and returns the new pod once it is ready.
func (r *Rig) Grow(d *appsv1.Deployment) corev1.Pod {
	r.t.Helper()
	old := r.Ready(d)
	r.Kubectl("scale", "deployment/"+d.Name, "--namespace", d.Namespace, "--replicas", strconv.Itoa(len(old)+1))
	r.must(r.Client.Get(r.ctx(), client.ObjectKeyFromObject(d), d))
	return slices.DeleteFunc(r.Ready(d), func(p corev1.Pod) bool {
		return slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == p.UID })
	})[0]
}
