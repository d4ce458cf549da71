package rig

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/podstatus"
)

// Patience is how long a wait lasts before it fails. It allows for an emulated node on a busy machine.
const Patience = 10 * time.Minute

// Eventually polls until check returns nil. On a timeout it reports the last error.
func (r *Rig) Eventually(what string, check func() error) {
	r.t.Helper()
	start, reported := time.Now(), time.Now()
	for {
		err := check()
		switch {
		case err == nil:
			return
		case time.Since(start) > Patience:
			r.overdue = fmt.Sprintf("waited %s for %s: %v", Patience, what, err)
			r.t.Fatalf("%s", r.overdue)
		case time.Since(reported) > 30*time.Second:
			r.t.Logf("Still waiting for %s: %v", what, err)
			reported = time.Now()
		}
		r.pause(500 * time.Millisecond)
	}
}

func (r *Rig) pause(d time.Duration) {
	r.t.Helper()
	select {
	case <-r.ctx().Done():
		r.t.Fatalf("interrupted")
	case <-time.After(d):
	}
}

// WaitCondition waits until the object's current generation has a true condition of this type,
// and leaves that state in obj.
func (r *Rig) WaitCondition(obj client.Object, condition string) {
	r.t.Helper()
	r.Eventually(fmt.Sprintf("%s to be %s", obj.GetName(), condition), func() error {
		if err := r.Client.Get(r.ctx(), client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		r.must(err)
		r.must(runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &view))
		switch c := meta.FindStatusCondition(view.Status.Conditions, condition); {
		case c == nil:
			return fmt.Errorf("it has no %s condition", condition)
		case c.Status != metav1.ConditionTrue || c.ObservedGeneration != 0 && c.ObservedGeneration != obj.GetGeneration():
			return fmt.Errorf("at generation %d, %s: %s", c.ObservedGeneration, c.Reason, c.Message)
		}
		return nil
	})
}

// WaitStatus waits until Remora reports this state for an agent in a pod.
func (r *Rig) WaitStatus(pod corev1.Pod, agent string, state podstatus.State) podstatus.Status {
	r.t.Helper()
	var status podstatus.Status
	r.Eventually(fmt.Sprintf("%s to be %s in %s", agent, state, pod.Name), func() error {
		var now corev1.Pod
		if err := r.Client.Get(r.ctx(), client.ObjectKeyFromObject(&pod), &now); err != nil {
			return err
		}
		if status, _ = podstatus.Get(now.Annotations, agent); status.State != state {
			return fmt.Errorf("its status is %s", status)
		}
		return nil
	})
	return status
}

// Events lists the Events of a namespace.
func (r *Rig) Events(namespace string) []corev1.Event {
	r.t.Helper()
	var events corev1.EventList
	r.must(r.Client.List(r.ctx(), &events, client.InNamespace(namespace)))
	return events.Items
}

// WaitEvent waits for an Event with this reason on the named object, or on one whose name extends
// that with a dash, as a workload's pods do.
func (r *Rig) WaitEvent(namespace, name, reason string) corev1.Event {
	r.t.Helper()
	var found corev1.Event
	r.Eventually(fmt.Sprintf("the Event %s on %s", reason, name), func() error {
		var seen []string
		for _, found = range r.Events(namespace) {
			if strings.HasPrefix(found.InvolvedObject.Name+"-", name+"-") {
				if found.Reason == reason {
					return nil
				}
				seen = append(seen, found.Reason)
			}
		}
		return fmt.Errorf("there are only %v", seen)
	})
	return found
}
