package attacher

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/request"
)

// changes reports whether change would alter what is on record for a pod.
func (v *view) changes(change func(*v1alpha1.JVMReportStatus)) bool {
	before := v.plan.Report
	if v.workload.Bare {
		before = look.InPod(v.pod, v.name())
	}
	return alters(before, change)
}

func alters(before v1alpha1.JVMReportStatus, change func(*v1alpha1.JVMReportStatus)) bool {
	after := before.DeepCopy()
	change(after)
	return !equality.Semantic.DeepEqual(&before, after)
}

// changeReport changes the report of a pod's workload, which it creates if need be, or what a bare pod holds in its place.
func (a *attacher) changeReport(ctx context.Context, v *view, change func(*v1alpha1.JVMReportStatus)) error {
	if v.workload.Bare {
		status := look.InPod(v.pod, a.Agent)
		change(&status)
		text, err := json.Marshal(status)
		if err != nil {
			return err
		}
		return a.patchPod(ctx, v, podPatch{Annotations: map[string]*string{v1alpha1.ReportAnnotationPrefix + a.Agent: new(string(text))}})
	}
	return a.changeReportOf(ctx, v.workload, change)
}

func (a *attacher) changeReportOf(ctx context.Context, owner request.Source, change func(*v1alpha1.JVMReportStatus)) error {
	empty := look.New(a.Namespace, owner)
	return a.updateReport(ctx, empty.Name, func(report *v1alpha1.JVMReport) {
		if !look.Belongs(report, owner) {
			report.Name, report.OwnerReferences, report.Spec, report.Status = empty.Name, empty.OwnerReferences, empty.Spec, empty.Status
		}
		change(&report.Status)
	})
}

// updateReport writes under an optimistic lock, since other attachers and the operator write the same object. If there is no
// report, change gets an empty one. Nothing is written if it leaves that as it is.
func (a *attacher) updateReport(ctx context.Context, name string, change func(*v1alpha1.JVMReport)) error {
	const resource = "jvmreports"
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 1}, raced, func() error {
		var stored, written v1alpha1.JVMReport
		write := a.remora.Put().Name(name)
		if err := a.remora.Get().Namespace(a.Namespace).Resource(resource).Name(name).Timeout(requestLimit).Do(ctx).Into(&stored); apierrors.IsNotFound(err) {
			write = a.remora.Post()
		} else if err != nil {
			return err
		}
		changed := stored.DeepCopy()
		if change(changed); equality.Semantic.DeepEqual(&stored, changed) {
			a.reports.wrote(&stored)
			return nil
		}
		if err := write.Namespace(a.Namespace).Resource(resource).Timeout(requestLimit).Body(changed).Do(ctx).Into(&written); err != nil {
			return err
		}
		a.reports.wrote(&written)
		return nil
	})
	if err != nil {
		return fmt.Errorf("write JVMReport %s: %w", name, err)
	}
	return nil
}
