package plan

import (
	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// stopped says why a carrier gives nothing to any workload, or returns nil.
func stopped(carrier *v1alpha1.AgentCarrier) *reason.Problem {
	switch key, _ := carrier.JavaAgent(); {
	case carrier.IsPaused():
		return reason.Paused.With("agent %s is paused", carrier.Name)
	case carrier.AgentState == v1alpha1.AgentGone:
		return reason.JavaAgentNotFound.With("JavaAgent %s is gone, or the operator may not read it", key)
	}
	return nil
}

// Suspends reports whether a refusal holds a pod back for now, through no failure of its own.
func Suspends(refusal *reason.Problem) bool {
	agentStopped := reason.Paused.Is(refusal) || reason.JavaAgentNotFound.Is(refusal)
	awaitsVerdict := reason.CarrierNotChecked.Is(refusal) || reason.AgentSuspected.Is(refusal)
	return agentStopped || awaitsVerdict
}
