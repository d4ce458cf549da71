package admission

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
)

// crashFiles gives a pod its volume for crash files, if it asks for one. It returns the pod as the operations leave it, since an
// agent may need the same variable.
func (o *Outcome) crashFiles(pod *corev1.Pod, chain request.Chain) *corev1.Pod {
	wanted, problem := request.ReadCrashFiles(chain)
	o.refuse(problem)
	if _, ours := pod.Labels[v1alpha1.LabelComponent]; ours || wanted.Bytes == 0 {
		return pod
	}
	containers, problem := plan.Containers(pod, wanted.Containers)
	// A namespace's annotation also reaches pods that were never meant.
	if wanted.Blanket && (problem != nil || !look.MentionsJava(look.Container(pod, containers[0]))) {
		return pod
	}
	if problem != nil {
		o.refuse(problem)
		return pod
	}

	change := patch.New(pod)
	o.refuse(change.CrashFiles(wanted.Bytes, containers))
	if problem := change.Fits(); problem != nil {
		o.refuse(problem)
		return pod
	}
	changed, err := apply(pod, change.Operations)
	if err != nil {
		o.refuse(reason.Of(err))
		return pod
	}
	o.Operations = append(o.Operations, change.Operations...)
	return changed
}

func apply(pod *corev1.Pod, operations []patch.Operation) (*corev1.Pod, error) {
	encoded, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	if encoded, err = patch.Apply(encoded, operations); err != nil {
		return nil, err
	}
	changed := &corev1.Pod{}
	return changed, json.Unmarshal(encoded, changed)
}
