package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/guard"
	"remora.dev/remora/internal/attacher/schedule"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// guard carries out the verdict on a pod. If it acted, the view is out of date.
func (c *Controller) guard(ctx context.Context, v *subject) (acted bool, again time.Duration, err error) {
	if halt := v.Plan.Halt(v.Carrier); halt != nil && halt.Agent == "" {
		return true, 0, c.changeReport(ctx, v, func(report *v1alpha1.JVMReportStatus) { v.AddHalt(report, *halt) })
	}
	verdict := v.Judge(guard.Evidence{
		Peers: func() []*corev1.Pod { return c.cluster.Peers(ctx, v.Pod, v.Plan.Trial(v.Name()).Pod) },
		Log:   func(container string) (string, error) { return c.cluster.Log(ctx, v.Pod, container) },
	})
	if verdict.Trial.Phase == "" {
		return false, verdict.Again, nil
	}
	// A container can end before the watch shows that its pod is being deleted.
	fresh, err := c.cluster.PodNow(ctx, v.Pod.Namespace, v.Pod.Name)
	if err != nil {
		return false, 0, err
	}
	if fresh == nil || fresh.UID != v.Pod.UID || guard.Disrupted(fresh.Pod) {
		return true, 0, nil
	}
	return true, 0, c.carryOut(ctx, v, verdict)
}

func (c *Controller) carryOut(ctx context.Context, v *subject, verdict guard.Verdict) error {
	name := "trial"
	if verdict.Halt != nil {
		name = "halt"
	}
	ctx, span := v.startSpan(ctx, name)
	defer tracing.End(span, verdict.News)
	var applied bool
	if err := c.changeReport(ctx, v, func(report *v1alpha1.JVMReportStatus) { applied = v.Apply(report, verdict) }); err != nil || !applied {
		return err
	}
	if verdict.News != nil {
		c.recordEvents(ctx, v, decide.WarningOf(verdict.News))
	}
	if verdict.Halt == nil {
		return nil
	}
	metrics.Halt(v.Pod.Namespace, verdict.Halt.Code)
	if patch.HasSwitch(v.Pod, v.Name()) {
		if err := c.switchTo(ctx, v, guard.OffHalted); err != nil {
			return err
		}
	}
	return c.report(ctx, v, v.AfterHalt(verdict.Halt))
}

// pruneHalts drops the halts that hold nothing any more.
func (c *Controller) pruneHalts(ctx context.Context, key schedule.Key) error {
	carrier := c.cluster.Carrier(key.Namespace, key.Agent)
	ours := func(halt v1alpha1.Halt) bool { return halt.Agent == key.Agent }
	halted := slices.DeleteFunc(c.cluster.Reports(key.Namespace), func(report *v1alpha1.JVMReport) bool { return !slices.ContainsFunc(report.Status.Halts, ours) })
	if !isServed(carrier) || len(halted) == 0 {
		return nil
	}
	resumes, err := request.Resumes(ctx, c.cluster.Lookup, key.Namespace, c.cluster.EachPod(ctx, key.Namespace))
	if err != nil {
		return err
	}
	for _, report := range halted {
		ended := slices.DeleteFunc(slices.Clone(report.Status.Halts), func(halt v1alpha1.Halt) bool {
			return !ours(halt) || (plan.InForce(halt, carrier) && !plan.Resumed(halt, resumes[halt.Workload]))
		})
		if len(ended) == 0 {
			continue
		}
		err = errors.Join(err, c.cluster.UpdateReport(ctx, key.Namespace, report.Name, func(stored *v1alpha1.JVMReport) {
			stored.Status.Halts = slices.DeleteFunc(stored.Status.Halts, func(halt v1alpha1.Halt) bool {
				return slices.ContainsFunc(ended, func(h v1alpha1.Halt) bool { return ours(halt) && plan.SameHalt(h, halt) && h.AgentUID == halt.AgentUID })
			})
		}))
	}
	return err
}
