package controller

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/cluster"
)

// changes reports whether change would alter what is on record for a pod.
func (v *subject) changes(change func(*v1alpha1.JVMReportStatus)) bool {
	before := v.Plan.Report
	if v.Workload.Bare {
		before = look.InPod(v.Pod, v.Name())
	}
	return alters(before, change)
}

func alters(before v1alpha1.JVMReportStatus, change func(*v1alpha1.JVMReportStatus)) bool {
	after := before.DeepCopy()
	change(after)
	return !equality.Semantic.DeepEqual(&before, after)
}

// changeReport changes the report of a pod's workload, which it creates if need be, or what a bare pod holds in its place.
func (c *Controller) changeReport(ctx context.Context, v *subject, change func(*v1alpha1.JVMReportStatus)) error {
	if v.Workload.Bare {
		status := look.InPod(v.Pod, v.Name())
		change(&status)
		text, err := json.Marshal(status)
		if err != nil {
			return err
		}
		return c.patchPod(ctx, v, cluster.PodPatch{Annotations: map[string]*string{v1alpha1.ReportAnnotationPrefix + v.Name(): new(string(text))}})
	}
	return c.changeReportOf(ctx, v.Pod.Namespace, v.Workload, change)
}

func (c *Controller) changeReportOf(ctx context.Context, namespace string, owner request.Source, change func(*v1alpha1.JVMReportStatus)) error {
	empty := look.New(namespace, owner)
	return c.cluster.UpdateReport(ctx, namespace, empty.Name, func(report *v1alpha1.JVMReport) {
		if !look.Belongs(report, owner) {
			report.Name, report.OwnerReferences, report.Spec, report.Status = empty.Name, empty.OwnerReferences, empty.Spec, empty.Status
		}
		change(&report.Status)
	})
}
