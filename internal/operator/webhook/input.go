package webhook

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
)

// ReadInput gathers the input for a pod from its metadata alone. It returns nil for a pod that asks for nothing.
// The cache answers nearly everything; live is asked for an owner that is too new for it.
func ReadInput(ctx context.Context, cache, live client.Reader, watched kube.Watched, pod *corev1.Pod) (*admission.Input, error) {
	in := &admission.Input{Pod: pod, Agents: kube.AgentsIn(cache, pod.Namespace)}
	var err error
	if watched.Has(pod.Namespace) {
		if in.Carriers, err = kube.Carriers(ctx, cache, pod.Namespace); err != nil {
			return nil, err
		}
	}
	if in.Chain, err = request.ChainOf(ctx, kube.Lookup(cache, live), pod.Namespace, pod); err != nil || !admission.Asks(pod, in.Chain, in.Carriers) {
		return nil, err
	}
	if len(in.Carriers) > 0 {
		var ranges corev1.LimitRangeList
		if err := cache.List(ctx, &ranges, client.InNamespace(pod.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("list LimitRanges: %w", err)
		}
		in.LimitRanges = ranges.Items
		in.Report, err = kube.Report(ctx, cache, pod.Namespace, in.Chain.Workload())
	}
	return in, err
}
