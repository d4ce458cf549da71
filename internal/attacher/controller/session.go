package controller

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/view"
	"remora.dev/remora/internal/clock"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// run carries out the session of steps[due], and reports what came of it.
func (c *Controller) run(ctx context.Context, v *subject, steps []decide.Step, due int) error {
	s, began := &steps[due], clock.Now()
	key := v.AttemptKey(*s)
	span := trace.SpanFromContext(ctx)
	if !s.Routine {
		ctx, span = v.startSpan(ctx, string(s.Mode))
	}
	span.SetAttributes(tracing.KeyContainer.String(s.Container))

	var result deliver.Result
	var err error
	if s.Mode == wire.Attach {
		result, err = c.attach(ctx, v, steps, due)
	} else {
		result, err = c.runner.Run(ctx, v.Session(*s))
	}
	if ctx.Err() != nil {
		span.End()
		return ctx.Err()
	}
	problem := result.Problem
	if err != nil {
		problem = reason.Of(err)
	}
	v.Now = clock.Now()
	s.Record, v.memory.lastSession = v.After(*s, result, err), v.Now
	v.memory.tried(key, v.Now, backoffLimit(s.Record, err))
	if s.Mode == wire.Attach {
		count(v.Pod.Namespace, result, problem, v.Now.Sub(began))
	}

	err = c.report(ctx, v, v.Summarize(steps, v.LastCallbackProblem()))
	tracing.End(span, problem)
	return err
}

// attach runs a session that may load the agent.
func (c *Controller) attach(ctx context.Context, v *subject, steps []decide.Step, due int) (deliver.Result, error) {
	if v.Request.TLS && !v.Labelled() {
		if err := c.patchPod(ctx, v, cluster.PodPatch{Labels: map[string]*string{v1alpha1.TLSLabelPrefix + v.Name(): new("true")}}); err != nil {
			return deliver.Result{}, err
		}
		v.Reloads = v.Agent.ReloadsCertificates
	}
	s := &steps[due]
	session := v.Session(*s)
	session.Request.JAR.Size, session.Request.JAR.Tree = v.files.Tree.Size(), v.files.Tree
	session.JAR = agentjar.Stream(v.files.Tree)
	if ptr.Deref(v.Carrier.Spec.Attacher.DirectCopy, true) {
		session.JARServer = c.jarServer
	}
	if err := v.files.AddText(&session.Request.Agent); err != nil {
		return deliver.Result{}, err
	}

	before := s.Record
	// This runs while the helper copies the files, and the helper loads nothing until it has passed.
	begin := sync.OnceValue(func() error { return c.beginAttach(ctx, v, steps, due) })
	var refusal error
	session.MayLoad = func() error {
		refusal = begin()
		return refusal
	}
	// The helper has to get there before it can look, so finding starts now.
	_, phase := tracing.Start(ctx, string(wire.PhaseFind))
	var copied bool
	session.OnPhase = func(next wire.Phase) {
		if next == wire.PhaseFind {
			return
		}
		copied = copied || next == wire.PhaseCopy
		phase.End()
		_, phase = tracing.Start(ctx, string(next))
		_ = begin() // MayLoad gives the error to the helper.
	}
	result, err := c.runner.Run(ctx, session)
	if refusal != nil {
		result.Outcome, result.Problem, err = wire.Retry, reason.Of(refusal), nil
	}
	if copied && err == nil {
		metrics.JARCopy(result.Direct)
	}
	if err != nil {
		tracing.End(phase, err)
	} else {
		tracing.End(phase, result.Problem)
	}
	leftAlone := err == nil && (result.Outcome == wire.Retry || result.Outcome == wire.Refused)
	if leftAlone && !reason.AgentLoading.Is(result.Problem) {
		s.Record = before
	}
	return result, err
}

// beginAttach records the attach in the pod's status, and then makes sure that the agent is not paused. Whoever pauses does the
// reverse, so either the attach sees the pause, or the pause waits for the attach.
func (c *Controller) beginAttach(ctx context.Context, v *subject, steps []decide.Step, due int) error {
	v.Now = clock.Now()
	steps[due].Record = v.BeforeAttach(steps[due])
	if err := c.report(ctx, v, v.Summarize(steps, nil)); err != nil {
		return err
	}
	paused, err := c.cluster.IsPausedNow(ctx, v.Carrier)
	if paused {
		return reason.Paused.With("agent %s is paused", v.Name())
	}
	return err
}

// startSpan hangs an attach under the annotation that asked for it, and all else under the pod's last span.
func (v *subject) startSpan(ctx context.Context, name string) (context.Context, trace.Span) {
	if v.Status.TraceID != "" && (name != string(wire.Attach) || v.AtStart()) {
		ctx = tracing.Continue(ctx, v.Status.TraceID, v.Status.SpanID)
	} else if v.Request.From.Kind != request.KindRule {
		ctx = tracing.Caused(ctx, v.Request.Cause())
	}
	return tracing.Start(ctx, name,
		tracing.KeyNamespace.String(v.Pod.Namespace), tracing.KeyPod.String(v.Pod.Name),
		tracing.KeyWorkload.String(v.Workload.String()), tracing.KeyAgent.String(v.Name()))
}

// backoffLimit retries sooner where the helper answers and the problem is transient.
func backoffLimit(record podstatus.Container, err error) time.Duration {
	transient := record.State == podstatus.Loaded || record.State == podstatus.Injected || view.IsOneOf(record.Reason, reason.JVMStarting, reason.AgentLoading)
	if transient && err == nil && record.Reason != reason.ServerNotReached.Code {
		return shortBackoff
	}
	return maxBackoff
}

func count(namespace string, result deliver.Result, problem *reason.Problem, took time.Duration) {
	outcome, code := metrics.Failed, ""
	if problem != nil {
		code = problem.Code
	}
	switch {
	case result.Outcome == wire.Loaded:
		outcome = metrics.Loaded
	case result.Outcome == wire.AlreadyLoaded, result.Outcome == wire.Retry, decide.IsNoJVM(code):
		outcome = metrics.Skipped
	}
	metrics.Attach(namespace, string(result.Via), outcome, code, took)
}
