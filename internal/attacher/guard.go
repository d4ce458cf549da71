package attacher

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// guard carries out the verdict on a pod. If it acted, the view is out of date.
func (a *attacher) guard(ctx context.Context, v *view) (acted bool, again time.Duration, err error) {
	if halt := v.plan.Halt(v.carrier); halt != nil && halt.Agent == "" {
		return true, 0, a.changeReport(ctx, v, func(report *v1alpha1.JVMReportStatus) { v.addHalt(report, *halt) })
	}
	verdict := v.judge(evidence{peers: func() []*corev1.Pod { return a.peers(v) }, log: func(container string) (string, error) { return a.readLog(ctx, v, container) }})
	if verdict.trial.Phase == "" {
		return false, verdict.again, nil
	}
	// A container can end before the watch shows that its pod is being deleted.
	var fresh corev1.Pod
	err = a.core.Get().Namespace(a.Namespace).Resource("pods").Name(v.pod.Name).Timeout(requestLimit).Do(ctx).Into(&fresh)
	switch {
	case apierrors.IsNotFound(err), err == nil && (fresh.UID != v.pod.UID || disrupted(&fresh)):
		return true, 0, nil
	case err != nil:
		return false, 0, err
	}
	return true, 0, a.carryOut(ctx, v, verdict)
}

func (a *attacher) carryOut(ctx context.Context, v *view, verdict verdict) error {
	name := "trial"
	if verdict.halt != nil {
		name = "halt"
	}
	ctx, span := v.startSpan(ctx, name)
	defer tracing.End(span, verdict.news)
	var applied bool
	if err := a.changeReport(ctx, v, func(report *v1alpha1.JVMReportStatus) { applied = v.apply(report, verdict) }); err != nil || !applied {
		return err
	}
	if verdict.news != nil {
		a.recordEvents(ctx, v, warningOf(verdict.news))
	}
	if verdict.halt == nil {
		return nil
	}
	metrics.Halt(verdict.halt.Code)
	if patch.HasSwitch(v.pod, v.name()) {
		if err := a.switchTo(ctx, v, offHalted); err != nil {
			return err
		}
	}
	return a.report(ctx, v, v.afterHalt(verdict.halt))
}

// apply puts a verdict into a report. Unless it halts, it gives way if another pod has moved the trial on meanwhile.
func (v *view) apply(report *v1alpha1.JVMReportStatus, verdict verdict) bool {
	stored := (&plan.Plan{Report: *report, Request: v.request}).Trial(v.name())
	if seen := v.plan.Trial(v.name()); verdict.halt == nil && (stored.Phase != seen.Phase || !stored.Since.Equal(&seen.Since)) {
		return false
	}
	report.Trials = append(slices.DeleteFunc(report.Trials, func(t v1alpha1.Trial) bool { return t.Agent == v.name() }), verdict.trial)
	switch container := verdict.trial.Container; {
	case verdict.halt != nil:
		v.addHalt(report, v.haltFor(verdict.halt))
	case verdict.liveOnly != nil:
		entry := v.entry(container, container)
		entry.NotAtStart, entry.StartFailed, entry.Resume = look.ObstacleOf(verdict.liveOnly), true, v.request.Resume
		look.Put(report, entry)
	case verdict.acquit && stored.Phase == v1alpha1.TrialHalted:
		report.Halts = slices.DeleteFunc(report.Halts, func(h v1alpha1.Halt) bool { return h.Agent == v.name() })
	case verdict.acquit:
		if entry := look.Find(report, v.entry(container, container)); entry != nil {
			entry.NotAtStart, entry.StartFailed, entry.Resume = nil, false, ""
		}
	}
	return true
}

func (v *view) addHalt(report *v1alpha1.JVMReportStatus, halt v1alpha1.Halt) {
	halt.Agent, halt.AgentUID = v.name(), v.carrier.Labels[v1alpha1.LabelAgentUID]
	if !slices.ContainsFunc(report.Halts, func(h v1alpha1.Halt) bool {
		return plan.SameHalt(h, halt) && h.Agent == halt.Agent && h.AgentUID == halt.AgentUID
	}) {
		report.Halts = append(report.Halts, halt)
	}
}

// afterHalt is the pod's status without the failures that caused the halt, so that they do not halt the workload again after a resume.
func (v *view) afterHalt(harm *failure) podstatus.Status {
	status := v.status
	status.AtStart, status.EarlyExits = v.atStart(), 0
	status.CausedHalt = status.CausedHalt || harm.container == "" || reason.AgentHoldsJVM.Is(harm.Problem)
	status.Containers = maps.Clone(status.Containers)
	maps.DeleteFunc(status.Containers, func(name string, _ podstatus.Container) bool { return v.diedOfAttach(name) != nil })
	if status.State != podstatus.Mounted {
		status.State, status.Reason, status.Message = podstatus.Failed, harm.Code, harm.Clipped().Error()
	}
	return status
}

// readLog reads enough of the log of a container's last run to show how its JVM began. Nothing of it is kept.
func (a *attacher) readLog(ctx context.Context, v *view, container string) (string, error) {
	const limit = 256 << 10
	previous := deliver.StatusOf(v.pod, container).State.Terminated == nil
	log, err := a.core.Get().Namespace(a.Namespace).Resource("pods").Name(v.pod.Name).SubResource("log").SetHeader("Accept", "*/*").
		Param("container", container).Param("previous", strconv.FormatBool(previous)).Param("limitBytes", strconv.Itoa(limit)).Timeout(requestLimit).DoRaw(ctx)
	// The kubelet tells in the log itself that it has removed the container.
	if err == nil && strings.HasPrefix(string(log), "unable to retrieve container logs") {
		return "", errors.New(string(log))
	}
	return string(log), err
}

// pruneHalts drops the halts that hold nothing any more.
func (a *attacher) pruneHalts(ctx context.Context) error {
	carrier := a.carriers.get(a.Agent)
	ours := func(halt v1alpha1.Halt) bool { return halt.Agent == a.Agent }
	halted := slices.DeleteFunc(a.reports.list(), func(report *v1alpha1.JVMReport) bool { return !slices.ContainsFunc(report.Status.Halts, ours) })
	if !a.servesChecked(carrier) || len(halted) == 0 {
		return nil
	}
	resumes, err := request.Resumes(ctx, a.lookup, a.Namespace, a.eachPod())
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
		err = errors.Join(err, a.updateReport(ctx, report.Name, func(stored *v1alpha1.JVMReport) {
			stored.Status.Halts = slices.DeleteFunc(stored.Status.Halts, func(halt v1alpha1.Halt) bool {
				return slices.ContainsFunc(ended, func(h v1alpha1.Halt) bool { return ours(halt) && plan.SameHalt(h, halt) && h.AgentUID == halt.AgentUID })
			})
		}))
	}
	return err
}
