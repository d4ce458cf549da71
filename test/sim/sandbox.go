package sim

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// sandbox is one pod on the node.
type sandbox struct {
	pod        *corev1.Pod
	began      metav1.Time
	containers map[string]*container
	// ready is the pod's Ready condition.
	ready corev1.PodCondition
}

type container struct {
	status corev1.ContainerStatus
	// jvm is nil unless the container runs one.
	jvm *jvm
}

func (k *Kubelet) timestamp() metav1.Time { return metav1.NewTime(k.now()).Rfc3339Copy() }

// run starts each of a pod's containers that can start, and returns the pod's status. Init containers end at once.
func (k *Kubelet) run(ctx context.Context, key string, pod *corev1.Pod) corev1.PodStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	box := k.sandboxes[key]
	if box == nil || box.pod.UID != pod.UID {
		box = &sandbox{began: k.timestamp(), containers: map[string]*container{}}
		k.sandboxes[key] = box
		k.started = append(k.started, metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels})
	}
	box.pod = pod

	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &box.began, QOSClass: pod.Status.QOSClass}
	status.PodIP, status.PodIPs = "192.0.2.1", []corev1.PodIP{{IP: "192.0.2.1"}}
	initialized := true
	for i := range pod.Spec.InitContainers {
		one := k.start(ctx, box, &pod.Spec.InitContainers[i], initialized, true)
		initialized = initialized && hasSucceeded(one)
		status.InitContainerStatuses = append(status.InitContainerStatuses, one)
	}
	for i := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, k.start(ctx, box, &pod.Spec.Containers[i], initialized, false))
	}

	all := func(is func(corev1.ContainerStatus) bool) bool {
		return !slices.ContainsFunc(status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return !is(s) })
	}
	ready := corev1.ConditionFalse
	switch {
	case all(hasSucceeded):
		status.Phase = corev1.PodSucceeded
	case all(func(s corev1.ContainerStatus) bool { return s.Ready }):
		ready = corev1.ConditionTrue
	default:
		status.Phase = corev1.PodPending
	}
	if box.ready.Status != ready {
		box.ready = corev1.PodCondition{Type: corev1.PodReady, Status: ready, LastTransitionTime: k.timestamp()}
	}
	status.Conditions = slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	status.Conditions = append(status.Conditions, box.ready)
	return status
}

func hasSucceeded(status corev1.ContainerStatus) bool {
	return status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
}

// start starts a container unless it has been started, and returns its status.
func (k *Kubelet) start(ctx context.Context, box *sandbox, spec *corev1.Container, itsTurn, isInit bool) corev1.ContainerStatus {
	c := box.containers[spec.Name]
	if c == nil {
		c = &container{status: corev1.ContainerStatus{Name: spec.Name, Image: spec.Image}}
		box.containers[spec.Name] = c
	}
	if c.status.State.Running != nil || c.status.State.Terminated != nil {
		return c.status
	}
	if !itsTurn {
		c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
		return c.status
	}
	image, imageID, err := k.pull(spec.Image, func() string { return k.passwords(ctx, box.pod) })
	if err != nil {
		c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: err.Error()}
		return c.status
	}
	c.status.ImageID, c.status.ContainerID = imageID, "sim://"+strings.ToLower(rand.Text())

	message, exitCode, ended := k.runHelper(box.pod, spec, image)
	if ended || isInit {
		end := &corev1.ContainerStateTerminated{ExitCode: exitCode, Message: message, StartedAt: k.timestamp(), FinishedAt: k.timestamp(), ContainerID: c.status.ContainerID}
		c.status.State = corev1.ContainerState{Terminated: end}
		return c.status
	}
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: k.timestamp()}}
	c.status.Ready = true
	if !image.NoJVM {
		c.jvm = startJVM(box.pod, spec)
	}
	return c.status
}

// crash ends a container's run with an error. The next one starts at once.
func (k *Kubelet) crash(box *sandbox, c *container) {
	end := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: c.status.State.Running.StartedAt, FinishedAt: k.timestamp(), ContainerID: c.status.ContainerID}
	c.status.LastTerminationState = corev1.ContainerState{Terminated: end}
	c.status.State = corev1.ContainerState{}
	c.status.RestartCount++
	c.jvm = nil
	k.queue.Add(keyOf(box.pod))
}
