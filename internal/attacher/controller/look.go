package controller

import (
	"context"
	"slices"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/telemetry/tracing"
)

// look inspects a container's JVMs without changing them, and stores the result in the workload's JVMReport.
func (c *Controller) look(ctx context.Context, v *subject, name string) error {
	end := v.target.turns.Begin(v.Decider, name)
	if end == nil {
		return nil
	}
	defer end()
	ctx, span := v.startSpan(ctx, string(wire.Look))
	span.SetAttributes(tracing.KeyContainer.String(name))
	result, err := c.runner.Run(ctx, v.LookSession(name))
	defer tracing.End(span, err)
	entry, learned := v.EntryAfter(name, result.Result, err)
	if put := func(report *v1alpha1.JVMReportStatus) { look.Put(report, entry) }; learned && v.changes(put) {
		if err := c.changeReport(ctx, v, put); err != nil {
			return err
		}
	}
	if learned && !slices.Contains(v.memory.shown, name) {
		v.memory.shown = append(v.memory.shown, name)
	}
	return nil
}
