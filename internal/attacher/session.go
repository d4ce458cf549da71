package attacher

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// run carries out the session of steps[due], and reports what came of it.
func (a *attacher) run(ctx context.Context, v *view, steps []step, due int) error {
	s, began := &steps[due], time.Now()
	key := v.attemptKey(*s)
	span := trace.SpanFromContext(ctx)
	if !s.routine {
		ctx, span = v.startSpan(ctx, string(s.mode))
	}
	span.SetAttributes(tracing.KeyContainer.String(s.container))

	var result deliver.Result
	var err error
	if s.mode == wire.Attach {
		result, err = a.attach(ctx, v, steps, due)
	} else {
		result, err = a.runner.Run(ctx, a.session(v, *s))
	}
	if ctx.Err() != nil {
		span.End()
		return ctx.Err()
	}
	problem := result.Problem
	if err != nil {
		problem = reason.Of(err)
	}
	v.now = time.Now()
	s.record, v.memory.lastSession = v.after(*s, result, err), v.now
	v.memory.tried(key, v.now, backoffLimit(s.record, err))
	if s.mode == wire.Attach {
		count(result, problem, v.now.Sub(began))
	}

	err = a.report(ctx, v, v.summarize(steps, v.lastCallbackProblem()))
	tracing.End(span, problem)
	return err
}

// attach runs a session that may load the agent. The pod's status says so before the JVM gets any signal.
func (a *attacher) attach(ctx context.Context, v *view, steps []step, due int) (deliver.Result, error) {
	if v.request.TLS && !v.labelled() {
		if err := a.patchPod(ctx, v, podPatch{Labels: map[string]*string{v1alpha1.TLSLabelPrefix + a.Agent: new("true")}}); err != nil {
			return deliver.Result{}, err
		}
		v.reloads = v.agent.ReloadsCertificates
	}
	sessionCtx, cancel := context.WithCancel(ctx)
	defer cancel()

	s := &steps[due]
	session := a.session(v, *s)
	if err := v.copy.addText(&session.Request.Agent); err != nil {
		return deliver.Result{}, err
	}
	// The helper has to get there before it can look, so finding starts now.
	_, phase := tracing.Start(ctx, string(wire.PhaseFind))
	var unrecorded error
	var copied bool
	session.OnPhase = func(next wire.Phase) {
		if next == wire.PhaseFind {
			return
		}
		copied = copied || next == wire.PhaseCopy
		phase.End()
		_, phase = tracing.Start(ctx, string(next))
		if s.record.AttachTime.IsZero() {
			v.now = time.Now()
			s.record = v.beforeAttach(*s)
			if unrecorded = a.report(ctx, v, v.summarize(steps, nil)); unrecorded != nil {
				cancel()
			}
		}
	}
	before := s.record
	result, err := a.runner.Run(sessionCtx, session)
	if unrecorded != nil {
		err = unrecorded
	}
	if copied && err == nil {
		metrics.JARCopy(result.Direct)
	}
	if err != nil {
		tracing.End(phase, err)
	} else {
		tracing.End(phase, result.Problem)
	}
	if err == nil && (result.Outcome == wire.Retry || result.Outcome == wire.Refused) && !reason.AgentLoading.Is(result.Problem) {
		s.record = before
	}
	return result, err
}

func (a *attacher) session(v *view, s step) deliver.Session {
	message := wire.Request{
		Mode:    s.mode,
		Agent:   settings.Agent{Name: a.Agent, MainClass: v.mainClass},
		PodInfo: deliver.PodInfo(v.pod),
	}
	if target := v.target(s.container); target != nil {
		message.Agent = target.Settings
	}
	switch s.mode {
	case wire.Attach:
		message.JAR.Size, message.JAR.Tree, message.Secrets = v.copy.tree.Size(), v.copy.tree, v.files(v.request.TLS).data
		if v.injected(s.container) || v.status.State == podstatus.Mounted {
			message.JAR.Path = settings.JARPath(a.Agent)
		}
	case wire.Refresh:
		message.Secrets = v.files(v.hasTLS(s.record)).data
	case wire.Inspect, wire.Look:
	}
	return deliver.Session{
		Pod: v.pod, Container: s.container, Request: message, JAR: agentjar.Stream(v.copy.tree), JARServer: a.JARServer, Speculative: v.request.Blanket(),
		NoEphemeral: v.noEphemeral() != "",
	}
}

// noEphemeral says why the pod is not to get an ephemeral container, or is empty. Such a pod cannot be created again from a backup,
// and Velero then restores none of its volumes.
func (v *view) noEphemeral() string {
	hasClaim := slices.ContainsFunc(v.pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil
	})
	switch {
	case v.request.Ephemeral == request.ConsentNever:
		return v1alpha1.AnnotationEphemeralContainer + " is never"
	case v.request.Ephemeral != request.ConsentAllow && hasClaim:
		return "a pod with a PersistentVolumeClaim could not be restored from a backup if it had one"
	}
	return ""
}

// addText fills in the files that are from ConfigMaps.
func (c Copy) addText(agent *settings.Agent) error {
	agent.Files = slices.Clone(agent.Files)
	for i, file := range agent.Files {
		if file.Key == "" {
			continue
		}
		text, err := os.ReadFile(path.Join(c.Text, file.Key))
		if err != nil {
			return fmt.Errorf("read the text of %s: %w", file.Path, err)
		}
		agent.Files[i].Text = string(text)
	}
	return nil
}

// startSpan hangs an attach under the annotation that asked for it, and all else under the pod's last span.
func (v *view) startSpan(ctx context.Context, name string) (context.Context, trace.Span) {
	if v.status.TraceID != "" && (name != string(wire.Attach) || v.atStart()) {
		ctx = tracing.Continue(ctx, v.status.TraceID, v.status.SpanID)
	} else if v.request.From.Kind != request.KindRule {
		ctx = tracing.Caused(ctx, v.request.Cause())
	}
	return tracing.Start(ctx, name,
		tracing.KeyNamespace.String(v.pod.Namespace), tracing.KeyPod.String(v.pod.Name),
		tracing.KeyWorkload.String(v.workload.String()), tracing.KeyAgent.String(v.name()))
}

// lastCallbackProblem keeps what checkCallback last said.
func (v *view) lastCallbackProblem() *reason.Problem {
	if host := v.callbackName(); host != "" && v.status.Reason == reason.CallbackUnresolved.Code {
		return v.unresolved(host)
	}
	return nil
}

// backoffLimit retries sooner where the helper answers and the problem is transient.
func backoffLimit(record podstatus.Container, err error) time.Duration {
	transient := record.State == podstatus.Loaded || record.State == podstatus.Injected || isOneOf(record.Reason, reason.JVMStarting, reason.AgentLoading)
	if transient && err == nil && record.Reason != reason.ServerNotReached.Code {
		return shortBackoff
	}
	return maxBackoff
}

func count(result deliver.Result, problem *reason.Problem, took time.Duration) {
	outcome, code := metrics.Failed, ""
	if problem != nil {
		code = problem.Code
	}
	switch {
	case result.Outcome == wire.Loaded:
		outcome = metrics.Loaded
	case result.Outcome == wire.AlreadyLoaded, result.Outcome == wire.Retry, isNoJVM(code):
		outcome = metrics.Skipped
	}
	metrics.Attach(string(result.Via), outcome, code, took)
}
