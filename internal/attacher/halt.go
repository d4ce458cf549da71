package attacher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// guard halts a workload that the agent appears to have harmed. If it acted, the view is out of date.
func (a *attacher) guard(ctx context.Context, v *view) (acted bool, err error) {
	harm := v.harm(a.pods.list)
	if harm == nil {
		return false, nil
	}
	// A session can see a JVM end before the watch shows that its pod is being deleted.
	var fresh corev1.Pod
	err = a.core.Get().Namespace(a.Namespace).Resource("pods").Name(v.pod.Name).Timeout(requestLimit).Do(ctx).Into(&fresh)
	switch {
	case apierrors.IsNotFound(err), err == nil && (fresh.UID != v.pod.UID || disrupted(&fresh)):
		return true, nil
	case err != nil:
		return false, err
	}

	ctx, span := v.startSpan(ctx, "halt")
	defer tracing.End(span, harm)
	halt := v1alpha1.Halt{
		Workload: v.workload.String(), Message: harm.Detail, Time: metav1.NewTime(v.now),
		SHA256: v.carrier.Status.Checked.SHA256, Revision: v.suspect(), Resume: v.request.Resume,
	}
	if err := a.changeHalts(ctx, func(halts []v1alpha1.Halt) []v1alpha1.Halt { return withHalt(halts, halt) }); err != nil {
		return false, err
	}
	metrics.Halt(harm.Code)
	a.recordEvents(ctx, v, warningOf(harm))
	return true, a.report(ctx, v, v.afterHalt(harm))
}

func withHalt(halts []v1alpha1.Halt, halt v1alpha1.Halt) []v1alpha1.Halt {
	if containsHalt(halts, halt) {
		return halts
	}
	return append(halts, halt)
}

func containsHalt(halts []v1alpha1.Halt, halt v1alpha1.Halt) bool {
	return slices.ContainsFunc(halts, func(h v1alpha1.Halt) bool {
		return h.Workload == halt.Workload && h.SHA256 == halt.SHA256 && h.Revision == halt.Revision && h.Resume == halt.Resume
	})
}

// afterHalt is the pod's status without the failures that caused the halt, so that they do not halt the workload again after a resume.
func (v *view) afterHalt(harm *reason.Problem) podstatus.Status {
	status := v.status
	status.AtStart, status.EarlyExits = v.atStart(), 0
	status.CausedHalt = status.CausedHalt || reason.CrashLoop.Is(harm)
	status.Containers = maps.Clone(status.Containers)
	maps.DeleteFunc(status.Containers, func(name string, _ podstatus.Container) bool { return v.diedOfAttach(name) != nil })
	if status.State != podstatus.Mounted {
		status.State, status.Reason, status.Message = podstatus.Failed, harm.Code, harm.Clipped().Error()
	}
	return status
}

// changeHalts rewrites the carrier's halts under an optimistic lock, since the operator writes the same status.
func (a *attacher) changeHalts(ctx context.Context, change func([]v1alpha1.Halt) []v1alpha1.Halt) error {
	a.haltMu.Lock()
	defer a.haltMu.Unlock()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var carrier v1alpha1.AgentCarrier
		if err := a.remora.Get().Namespace(a.Namespace).Resource("agentcarriers").Name(a.Agent).Timeout(requestLimit).Do(ctx).Into(&carrier); err != nil {
			return err
		}
		a.carriers.wrote(&carrier)
		halts := change(slices.Clone(carrier.Status.Halts))
		if len(halts) == len(carrier.Status.Halts) {
			return nil
		}
		status := struct {
			Halts []v1alpha1.Halt `json:"halts"`
		}{halts}
		written, err := a.patchCarrierStatus(ctx, metav1.ObjectMeta{ResourceVersion: carrier.ResourceVersion}, status)
		if err != nil {
			return fmt.Errorf("write the halts of AgentCarrier %s: %w", a.Agent, err)
		}
		a.carriers.wrote(written)
		return nil
	})
}

// pruneHalts drops the halts that hold nothing any more.
func (a *attacher) pruneHalts(ctx context.Context) error {
	carrier := a.carriers.get(a.Agent)
	if !a.servesChecked(carrier) || len(carrier.Status.Halts) == 0 {
		return nil
	}
	resumes := map[string][]string{}
	for _, pod := range a.pods.list() {
		chain, err := request.ChainOf(ctx, a.lookup, a.Namespace, pod)
		if err != nil {
			return err
		}
		resume, _, _ := chain.Nearest(v1alpha1.AnnotationResume)
		resumes[chain.Workload().String()] = append(resumes[chain.Workload().String()], strings.TrimSpace(resume))
	}
	ended := slices.DeleteFunc(slices.Clone(carrier.Status.Halts), func(halt v1alpha1.Halt) bool {
		return holds(halt, carrier.Status.Checked, resumes[halt.Workload], a.mayExist(halt))
	})
	if len(ended) == 0 {
		return nil
	}
	return a.changeHalts(ctx, func(halts []v1alpha1.Halt) []v1alpha1.Halt {
		return slices.DeleteFunc(halts, func(halt v1alpha1.Halt) bool { return containsHalt(ended, halt) })
	})
}

// holds reports whether a halt still stops a pod, or may stop a future one. Resumes has a value for each of the workload's pods.
func holds(halt v1alpha1.Halt, checked *v1alpha1.CheckedCarrier, resumes []string, workloadExists bool) bool {
	return checked.Is(halt.SHA256, halt.Revision) && (slices.Contains(resumes, halt.Resume) || (len(resumes) == 0 && workloadExists))
}

// mayExist gives a workload of a kind that we do not watch a day to make its next pod.
func (a *attacher) mayExist(halt v1alpha1.Halt) bool {
	kind, name, _ := strings.Cut(halt.Workload, "/")
	if workloads, watched := a.workloads[kind]; watched {
		return workloads.get(name) != nil
	}
	return kind != request.KindPod && time.Since(halt.Time.Time) < 24*time.Hour
}
