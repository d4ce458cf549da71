package carrier

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/reason"
)

// maxHalts bounds the summary. The reports hold them all.
const maxHalts = 100

var haltsChange = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return len(e.Object.(*v1alpha1.JVMReport).Status.Halts) > 0 },
	DeleteFunc: func(e event.DeleteEvent) bool { return len(e.Object.(*v1alpha1.JVMReport).Status.Halts) > 0 },
	UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(e.ObjectOld.(*v1alpha1.JVMReport).Status.Halts, e.ObjectNew.(*v1alpha1.JVMReport).Status.Halts)
	},
}

// summarizeHalts lists the halts of the namespace's reports and bare pods. One that only the carrier holds stays, until the attacher
// has moved it to a report or it holds nothing any more.
func (h *hooks) summarizeHalts(ctx context.Context, carrier *v1alpha1.AgentCarrier, statuses []podWithStatus) error {
	reports, err := kube.Reports(ctx, h.client, carrier.Namespace)
	if err != nil || carrier.Status.Checked == nil {
		return err
	}
	var halts []v1alpha1.Halt
	pods := make([]metav1.Object, len(statuses))
	for i, pod := range statuses {
		pods[i] = pod.metadata
		halts = append(halts, slices.DeleteFunc(look.InPod(pod.metadata, carrier.Name).Halts, func(halt v1alpha1.Halt) bool {
			return halt.Workload != request.KindPod+"/"+pod.metadata.GetName() || !v1alpha1.Storable(halt.Time.Time)
		})...)
	}
	for i := range reports {
		halts = append(halts, reports[i].Status.Halts...)
	}
	halts = slices.DeleteFunc(halts, func(halt v1alpha1.Halt) bool { return halt.Agent != carrier.Name })
	slices.SortStableFunc(halts, func(a, b v1alpha1.Halt) int {
		return cmp.Or(b.Time.Compare(a.Time.Time), strings.Compare(a.Workload, b.Workload))
	})
	own := slices.DeleteFunc(slices.Clone(carrier.Status.Halts), func(halt v1alpha1.Halt) bool {
		return halt.Agent != "" || slices.ContainsFunc(halts, func(moved v1alpha1.Halt) bool { return plan.SameHalt(moved, halt) })
	})
	all := append(own, halts[:min(len(halts), maxHalts)]...)
	if carrier.Status.Halts = nil; len(all) == 0 {
		return nil
	}
	resumes, err := request.Resumes(ctx, kube.Lookup(h.client), carrier.Namespace, slices.Values(pods))
	for _, halt := range all {
		gone := halt.Agent == "" && len(resumes[halt.Workload]) == 0 && h.isGone(ctx, carrier.Namespace, halt)
		if plan.InForce(halt, carrier) && !plan.Resumed(halt, resumes[halt.Workload]) && !gone {
			halt.Message, halt.TerminationMessage = (&reason.Problem{Detail: halt.Message}).Clipped().Detail, ""
			carrier.Status.Halts = append(carrier.Status.Halts, halt)
		}
	}
	return err
}

// isGone is for a workload with no pod. One of a kind that we do not watch has a day to make its next.
func (h *hooks) isGone(ctx context.Context, namespace string, halt v1alpha1.Halt) bool {
	kind, name, _ := strings.Cut(halt.Workload, "/")
	if _, watched := request.Workloads[kind]; !watched && kind != request.KindPod {
		return clock.Since(halt.Time.Time) > 24*time.Hour
	}
	workload, err := kube.Lookup(h.client)(ctx, kind, namespace, name)
	return err == nil && workload == nil
}
